package simworld

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/bloom/action/internal/system/git"
)

// Files are the contents of a tree, by name. A conflict is two different changes to one file.
type Files map[string]string

// History holds commits and their files in memory, and merges them as git does. It is safe for concurrent use.
type History struct {
	world *World

	mu      sync.Mutex
	commits map[git.Hash]git.Commit
	trees   map[git.Hash]Files
}

// NewHistory returns a history whose commits the world's repositories can point to.
func (w *World) NewHistory() *History {
	return &History{world: w, commits: map[git.Hash]git.Commit{}, trees: map[git.Hash]Files{}}
}

// Tree stores files.
func (h *History) Tree(files Files) git.Hash {
	h.mu.Lock()
	defer h.mu.Unlock()
	tree := git.Hash(fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, files)))[:40])
	h.trees[tree] = files
	return tree
}

// Read returns a commit.
func (h *History) Read(commit git.Hash) git.Commit {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.commits[commit]
}

// Files returns a copy of the files of a commit or a tree.
func (h *History) Files(of git.Hash) Files {
	tree := cmp.Or(h.Read(of).Tree, of)
	h.mu.Lock()
	defer h.mu.Unlock()
	files := Files{}
	maps.Copy(files, h.trees[tree])
	return files
}

// Write returns a commit on top of parent, which may be empty, that gives one file a content.
func (h *History) Write(parent git.Hash, name, content string) git.Hash {
	files := h.Files(parent)
	files[name] = content
	c := git.Commit{Tree: h.Tree(files), Message: "Write " + name}
	if parent != "" {
		c.Parents = []git.Hash{parent}
	}
	return h.add(c)
}

// add names commits in the order of their making, so that sorting by name sorts by age.
func (h *History) add(c git.Commit) git.Hash {
	h.mu.Lock()
	defer h.mu.Unlock()
	c.Hash = git.Hash(fmt.Sprintf("%040x", len(h.commits)+1))
	h.commits[c.Hash] = c
	// The state code reads no more of such a commit than the name of its tree.
	h.world.objects.Store(c.Hash, []byte("tree "+c.Tree+"\n\n"))
	return c.Hash
}

func (h *History) reachable(tips ...git.Hash) map[git.Hash]bool {
	found := map[git.Hash]bool{}
	for pending := slices.Clone(tips); len(pending) > 0; pending = pending[1:] {
		if commit := pending[0]; commit != "" && !found[commit] {
			found[commit], pending = true, append(pending, h.Read(commit).Parents...)
		}
	}
	return found
}

// Commit stores a commit.
func (h *History) Commit(_ context.Context, c git.Commit) (git.Hash, error) { return h.add(c), nil }

// TreeOf returns a commit's tree.
func (h *History) TreeOf(_ context.Context, commit git.Hash) (git.Hash, error) {
	return h.Read(commit).Tree, nil
}

// Contains reports whether commit is tip or one of its ancestors.
func (h *History) Contains(_ context.Context, tip, commit git.Hash) (bool, error) {
	return h.reachable(tip)[commit], nil
}

// Log returns the commits that tips have and excluded lack, newest first.
func (h *History) Log(_ context.Context, tips, excluded []git.Hash) ([]git.Commit, error) {
	var commits []git.Commit
	hidden := h.reachable(excluded...)
	for _, commit := range slices.Backward(slices.Sorted(maps.Keys(h.reachable(tips...)))) {
		if !hidden[commit] {
			commits = append(commits, h.Read(commit))
		}
	}
	return commits, nil
}

// Independent returns the commits that are no ancestor of another.
func (h *History) Independent(_ context.Context, commits ...git.Hash) ([]git.Hash, error) {
	var parents []git.Hash
	for _, commit := range commits {
		parents = append(parents, h.Read(commit).Parents...)
	}
	beneath := h.reachable(parents...)
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(commits))), func(commit git.Hash) bool { return beneath[commit] }), nil
}

// MergeTree merges two commits from the newest one that they share.
func (h *History) MergeTree(_ context.Context, target, other git.Hash) (tree git.Hash, conflicts []string, err error) {
	var shared git.Hash
	inOther := h.reachable(other)
	for commit := range h.reachable(target) {
		if inOther[commit] {
			shared = max(shared, commit)
		}
	}
	base, merged, theirs := h.Files(shared), h.Files(target), h.Files(other)
	for name := range base {
		theirs[name] += "" // A file that they have deleted is one that they have changed.
	}
	for _, name := range slices.Sorted(maps.Keys(theirs)) {
		switch {
		case theirs[name] == base[name] || theirs[name] == merged[name]:
		case merged[name] == base[name]:
			merged[name] = theirs[name]
		default:
			conflicts = append(conflicts, name)
		}
	}
	maps.DeleteFunc(merged, func(_, content string) bool { return content == "" })
	return h.Tree(merged), conflicts, nil
}

// TakePaths returns tree with some files as another commit has them.
func (h *History) TakePaths(_ context.Context, tree, from git.Hash, paths []string) (git.Hash, error) {
	files, source := h.Files(tree), h.Files(from)
	for _, name := range paths {
		files[name] = source[name]
	}
	maps.DeleteFunc(files, func(_, content string) bool { return content == "" })
	return h.Tree(files), nil
}

// Has reports whether a commit exists. All repositories share their objects.
func (h *History) Has(_ context.Context, commit git.Hash) (bool, error) {
	return h.Read(commit).Hash != "", nil
}

// Present returns those of the commits that exist.
func (h *History) Present(_ context.Context, commits []git.Hash) ([]git.Hash, error) {
	return slices.DeleteFunc(slices.Clone(commits), func(commit git.Hash) bool { return h.Read(commit).Hash == "" }), nil
}

// Beyond returns every commit that the commits lead to and none of the tips does.
func (h *History) Beyond(_ context.Context, commits, tips []git.Hash) (map[git.Hash]bool, error) {
	beyond, hidden := h.reachable(commits...), h.reachable(tips...)
	maps.DeleteFunc(beyond, func(commit git.Hash, _ bool) bool { return hidden[commit] })
	return beyond, nil
}
