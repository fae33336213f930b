package worktree

import (
	"compress/zlib"
	"context"
	"crypto/sha1" //nolint:gosec // It is how git names objects.
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// objectFile matches the paths of loose objects, packs and LFS objects, and not those of files that are being written.
var objectFile = regexp.MustCompile(`^(objects/[0-9a-f]{2}/[0-9a-f]{38}|objects/pack/pack-[0-9a-f]+\.(pack|idx|promisor)|lfs/objects/[0-9a-f]{2}/[0-9a-f]{2}/[0-9a-f]{64})$`)

// Export gives the user's repository the objects, and the large files, that have been made in the tree. It moves no ref.
func (t *Tree) Export() error {
	var files, indexes []string
	err := t.gitFiles().Do(func(root *os.Root) error {
		note := func(name string, entry fs.DirEntry, err error) error {
			switch {
			case errors.Is(err, fs.ErrNotExist):
				return nil
			case err != nil || !entry.Type().IsRegular() || !objectFile.MatchString(name):
			case path.Ext(name) == ".idx":
				indexes = append(indexes, name)
			default:
				files = append(files, name)
			}
			return err
		}
		return errors.Join(fs.WalkDir(root.FS(), "objects", note), fs.WalkDir(root.FS(), "lfs/objects", note))
	})
	if err != nil {
		return err
	}
	export := t.share
	if t.State.Sandboxed() {
		export = t.exportChecked
	}
	for _, name := range slices.Concat(files, indexes) { // Git starts to use a pack once it sees the index.
		if to := filepath.Join(t.Origin.CommonDir, name); !exists(to) {
			if err := export(name, to); err != nil {
				return err
			}
		}
	}
	return nil
}

// share puts a file that never changes at a second path.
func (t *Tree) share(name, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	if err := os.Link(t.gitFile(name), to); err == nil || errors.Is(err, fs.ErrExist) {
		return nil
	}
	return t.copyOut(name, to, func(io.Reader) error { return nil }) // The tree is on another file system.
}

// exportChecked takes a file out of a sandbox. It makes a copy, since the sandbox could later change a
// hard link, and it checks the content against the name, since git believes the name.
func (t *Tree) exportChecked(name, to string) error {
	switch {
	case strings.HasPrefix(name, "lfs/"):
		return t.copyOut(name, to, func(content io.Reader) error { return checkDigest(sha256.New(), content, path.Base(name)) })
	case path.Ext(name) == "":
		return t.copyOut(name, to, func(content io.Reader) error {
			object, err := zlib.NewReader(content)
			if err != nil {
				return err
			}
			return checkDigest(sha1.New(), object, path.Base(path.Dir(name))+path.Base(name)) //nolint:gosec // See the import.
		})
	case path.Ext(name) == ".pack":
		pack, err := t.gitFiles().Open(name)
		if err != nil {
			return err
		}
		defer pack.Close()
		_, err = t.Origin.Exec(context.Background(), git.Call{Args: []string{"index-pack", "--stdin"}, Stdin: pack})
		return err
	}
	return nil // Git has written an index of its own for the pack.
}

func checkDigest(digest hash.Hash, content io.Reader, want string) error {
	if _, err := io.Copy(digest, content); err != nil {
		return err
	}
	if hex.EncodeToString(digest.Sum(nil)) != want {
		return errors.New("its content does not match its name")
	}
	return nil
}

// copyOut copies a file of the git directory, and puts the copy in place if it passes check.
func (t *Tree) copyOut(name, to string, check func(io.Reader) error) error {
	source, err := t.gitFiles().Open(name)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	draft, err := os.OpenFile(filepath.Join(filepath.Dir(to), ledger.NewID("tmp_")), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o444)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	size, err := io.Copy(draft, source)
	if err == nil {
		if err = check(io.NewSectionReader(draft, 0, size)); err != nil {
			err = fmt.Errorf("%s is damaged (%w); delete it", t.gitFile(name), err)
		}
	}
	if err = errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), to)
}
