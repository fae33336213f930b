package gitstate

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

const formatFile = "format"

// Reader reads records: a [Snapshot], or a [Tx] with its changes so far.
// Paths are separated by slashes.
type Reader interface {
	// Get returns the file at path, or nil if there is none.
	Get(path string) ([]byte, error)
	// List returns the names in a folder, sorted; a missing folder is empty.
	List(dir string) ([]string, error)
}

// Load decodes the JSON record at path. It returns nil if there is none.
func Load[T any](r Reader, path string) (*T, error) {
	data, err := r.Get(path)
	if err != nil || data == nil {
		return nil, err
	}
	var record T
	if err := json.Unmarshal(data, &record); err != nil {
		return nil, fmt.Errorf("the record %s is damaged (%w); `git log --glob=refs/bloom -- %s` finds its last good version", path, err, path)
	}
	return &record, nil
}

// Snapshot is the records of a log at one commit. It never changes.
type Snapshot struct {
	objects      objectReader
	commit, root Hash
	format       int
}

func snapshotAt(objects objectReader, log Log, tip Hash) (*Snapshot, error) {
	snapshot := &Snapshot{objects: objects, commit: tip}
	if tip == "" {
		return snapshot, nil
	}
	c, err := readCommit(objects, tip)
	if err != nil {
		return nil, fmt.Errorf("read %s%s: %w; `bloom doctor --fix` goes back to its last whole version", customPrefix, log, err)
	}
	snapshot.root = c.tree
	format, err := snapshot.Get(formatFile)
	if err != nil || format == nil {
		return snapshot, err
	}
	text := strings.TrimSpace(string(format))
	snapshot.format, err = strconv.Atoi(text)
	if err != nil || snapshot.format > FormatVersion {
		return nil, &FormatError{Log: log, Version: text}
	}
	return snapshot, nil
}

// Commit is the log's tip, or "" for a log that was never written.
func (s *Snapshot) Commit() Hash { return s.commit }

// ID returns the hash of the file or folder at path, or "" if there is none.
func (s *Snapshot) ID(path string) (Hash, error) {
	at := s.root
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
		entries, err := s.objects.tree(at)
		if err != nil {
			return "", err
		}
		at = ""
		if i := slices.IndexFunc(entries, func(entry object.TreeEntry) bool { return entry.Name == name }); i >= 0 {
			at = Hash(entries[i].Hash.String())
		}
	}
	return at, nil
}

// entries returns what a folder holds. A missing folder is empty.
func (s *Snapshot) entries(dir string) ([]object.TreeEntry, error) {
	id, err := s.ID(dir)
	if err != nil {
		return nil, err
	}
	return s.objects.tree(id)
}

// IDs returns the hash of each name in a folder.
func (s *Snapshot) IDs(dir string) (map[string]Hash, error) {
	entries, err := s.entries(dir)
	ids := make(map[string]Hash, len(entries))
	for _, entry := range entries {
		ids[entry.Name] = Hash(entry.Hash.String())
	}
	return ids, err
}

// Get implements [Reader].
func (s *Snapshot) Get(path string) ([]byte, error) {
	id, err := s.ID(path)
	if err != nil || id == "" {
		return nil, err
	}
	return s.Blob(id)
}

// Blob returns any file in the repository by its hash.
func (s *Snapshot) Blob(id Hash) ([]byte, error) {
	data, err := s.objects.read(id)
	if err == nil && data == nil {
		data = []byte{}
	}
	return data, err
}

// List implements [Reader].
func (s *Snapshot) List(dir string) ([]string, error) {
	entries, err := s.entries(dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name
	}
	return names, err
}

// Changes calls visit with the path of each file under dir that was added,
// changed or removed since that folder had the hash before ("" for all files).
// Its cost follows the number of changes.
func (s *Snapshot) Changes(dir string, before Hash, visit func(path string) error) error {
	now, err := s.ID(dir)
	if err != nil {
		return err
	}
	return s.diff(dir, before, now, visit)
}

func (s *Snapshot) diff(dir string, before, now Hash, visit func(string) error) error {
	if before == now {
		return nil
	}
	old, err := s.objects.tree(before)
	if err != nil {
		return err
	}
	current, err := s.objects.tree(now)
	if err != nil {
		return err
	}
	changed := func(entry object.TreeEntry, before, now Hash) error {
		if entry.Mode == filemode.Dir {
			return s.diff(path.Join(dir, entry.Name), before, now, visit)
		}
		return visit(path.Join(dir, entry.Name))
	}
	for err == nil && len(old)+len(current) > 0 {
		switch {
		case len(old) > 0 && len(current) > 0 && old[0].Name == current[0].Name:
			if old[0].Hash != current[0].Hash {
				err = changed(current[0], Hash(old[0].Hash.String()), Hash(current[0].Hash.String()))
			}
			old, current = old[1:], current[1:]
		case len(current) == 0 || len(old) > 0 && sortKey(old[0]) < sortKey(current[0]):
			err, old = changed(old[0], Hash(old[0].Hash.String()), ""), old[1:]
		default:
			err, current = changed(current[0], "", Hash(current[0].Hash.String())), current[1:]
		}
	}
	return err
}
