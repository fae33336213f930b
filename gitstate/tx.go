package gitstate

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// Tx is what an operation sees and changes. Nothing is stored unless it succeeds.
type Tx struct {
	// Time and Actor are those of the operation, and stay the same when it is replayed.
	Time  time.Time
	Actor string

	base  *Snapshot
	edits edit
}

// edit is a pending change to one path: new content, a removal, or edits below it.
type edit struct {
	content  []byte
	cleared  bool
	children map[string]*edit
}

func (tx *Tx) editAt(path string) *edit {
	at := &tx.edits
	for name := range strings.SplitSeq(path, "/") {
		if at.children == nil {
			at.children = map[string]*edit{}
		}
		if at.children[name] == nil {
			at.children[name] = &edit{}
		}
		at = at.children[name]
	}
	return at
}

// find returns the edit at path, if any, and whether the stored content there is hidden.
func (tx *Tx) find(path string) (at *edit, cleared bool) {
	at = &tx.edits
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
		if at = at.children[name]; at == nil {
			return &edit{}, cleared
		}
		cleared = cleared || at.cleared
	}
	return at, cleared
}

// Get implements [Reader].
func (tx *Tx) Get(path string) ([]byte, error) {
	if at, cleared := tx.find(path); at.content != nil || cleared {
		return at.content, nil
	}
	return tx.base.Get(path)
}

// List implements [Reader].
func (tx *Tx) List(dir string) (names []string, err error) {
	at, cleared := tx.find(dir)
	if !cleared {
		if names, err = tx.base.List(dir); err != nil {
			return nil, err
		}
	}
	for name, child := range at.children {
		if child.content != nil || child.children != nil {
			names = append(names, name)
		} else {
			names = slices.DeleteFunc(names, func(stored string) bool { return stored == name })
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// Blob returns any file in the repository by its hash. An operation that put a
// large file can name it by hash, and read it back like this when replayed.
func (tx *Tx) Blob(id Hash) ([]byte, error) { return tx.base.Blob(id) }

// Put writes a file.
func (tx *Tx) Put(path string, content []byte) {
	*tx.editAt(path) = edit{content: append([]byte{}, content...)}
}

// Delete removes a file or a whole folder.
func (tx *Tx) Delete(path string) { *tx.editAt(path) = edit{cleared: true} }

// Save writes a record as JSON that reads well in `git show`. Fields of the
// record that it replaces are kept if T does not know them.
func Save[T any](tx *Tx, path string, record T) error {
	stored, err := tx.Get(path)
	if err != nil {
		return err
	}
	text, err := encodeRecord(record)
	if err != nil {
		return err
	}
	if text, err = keepUnknown[T](stored, text); err != nil {
		return err
	}
	tx.Put(path, text)
	return nil
}

// write returns the tree that e makes of the stored one, or "" if that is empty.
func (e *edit) write(d *draft, stored Hash) (Hash, error) {
	if e.cleared {
		stored = ""
	}
	before, err := d.tree(stored)
	if err != nil {
		return "", err
	}
	entries := make([]object.TreeEntry, 0, len(before)+len(e.children))
	subtrees := map[string]Hash{}
	for _, entry := range before {
		if e.children[entry.Name] == nil {
			entries = append(entries, entry)
		} else if entry.Mode == filemode.Dir {
			subtrees[entry.Name] = Hash(entry.Hash.String())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.children)) {
		child, mode, hash := e.children[name], filemode.Dir, Hash("")
		if child.content != nil {
			mode, hash = filemode.Regular, d.add(plumbing.BlobObject, child.content)
		} else if hash, err = child.write(d, subtrees[name]); err != nil {
			return "", err
		}
		if hash != "" {
			entries = append(entries, object.TreeEntry{Name: name, Mode: mode, Hash: plumbing.NewHash(string(hash))})
		}
	}
	if len(entries) == 0 {
		return "", nil
	}
	return d.addTree(entries)
}
