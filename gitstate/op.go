package gitstate

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"strings"
	"time"
)

// Op is one change to a log. It is a pointer to a struct whose JSON holds all
// that Apply needs, because it may be decoded and applied again to other records.
type Op interface {
	// Log is the log that the operation changes.
	Log() Log
	// Kind names the operation's type in commits, for good.
	Kind() string
	// Summary is the commit's subject. It is asked for after Apply.
	Summary() string
	// Apply changes the records, or returns [Refuse]'s error. It must depend on
	// nothing but the operation and tx. An operation that changes nothing succeeds
	// and leaves no commit.
	Apply(tx *Tx) error
}

// Refusal is an operation's answer that it does not apply to the records as they are.
type Refusal struct{ Reason error }

func (r *Refusal) Error() string { return r.Reason.Error() }
func (r *Refusal) Unwrap() error { return r.Reason }

// Refuse returns a [Refusal], formatted as by fmt.Errorf.
func Refuse(format string, args ...any) error {
	return &Refusal{Reason: fmt.Errorf(format, args...)}
}

// IsRefusal reports whether err is a [Refusal], as opposed to a failure to read or write.
func IsRefusal(err error) bool {
	var refusal *Refusal
	return errors.As(err, &refusal)
}

// Entry is an operation as its commit records it.
type Entry struct {
	ID    string          `json:"id"`
	Kind  string          `json:"kind"`
	Time  time.Time       `json:"time"`
	Actor string          `json:"actor"`
	Data  json.RawMessage `json:"data,omitempty"`
	// Refused is why an operation that was queued offline no longer applied when
	// it was synced. Its commit changes nothing, and keeps what was attempted.
	Refused string `json:"refused,omitempty"`

	Summary string `json:"-"`
	Commit  Hash   `json:"-"`
}

const opTrailer = "Bloom-Op: "

// pending is an operation on its way into a log.
type pending struct {
	op    Op
	entry Entry
}

func (s *Store) stamp(ops []Op) ([]pending, error) {
	stamped := make([]pending, len(ops))
	for i, op := range ops {
		var data bytes.Buffer
		encoder := json.NewEncoder(&data)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(op); err != nil {
			return nil, err
		}
		stamped[i] = pending{op, Entry{
			ID: newID(), Kind: op.Kind(), Time: s.Now().UTC().Truncate(time.Millisecond), Actor: s.options.FindActor(), Data: data.Bytes(),
		}}
	}
	return stamped, nil
}

func newID() string { return strings.ToLower(rand.Text()[:16]) }

// apply returns the commit that p makes on top of tip, or tip itself if p changes nothing.
func (d *draft) apply(tip Hash, p pending) (Hash, error) {
	base, err := snapshotAt(d, p.op.Log(), tip)
	if err != nil {
		return "", err
	}
	tx := &Tx{Time: p.entry.Time, Actor: p.entry.Actor, base: base}
	if err := p.op.Apply(tx); err != nil || tx.edits.children == nil {
		return tip, err
	}
	root, err := tx.edits.write(d, base.root)
	if err != nil || root == base.root {
		return tip, err
	}
	if p.op.Log() != Notes && base.format != FormatVersion {
		if err := d.setFormat(tx); err != nil {
			return "", err
		}
		if root, err = tx.edits.write(d, base.root); err != nil {
			return "", err
		}
	}
	p.entry.Summary = p.op.Summary()
	return d.record(root, tip, p.entry)
}

func (d *draft) record(root, parent Hash, entry Entry) (Hash, error) {
	encoded, err := json.Marshal(entry)
	if err != nil {
		return "", err
	}
	if root == "" {
		if root, err = d.addTree(nil); err != nil {
			return "", err
		}
	}
	return d.addCommit(root, parent, entry.Actor, entry.Time, entry.Summary, opTrailer+string(encoded))
}

// entryOf reads a commit's operation. A commit made by hand has no kind, and its hash for an id.
func entryOf(hash Hash, c commit) Entry {
	entry := Entry{ID: string(hash), Time: c.author.When, Actor: c.author.Name, Commit: hash}
	entry.Summary, _, _ = strings.Cut(c.message, "\n")
	if _, encoded, ok := strings.Cut(c.message, "\n"+opTrailer); ok {
		_ = json.Unmarshal([]byte(encoded), &entry)
	}
	return entry
}

func (s *Store) decode(entry Entry) (Op, error) {
	if entry.Kind == "" {
		return nil, Refuse("commit %s was not made by Bloom", entry.Commit)
	}
	kind, known := s.kinds[entry.Kind]
	if !known {
		return nil, fmt.Errorf("commit %s holds an operation of the unknown kind %q; run `bloom sync`, and if that says the same, upgrade Bloom", entry.Commit.Short(), entry.Kind)
	}
	op := reflect.New(kind).Interface().(Op)
	return op, json.Unmarshal(entry.Data, op)
}

// History yields a log's operations, newest first.
func (s *Store) History(log Log) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		at, err := s.db.Ref(s.localRef(log))
		for err == nil && at != "" {
			var c commit
			if c, err = readCommit(s.objects, at); err == nil && !yield(entryOf(at, c), nil) {
				return
			}
			at = c.parent
		}
		if err != nil {
			yield(Entry{}, err)
		}
	}
}
