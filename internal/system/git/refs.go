package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	hashLength = 40
	zeroHash   = "0000000000000000000000000000000000000000"
	// Heads is the prefix of every branch's ref.
	Heads = "refs/heads/"
)

// RefUpdate moves a ref, but only if it holds Old. An empty Old creates the
// ref, and an empty New deletes it.
type RefUpdate struct {
	Name     string
	Old, New Hash
	// Reflog starts a reflog, which git otherwise keeps only for branches.
	Reflog bool
}

// Ref returns the object that a fully named ref points to, or "" if there is no such ref.
func (r *Repo) Ref(name string) (Hash, error) { return r.followRef(name, maxSymbolicRefs) }

// maxSymbolicRefs is how many symbolic refs git itself follows in a row.
const maxSymbolicRefs = 5

func (r *Repo) followRef(name string, hopsLeft int) (Hash, error) {
	if r.reftable {
		refs, err := r.askRefs(name)
		return refs[name], err
	}
	path := filepath.Join(r.CommonDir, name)
	data, err := readRegular(path)
	if absent(err) {
		refs, err := r.packedRefs(name + "\n")
		return refs[name], err
	}
	if err != nil {
		return "", err
	}
	value := strings.TrimSpace(string(data))
	if target, symbolic := strings.CutPrefix(value, "ref: "); symbolic && hopsLeft > 0 {
		return r.followRef(target, hopsLeft-1)
	}
	if !IsHash(value) {
		return "", fmt.Errorf("the ref %s is damaged: %s does not hold a commit id; write its last one there (`git fsck --lost-found` lists candidates), or work from a fresh clone", name, path)
	}
	return Hash(value), nil
}

// Refs returns the refs whose names start with prefix, which ends in a slash.
func (r *Repo) Refs(prefix string) (map[string]Hash, error) {
	if r.reftable {
		return r.askRefs(prefix)
	}
	// Loose refs come first: git packs a ref before it removes the loose copy.
	loose := map[string]Hash{}
	err := filepath.WalkDir(filepath.Join(r.CommonDir, prefix), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasSuffix(path, ".lock") {
			name := path[len(r.CommonDir)+1:]
			loose[name], err = r.Ref(name)
		}
		if absent(err) {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	refs, err := r.packedRefs(prefix)
	for name, hash := range loose {
		if hash != "" && err == nil {
			refs[name] = hash
		}
	}
	return refs, err
}

func (r *Repo) askRefs(pattern string) (map[string]Hash, error) {
	out, err := r.Run(context.Background(), "for-each-ref", "--format=%(objectname) %(refname)", pattern)
	refs := map[string]Hash{}
	for line := range strings.Lines(out) {
		hash, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		refs[name] = Hash(hash)
	}
	return refs, err
}

// UpdateRefs applies all the updates or none. Git keeps flock open, if given,
// so that the lock outlives a caller who is killed while refs are moving.
func (r *Repo) UpdateRefs(ctx context.Context, flock *os.File, updates ...RefUpdate) error {
	if len(updates) == 0 {
		return nil
	}
	// Without the closing "commit", git drops a transaction that was cut short.
	script := bytes.NewBufferString("start\n")
	args := []string{"update-ref", "-m", "bloom", "--stdin"}
	for _, u := range updates {
		if u.Reflog {
			args = []string{"update-ref", "--create-reflog", "-m", "bloom", "--stdin"}
		}
		fmt.Fprintf(script, "update %s %s %s\n", u.Name, orZero(u.New), orZero(u.Old))
	}
	script.WriteString("commit\n")
	_, err := r.Exec(context.WithoutCancel(ctx), Call{Args: args, Stdin: script, inherit: flock})
	return err
}

// IsHash reports whether text is a full object name.
func IsHash(text string) bool {
	return len(text) == hashLength && !strings.ContainsFunc(text, func(r rune) bool { return (r < '0' || r > '9') && (r < 'a' || r > 'f') })
}

// CheckBranchName returns the reason why git would refuse name as a branch.
func CheckBranchName(name string) error {
	for _, forbidden := range []string{" ", "~", "^", ":", "?", "*", "[", `\`, "..", "@{", "//", "/.", ".lock/"} {
		if strings.Contains(name, forbidden) {
			return fmt.Errorf("it contains %q", forbidden)
		}
	}
	for _, end := range []string{"/", ".", ".lock"} {
		if strings.HasSuffix(name, end) {
			return fmt.Errorf("it ends with %q", end)
		}
	}
	switch {
	case name == "" || name == "@" || name == "HEAD":
		return errors.New("that name is reserved")
	case strings.ContainsRune("-./", rune(name[0])):
		return fmt.Errorf("it starts with %q", name[:1])
	case strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r == 0x7f }):
		return errors.New("it contains a control character")
	}
	return nil
}

func orZero(h Hash) Hash {
	if h == "" {
		return zeroHash
	}
	return h
}

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EISDIR) || errors.Is(err, syscall.ENOTDIR)
}
