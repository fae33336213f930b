package ledger

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"sync"

	"github.com/bloom/action/gitstate"
)

// manyRecords is the number of records past which one file of copies is quicker to read than git is.
const manyRecords = 64

// Records holds the task records of one plan for all its boards, so that each is read and decoded once until it changes.
// It is safe for concurrent use.
type Records struct {
	// Load and Store keep copies of the records from one process to the next. Either may lose them.
	Load  func() []byte
	Store func([]byte)

	mu sync.Mutex
	copies
	decoded map[string]*Progress
	// reads counts the records that were read one by one.
	reads int
}

// copies has, by path, records as they are in one version of the tasks' folder.
type copies struct {
	Tree  gitstate.Hash
	Files map[string][]byte
}

// progress returns a task's record as a board has it.
func (r *Records) progress(b *Board, key Key) (*Progress, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.moveTo(b)
	path := key.path()
	if p := r.decoded[path]; p != nil {
		return p, nil
	}
	if r.reads++; r.reads == manyRecords {
		r.copyAll(b)
	}
	p, err := ProgressOf(copyReader{b.state, r.Files}, key)
	if err == nil {
		r.decoded[path] = p
	}
	return p, err
}

// moveTo forgets the records that a board has in another version.
func (r *Records) moveTo(b *Board) {
	forget := func(path string) error {
		delete(r.Files, path)
		delete(r.decoded, path)
		return nil
	}
	if r.decoded == nil || r.Tree != b.tree && b.state.Changes(tasksDir(b.Adoption.ID), r.Tree, forget) != nil {
		r.Files, r.decoded = map[string][]byte{}, map[string]*Progress{}
	}
	r.Tree = b.tree
}

// copyAll takes in the stored copies, adds those that have changed since, and stores them again if those are many.
func (r *Records) copyAll(b *Board) {
	var stored copies
	if gob.NewDecoder(bytes.NewReader(r.Load())).Decode(&stored) != nil || stored.Files == nil {
		stored = copies{Files: map[string][]byte{}}
	}
	changed := 0
	err := b.state.Changes(tasksDir(b.Adoption.ID), stored.Tree, func(path string) error {
		changed++
		data, err := b.state.Get(path)
		var compact bytes.Buffer
		_ = json.Compact(&compact, data) // A damaged record leaves no copy, and is reported by whoever reads it.
		stored.Files[path] = compact.Bytes()
		return err
	})
	if err != nil { // Git has pruned the version that was copied, so the next process starts afresh.
		r.Store(nil)
		return
	}
	r.Files = stored.Files
	var encoded bytes.Buffer
	if changed >= manyRecords && gob.NewEncoder(&encoded).Encode(r.copies) == nil {
		r.Store(encoded.Bytes())
	}
}

// copyReader reads a snapshot, and takes from the copies what they have.
type copyReader struct {
	*gitstate.Snapshot
	files map[string][]byte
}

// Get implements [gitstate.Reader].
func (c copyReader) Get(path string) ([]byte, error) {
	if data := c.files[path]; len(data) > 0 {
		return data, nil
	}
	return c.Snapshot.Get(path)
}
