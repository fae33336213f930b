package git

import (
	"context"
	"errors"
	"strings"
)

// MergeTree merges two commits without a checkout. If they conflict, the tree
// holds the markers, and the files in which they do are returned too.
func (r *Repo) MergeTree(ctx context.Context, ours, theirs Hash) (tree Hash, conflicts []string, err error) {
	out, err := r.Run(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", string(ours), string(theirs))
	names := fields(out)
	switch {
	case exitedWith(err, 1) && len(names) > 1:
		return Hash(names[0]), names[1:], nil
	case exitedWith(err, 129):
		return "", nil, errors.New("this git cannot merge without a checkout; install git 2.38 or later")
	case err != nil:
		return "", nil, err
	}
	return Hash(names[0]), nil, nil
}

// CommitTree makes a commit in the user's name, or in Bloom's if they have set none.
func (r *Repo) CommitTree(ctx context.Context, tree Hash, message string, parents ...Hash) (Hash, error) {
	args := []string{"commit-tree", string(tree)}
	for _, parent := range parents {
		args = append(args, "-p", string(parent))
	}
	out, err := r.run(ctx, call{args: args, stdin: messageOf(message), env: r.IdentityEnv()})
	return Hash(out), err
}

func messageOf(text string) *strings.Reader {
	return strings.NewReader(strings.ReplaceAll(strings.TrimSpace(text), "\x00", "") + "\n")
}

// Transplant returns a commit on top of onto with the changes from since to tip, which descends from it.
// If they conflict, the commit holds the markers, and the files in which it does are returned too.
func (r *Repo) Transplant(ctx context.Context, since, tip, onto Hash, message string) (commit Hash, conflicts []string, err error) {
	if since == tip {
		return onto, nil, nil
	}
	// Only git 2.40 lets a merge be told its base, so onto's files get a history in which since is that.
	theirs, err := r.CommitTree(ctx, onto+"^{tree}", "Compare", since)
	if err != nil {
		return "", nil, err
	}
	tree, conflicts, err := r.MergeTree(ctx, tip, theirs)
	if err == nil {
		commit, err = r.CommitTree(ctx, tree, message, onto)
	}
	return commit, conflicts, err
}
