package git

import (
	"context"
	"slices"
	"strings"
)

// Contains reports whether commit is tip or one of its ancestors. A commit that
// this clone does not have is not.
func (r *Repo) Contains(ctx context.Context, tip, commit Hash) (bool, error) {
	if tip == "" || commit == "" || tip == commit {
		return tip == commit && tip != "", nil
	}
	_, err := r.Run(ctx, "merge-base", "--is-ancestor", string(commit), string(tip))
	if exitedWith(err, 1) || err != nil && ctx.Err() == nil && !r.Has(ctx, commit) {
		return false, nil
	}
	return err == nil, err
}

// Has reports whether this clone has a commit.
func (r *Repo) Has(ctx context.Context, commit Hash) bool {
	return r.Resolve(ctx, string(commit)+"^{commit}") != ""
}

// Resolve returns the object that a revision names, or "".
func (r *Repo) Resolve(ctx context.Context, revision string) Hash {
	out, err := r.Run(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision)
	if err != nil {
		return ""
	}
	return Hash(out)
}

// MergeBase returns the newest commit that a and b share, or "".
func (r *Repo) MergeBase(ctx context.Context, a, b Hash) Hash {
	out, _ := r.Run(ctx, "merge-base", "--end-of-options", string(a), string(b))
	return Hash(out)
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

// ChangedFiles lists the paths that differ between two commits. A rename counts as both of its names.
func (r *Repo) ChangedFiles(ctx context.Context, from, to Hash) ([]string, error) {
	out, err := r.Run(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", string(from), string(to))
	return fields(out), err
}

// Trailer is one trailer of one commit.
type Trailer struct {
	Commit Hash
	Value  string
}

// Trailers returns the trailers with a key in the commits that the arguments of
// `git log` select. Revisions that this clone does not have are ignored.
func (r *Repo) Trailers(ctx context.Context, key string, revisions ...string) ([]Trailer, error) {
	args := []string{"log", "-z", "--ignore-missing", "--no-notes", "-i", "--basic-regexp", "--grep=^" + key + ":", "--format=%H%n%B"}
	out, err := r.Run(ctx, append(append(args, revisions...), "--")...)
	var trailers []Trailer
	for _, entry := range fields(out) {
		commit, message, _ := strings.Cut(entry, "\n")
		// Any line counts, since a squash merge leaves trailers in the middle of a message.
		for line := range strings.Lines(message) {
			if name, value, ok := strings.Cut(line, ":"); ok && strings.EqualFold(name, key) {
				trailers = append(trailers, Trailer{Hash(commit), strings.TrimSpace(value)})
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

// WasAt reports whether a branch's reflog has it at commit.
func (r *Repo) WasAt(ctx context.Context, branch string, commit Hash) bool {
	tips, _ := r.Commits(ctx, "--walk-reflogs", Heads+branch)
	return slices.Contains(tips, commit)
}

func hashes(out string) (commits []Hash) {
	for commit := range strings.FieldsSeq(out) {
		commits = append(commits, Hash(commit))
	}
	return commits
}

// Touches reports whether any commit that tip has and base lacks changes one of the paths.
func (r *Repo) Touches(ctx context.Context, base, tip Hash, paths []string) (bool, error) {
	out, err := r.Run(ctx, append([]string{"rev-list", "-1", "--full-history", string(tip), "^" + string(base), "--"}, paths...)...)
	return out != "", err
}

// CommittedOn reports whether this clone's reflog shows that commit was made on a branch.
func (r *Repo) CommittedOn(ctx context.Context, branch string, commit Hash) bool {
	out, _ := r.Run(ctx, "log", "--walk-reflogs", "--format=%H %gs", Heads+branch, "--")
	return strings.Contains(out, string(commit)+" commit")
}

// Twin returns the newest commit that tip has in place of one in the history of old, as after a rebase, or "".
func (r *Repo) Twin(ctx context.Context, tip, old Hash) Hash {
	out, _ := r.Run(ctx, "rev-list", "--ignore-missing", "--topo-order", "--cherry-mark", "--right-only", string(old+"..."+tip), "--")
	for line := range strings.FieldsSeq(out) {
		if commit, same := strings.CutPrefix(line, "="); same {
			return Hash(commit)
		}
	}
	return ""
}

// BranchesWith returns the full names of the local and remote-tracking branches that contain commit.
func (r *Repo) BranchesWith(ctx context.Context, commit Hash) []string {
	out, _ := r.Run(ctx, "for-each-ref", "--format=%(refname)", "--contains", string(commit), Heads, "refs/remotes/")
	return strings.Fields(out)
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

// Missing returns those of the commits that tip does not contain, but for any that another of them contains.
func (r *Repo) Missing(ctx context.Context, tip Hash, commits ...Hash) ([]Hash, error) {
	commits = slices.DeleteFunc(slices.Clone(commits), func(commit Hash) bool { return commit == tip || commit == "" })
	if len(commits) == 0 {
		return nil, nil
	}
	heads, err := r.Independent(ctx, append(commits, tip)...)
	return slices.DeleteFunc(heads, func(commit Hash) bool { return commit == tip }), err
}

// Beyond returns every commit that the commits lead to and none of the tips does.
func (r *Repo) Beyond(ctx context.Context, commits, tips []Hash) (map[Hash]bool, error) {
	var revisions strings.Builder
	for prefix, list := range map[string][]Hash{"": commits, "^": tips} {
		for _, commit := range list {
			if commit != "" {
				revisions.WriteString(prefix + string(commit) + "\n")
			}
		}
	}
	beyond := map[Hash]bool{}
	if len(commits) == 0 {
		return beyond, nil
	}
	out, err := r.run(ctx, call{args: []string{"rev-list", "--stdin"}, stdin: strings.NewReader(revisions.String())})
	for _, commit := range hashes(out) {
		beyond[commit] = true
	}
	return beyond, err
}
