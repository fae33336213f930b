package git

import (
	"context"
	"io"
	"slices"
	"strings"
)

// Clean reports whether the work tree has nothing that is not committed, ignored files aside.
func (r *Repo) Clean(ctx context.Context) (bool, error) {
	out, err := r.Run(ctx, "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none")
	return out == "" && err == nil, err
}

// Ignored returns those of the paths that git ignores here.
func (r *Repo) Ignored(ctx context.Context, paths []string) ([]string, error) {
	out, err := r.Exec(ctx, Call{Args: []string{"check-ignore", "-z", "--stdin"}, Stdin: PathList(paths), Env: []string{"GIT_LITERAL_PATHSPECS=0"}})
	if ExitedWith(err, 1) {
		return nil, nil
	}
	return Fields(out), err
}

// PathList writes paths for a git command that reads them with -z.
func PathList(paths []string) io.Reader {
	return strings.NewReader(strings.Join(paths, "\x00") + "\x00")
}

// EmptyTree is the tree with no files, which git always has.
const EmptyTree Hash = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

// SubmoduleMode is the mode of a submodule in a tree.
const SubmoduleMode = "160000"

// Change is one path that differs between two trees. A rename is a deletion and an addition.
type Change struct {
	Path string
	// Mode is the new one. Old and New are empty on the side that lacks the path.
	Mode     string
	Old, New Hash
}

// ChangedPaths lists what differs between two commits or trees.
func (r *Repo) ChangedPaths(ctx context.Context, from, to Hash) ([]Change, error) {
	if from == to {
		return nil, nil
	}
	return r.changes.get([]Hash{from}, []Hash{to}, func() ([]Change, error) { return r.diffTrees(ctx, from, to) })
}

func (r *Repo) diffTrees(ctx context.Context, from, to Hash) ([]Change, error) {
	out, err := r.Run(ctx, "diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none", string(from), string(to))
	if err != nil {
		return nil, err
	}
	orNone := func(hash string) Hash { return Hash(strings.TrimPrefix(hash, zeroHash)) }
	var changes []Change
	for entry := range slices.Chunk(Fields(out), 2) {
		part := strings.Fields(entry[0]) // :<old mode> <new mode> <old object> <new object> <status>
		changes = append(changes, Change{Path: entry[1], Mode: part[1], Old: orNone(part[2]), New: orNone(part[3])})
	}
	return changes, nil
}
