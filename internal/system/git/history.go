package git

import (
	"context"
	"strings"
)

// Contains reports whether commit is tip or one of its ancestors. A commit that
// this clone does not have is not.
func (r *Repo) Contains(ctx context.Context, tip, commit Hash) (bool, error) {
	if tip == "" || commit == "" || tip == commit {
		return tip == commit && tip != "", nil
	}
	_, err := r.Run(ctx, "merge-base", "--is-ancestor", string(commit), string(tip))
	if err == nil || ExitedWith(err, 1) {
		return err == nil, nil
	}
	if has, hasErr := r.Has(ctx, commit); hasErr == nil && !has {
		return false, nil
	}
	return false, err
}

// Has reports whether this clone has a commit.
func (r *Repo) Has(ctx context.Context, commit Hash) (bool, error) {
	found, err := r.Resolve(ctx, string(commit)+"^{commit}")
	return found != "", err
}

// Resolve returns the object that a revision names, or "" if there is none.
func (r *Repo) Resolve(ctx context.Context, revision string) (Hash, error) {
	return r.lookUp(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision)
}

// lookUp runs a git command that prints a hash, or exits with 1 to say that there is none.
func (r *Repo) lookUp(ctx context.Context, args ...string) (Hash, error) {
	out, err := r.Run(ctx, args...)
	if ExitedWith(err, 1) {
		return "", nil
	}
	return Hash(out), err
}

// MergeBase returns the newest commit that a and b share, or "" if they share none.
func (r *Repo) MergeBase(ctx context.Context, a, b Hash) (Hash, error) {
	if a == "" || b == "" {
		return "", nil
	}
	return r.lookUp(ctx, "merge-base", "--end-of-options", string(a), string(b))
}

// FileAt returns a file's content in a commit, or nil if it is not there.
func (r *Repo) FileAt(ctx context.Context, commit Hash, path string) ([]byte, error) {
	if commit == "" {
		return nil, nil
	}
	id, err := r.FileID(ctx, commit, path)
	if id == "" {
		return nil, err
	}
	reader := r.ObjectReader()
	defer reader.Close()
	return reader.Read(string(id))
}

// FileID returns the name of a file's content in a commit, or "" if it is not there.
func (r *Repo) FileID(ctx context.Context, commit Hash, path string) (Hash, error) {
	if commit == "" {
		return "", nil
	}
	out, err := r.Run(ctx, "ls-tree", "--full-tree", "--object-only", string(commit), "--", path)
	return Hash(out), err
}

// Trailer is one trailer of one commit.
type Trailer struct {
	Commit Hash
	Value  string
	// Authorship is the author, the time of writing and the subject, which a rebase does not change.
	Authorship string
}

// Trailers returns the trailers with a key in the commits that the arguments of
// `git log` select. Revisions that this clone does not have are ignored.
func (r *Repo) Trailers(ctx context.Context, key string, revisions ...string) ([]Trailer, error) {
	args := []string{"log", "-z", "--ignore-missing", "--no-notes", "-i", "--basic-regexp", "--grep=^" + key + ":", "--format=%H%n%ae %at %s%n%B"}
	out, err := r.Run(ctx, append(append(args, revisions...), "--")...)
	var trailers []Trailer
	for _, entry := range Fields(out) {
		commit, rest, _ := strings.Cut(entry, "\n")
		authorship, message, _ := strings.Cut(rest, "\n")
		// Any line counts, since a squash merge leaves trailers in the middle of a message.
		for line := range strings.Lines(message) {
			if name, value, ok := strings.Cut(line, ":"); ok && strings.EqualFold(name, key) {
				trailers = append(trailers, Trailer{Hash(commit), strings.TrimSpace(value), authorship})
			}
		}
	}
	return trailers, err
}

// Commits returns the commits that the arguments of `git rev-list` select.
func (r *Repo) Commits(ctx context.Context, revisions ...string) ([]Hash, error) {
	out, err := r.Run(ctx, append(append([]string{"rev-list", "--ignore-missing"}, revisions...), "--")...)
	return hashes(out), err
}

func hashes(out string) (commits []Hash) {
	for commit := range strings.FieldsSeq(out) {
		commits = append(commits, Hash(commit))
	}
	return commits
}

// CommittedOn reports whether this clone's reflog shows that commit was made on a branch.
func (r *Repo) CommittedOn(ctx context.Context, branch string, commit Hash) (bool, error) {
	if tip, err := r.Ref(Heads + branch); tip == "" {
		return false, err
	}
	out, err := r.Run(ctx, "log", "--walk-reflogs", "--format=%H %gs", Heads+branch, "--")
	return strings.Contains(out, string(commit)+" commit"), err
}

// Independent returns those of the commits that none of the others contains.
func (r *Repo) Independent(ctx context.Context, commits ...Hash) ([]Hash, error) {
	args := []string{"merge-base", "--independent"}
	for _, commit := range commits {
		args = append(args, string(commit))
	}
	out, err := r.Run(ctx, args...)
	return hashes(out), err
}

// Beyond returns every commit that the commits lead to and none of the tips does.
func (r *Repo) Beyond(ctx context.Context, commits, tips []Hash) (map[Hash]bool, error) {
	beyond := map[Hash]bool{}
	revisions := revisionList(commits, tips)
	if revisions == nil {
		return beyond, nil
	}
	out, err := r.Exec(ctx, Call{Args: []string{"rev-list", "--stdin"}, Stdin: revisions})
	for _, commit := range hashes(out) {
		beyond[commit] = true
	}
	return beyond, err
}
