package gitstate

import (
	"maps"
	"slices"
)

// Locks and heartbeats are markers: parentless commits that hold one record and
// are replaced, not extended, so that they leave no history behind.
const markerFile = "record.json"

func addMarker[T any](s *Store, d *draft, subject string, record T) (Hash, error) {
	tx := &Tx{base: &Snapshot{objects: d}}
	if err := Save(tx, markerFile, record); err != nil {
		return "", err
	}
	tree, err := tx.edits.write(d, "")
	if err != nil {
		return "", err
	}
	return d.addCommit(tree, "", s.options.FindActor(), s.Now(), subject, "")
}

// readMarker returns a zero record for a marker that cannot be understood. That
// reads as long expired, so a damaged marker never holds anything up.
func readMarker[T any](s *Store, hash Hash) (record T, err error) {
	c, err := readCommit(s.objects, hash)
	if err != nil {
		return record, err
	}
	if loaded, _ := Load[T](&Snapshot{objects: s.objects, root: c.tree}, markerFile); loaded != nil {
		record = *loaded
	}
	return record, nil
}

func readMarkers[T any](s *Store, dir string, read func(ref string, hash Hash) (T, error)) ([]T, error) {
	refs, err := s.db.Refs(s.agreedPrefix() + dir)
	if err != nil {
		return nil, err
	}
	records := make([]T, len(refs))
	for i, ref := range slices.Sorted(maps.Keys(refs)) {
		if records[i], err = read(ref, refs[ref]); err != nil {
			return nil, err
		}
	}
	return records, nil
}
