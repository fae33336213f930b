package git

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// Commit is a commit that has been read, or one that is to be made.
type Commit struct {
	Hash, Tree Hash
	Parents    []Hash
	// Author is empty in a new commit that is the user's own.
	Author  Author
	Message string
	// Scratch marks a new commit that never goes on a branch, and so is not signed.
	Scratch bool
}

// Author says who wrote a commit, and when.
type Author struct{ Name, Email, Date string }

// IsMerge reports whether the commit has several parents.
func (c Commit) IsMerge() bool { return len(c.Parents) > 1 }

// Subject is the first line of the message.
func (c Commit) Subject() string {
	subject, _, _ := strings.Cut(c.Message, "\n")
	return subject
}

// Trailer returns the last of [Commit.Trailers], or "".
func (c Commit) Trailer(key string) string {
	values := append([]string{""}, c.Trailers(key)...)
	return values[len(values)-1]
}

// Trailers returns the value of each line of the message that starts with key and a colon.
func (c Commit) Trailers(key string) (values []string) {
	for line := range strings.Lines(c.Message) {
		if rest, found := strings.CutPrefix(line, key+":"); found {
			values = append(values, strings.TrimSpace(rest))
		}
	}
	return values
}

var trailerBlock = regexp.MustCompile(`\n\n([A-Za-z][\w-]*: .*\n?)+\z`)

// WithTrailer adds lines such as "Key: value" to the trailers of a message, unless they are there already.
func WithTrailer(message string, trailers ...string) string {
	message = strings.TrimSpace(message)
	for _, trailer := range trailers {
		switch {
		case slices.Contains(strings.Split(message, "\n"), trailer):
		case trailerBlock.MatchString(message):
			message += "\n" + trailer
		default:
			message += "\n\n" + trailer
		}
	}
	return message
}

// Log returns the commits that the tips contain and the excluded commits do not, children before parents.
func (r *Repo) Log(ctx context.Context, tips, excluded []Hash) ([]Commit, error) {
	revisions := revisionList(tips, excluded)
	if revisions == nil {
		return nil, nil
	}
	if r.Shallow() { // A fetch may yet bring more of the history.
		return r.log(ctx, revisions)
	}
	return r.logs.get(tips, withoutRepeats(excluded), func() ([]Commit, error) { return r.log(ctx, revisions) })
}

// ReadCommit returns one commit.
func (r *Repo) ReadCommit(ctx context.Context, hash Hash) (Commit, error) {
	found, err := r.Log(ctx, []Hash{hash + "^!"}, nil)
	if err != nil {
		return Commit{}, err
	} else if len(found) == 0 {
		return Commit{}, fmt.Errorf("%s is not a commit", hash)
	}
	return found[0], nil
}

func withoutRepeats(commits []Hash) []Hash {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(commits))), func(commit Hash) bool { return commit == "" })
}

func (r *Repo) log(ctx context.Context, revisions io.Reader) ([]Commit, error) {
	const format = "--format=%H%n%T%n%P%n%an%n%ae%n%aI%n%B"
	args := []string{"log", "-z", "--topo-order", "--no-notes", "--no-mailmap", "--encoding=UTF-8", format, "--stdin"}
	out, err := r.Exec(ctx, Call{Args: args, Stdin: revisions})
	if err != nil {
		return nil, err
	}
	var commits []Commit
	for _, entry := range Fields(out) {
		part := strings.SplitN(entry, "\n", 7)
		commits = append(commits, Commit{
			Hash: Hash(part[0]), Tree: Hash(part[1]), Parents: hashes(part[2]),
			Author: Author{part[3], part[4], part[5]}, Message: strings.TrimSpace(part[6]),
		})
	}
	return commits, nil
}

// revisionList writes a range for the --stdin option of git. It is nil if there is no tip.
func revisionList(tips, excluded []Hash) io.Reader {
	var list strings.Builder
	for _, tip := range tips {
		if tip != "" {
			list.WriteString(string(tip) + "\n")
		}
	}
	if list.Len() == 0 {
		return nil
	}
	for _, commit := range excluded {
		if commit != "" {
			list.WriteString("^" + string(commit) + "\n")
		}
	}
	return strings.NewReader(list.String())
}

// TreeOf returns the tree of a commit.
func (r *Repo) TreeOf(ctx context.Context, commit Hash) (Hash, error) {
	out, err := r.Run(ctx, "rev-parse", "--verify", "--end-of-options", string(commit)+"^{tree}")
	return Hash(out), err
}

func (r *Repo) commitTree(ctx context.Context, c Commit, flags ...string) (Hash, error) {
	args := append([]string{"commit-tree", string(c.Tree)}, flags...)
	for _, parent := range c.Parents {
		args = append(args, "-p", string(parent))
	}
	env := slices.Clone(r.IdentityEnv())
	if c.Author.Name != "" {
		env = append(env, "GIT_AUTHOR_NAME="+c.Author.Name, "GIT_AUTHOR_EMAIL="+c.Author.Email, "GIT_AUTHOR_DATE="+c.Author.Date)
	}
	message := strings.ReplaceAll(strings.TrimSpace(c.Message), "\x00", "") + "\n"
	out, err := r.Exec(ctx, Call{Args: args, Stdin: strings.NewReader(message), Env: env})
	return Hash(out), err
}

// PatchIDs returns, for each commit that is no merge and changes something, a hash of its change.
func (r *Repo) PatchIDs(ctx context.Context, commits []Hash) (map[Hash]string, error) {
	ids := map[Hash]string{}
	if len(commits) == 0 {
		return ids, nil
	}
	patches, err := r.Exec(ctx, Call{Args: []string{"diff-tree", "--stdin", "--root", "--patch", "--full-index"}, Stdin: revisionList(commits, nil)})
	if err != nil {
		return nil, err
	}
	out, err := r.Exec(ctx, Call{Args: []string{"patch-id", "--stable"}, Stdin: strings.NewReader(patches + "\n")})
	for line := range strings.Lines(out) {
		id, commit, _ := strings.Cut(strings.TrimSpace(line), " ")
		ids[Hash(commit)] = id
	}
	return ids, err
}

// HasSignature reports whether a commit is signed. It does not check the signature.
func (r *Repo) HasSignature(ctx context.Context, commit Hash) (bool, error) {
	raw, err := r.Run(ctx, "cat-file", "commit", string(commit))
	header, _, _ := strings.Cut(raw, "\n\n")
	return strings.Contains(header, "\ngpgsig"), err
}
