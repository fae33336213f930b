package worktree

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/bloom/action/internal/system/git"
)

// copiedPrefixes are the kinds of ref that a tree gets copies of.
var copiedPrefixes = []string{git.Heads, "refs/tags/", "refs/remotes/"}

func readRefs(repo *git.Repo) (map[string]git.Hash, error) {
	all := map[string]git.Hash{}
	for _, prefix := range copiedPrefixes {
		refs, err := repo.Refs(prefix)
		if err != nil {
			return nil, err
		}
		maps.Copy(all, refs)
	}
	return all, nil
}

func formatRefs(refs map[string]git.Hash) []byte {
	var packed bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		packed.WriteString(string(refs[name]) + " " + name + "\n")
	}
	return packed.Bytes()
}

// copyRefs brings the tree's copies of the user's refs up to date. Those that have been changed in the tree stay.
func (t *Tree) copyRefs() error {
	refs, refsErr := readRefs(t.Origin.Repo)
	changed, changedErr := t.ChangedRefs()
	head, headErr := t.Ref(git.Heads + t.State.Branch)
	if err := errors.Join(refsErr, changedErr, headErr); err != nil {
		return err
	}
	delete(refs, git.Heads+t.State.Branch)
	packed := maps.Clone(refs)
	for _, change := range changed {
		packed[change.Name] = change.New
	}
	if head != "" {
		packed[git.Heads+t.State.Branch] = head
	}
	return errors.Join(t.gitFiles().WriteFile(refCopies, formatRefs(refs), 0o644), t.gitFiles().WriteFile("packed-refs", append([]byte(git.SortedRefsHeader), formatRefs(packed)...), 0o644))
}

// ChangedRefs returns the refs, other than the task's branch, that have been made or moved in the tree.
func (t *Tree) ChangedRefs() ([]git.RefUpdate, error) {
	content, err := t.gitFiles().ReadFile(refCopies)
	if os.IsNotExist(err) {
		return nil, nil
	}
	now, refsErr := readRefs(t.Repo)
	if err = errors.Join(err, refsErr); err != nil {
		return nil, err
	}
	copies := map[string]git.Hash{}
	for line := range strings.Lines(string(content)) {
		commit, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		copies[name] = git.Hash(commit)
	}
	var changed []git.RefUpdate
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if now[name] != copies[name] && name != git.Heads+t.State.Branch {
			changed = append(changed, git.RefUpdate{Name: name, Old: copies[name], New: now[name]})
		}
	}
	return changed, nil
}

// Authored returns the commits that `git commit` has made in the tree, by its reflog. Those that were only fetched or merged are not among them.
func (t *Tree) Authored() []git.Hash {
	reflog, _ := t.gitFiles().ReadFile("logs/HEAD") // A tree with no reflog has had no commit.
	var commits []git.Hash
	for line := range strings.Lines(string(reflog)) {
		entry, action, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(entry); len(fields) > 1 && git.IsHash(fields[1]) && strings.HasPrefix(action, "commit") {
			commits = append(commits, git.Hash(fields[1]))
		}
	}
	return commits
}

// Fetched reports whether the tree's remote-tracking branches have moved, as they do when an agent fetches.
func (t *Tree) Fetched() (bool, error) {
	changed, err := t.ChangedRefs()
	return slices.ContainsFunc(changed, func(ref git.RefUpdate) bool { return strings.HasPrefix(ref.Name, "refs/remotes/") }), err
}

// KeepBranches deletes the tree's copies of all other branches.
func (t *Tree) KeepBranches(ctx context.Context, names ...string) error {
	branches, err := t.Refs(git.Heads)
	var deletions []git.RefUpdate
	for ref, tip := range branches {
		if !slices.Contains(names, strings.TrimPrefix(ref, git.Heads)) {
			deletions = append(deletions, git.RefUpdate{Name: ref, Old: tip})
		}
	}
	return errors.Join(err, t.UpdateRefs(ctx, nil, deletions...))
}
