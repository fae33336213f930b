package gitstate

import (
	"bytes"
	"encoding/json"
	"strconv"
)

// setFormat writes the log's format version along with a change. The records of earlier formats
// stay valid, so nothing else has to be rewritten.
func (d *draft) setFormat(tx *Tx) error {
	if d.beforeUpgrade != nil {
		if err := d.beforeUpgrade(); err != nil {
			return err
		}
	}
	tx.Put(formatFile, []byte(strconv.Itoa(FormatVersion)+"\n"))
	return nil
}

// Format is the version of the format that the records are in, or 0 for a log that was never written.
func (s *Snapshot) Format() int { return s.format }

// keepUnknown returns updated with the fields of stored that T does not have. A later Bloom may have written them.
func keepUnknown[T any](stored, updated []byte) ([]byte, error) {
	strict := json.NewDecoder(bytes.NewReader(stored))
	strict.DisallowUnknownFields()
	var record T
	if stored == nil || strict.Decode(new(T)) == nil || json.Unmarshal(stored, &record) != nil {
		return updated, nil
	}
	known, err := json.Marshal(record)
	if err != nil {
		return nil, err
	}
	merged, err := graft(stored, known, updated)
	if err != nil {
		return nil, err
	}
	return encodeRecord(merged)
}

// graft copies into updated whatever stored has and known lacks, at any depth. Lists are matched by position.
func graft(stored, known, updated json.RawMessage) (json.RawMessage, error) {
	var err error
	if before, understood, after, ok := decodeAll[map[string]json.RawMessage](stored, known, updated); ok && after != nil {
		for key, value := range before {
			switch {
			case err != nil:
			case understood[key] == nil && after[key] == nil:
				after[key] = value
			case understood[key] != nil && after[key] != nil:
				after[key], err = graft(value, understood[key], after[key])
			}
		}
		if err != nil {
			return nil, err
		}
		return encodeRecord(after)
	}
	if before, understood, after, ok := decodeAll[[]json.RawMessage](stored, known, updated); ok {
		for i := range min(len(before), len(understood), len(after)) {
			if after[i], err = graft(before[i], understood[i], after[i]); err != nil {
				return nil, err
			}
		}
		return encodeRecord(after)
	}
	return updated, nil
}

func decodeAll[T any](a, b, c []byte) (first, second, third T, ok bool) {
	ok = json.Unmarshal(a, &first) == nil && json.Unmarshal(b, &second) == nil && json.Unmarshal(c, &third) == nil
	return first, second, third, ok
}

func encodeRecord[T any](record T) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(record)
	return text.Bytes(), err
}
