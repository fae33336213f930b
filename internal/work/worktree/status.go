package worktree

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bloom/action/internal/system/git"
)

// statusEntry is a line of `git status`.
type statusEntry struct {
	// path ends in a slash for a folder that git does not look into: an ignored one, or another repository.
	path                         string
	untracked, ignored, unmerged bool
	// staged and unstaged say that the index differs from HEAD, and the file from the index.
	staged, unstaged bool
	// added says that HEAD does not have the path.
	added bool
	// submodule is "S" and a letter or a dot each for a new commit, changed files and untracked files. It is empty for a file.
	submodule string
}

// statusFields is the number of fields in each kind of line.
var statusFields = map[byte]int{'?': 2, '!': 2, '1': 9, 'u': 11}

// status lists what differs from HEAD. env may name another index.
func (t *Tree) status(ctx context.Context, env []string) ([]statusEntry, error) {
	args := []string{"status", "--porcelain=v2", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching", "--ignore-submodules=none"}
	out, err := t.Exec(ctx, git.Call{Args: args, Env: env})
	var entries []statusEntry
	for _, line := range git.Fields(out) {
		part := strings.SplitN(line, " ", max(2, statusFields[line[0]]))
		if len(part) < statusFields[line[0]] || len(part) > 2 && (len(part[1]) != 2 || len(part[2]) != 4) {
			return nil, errMalformed
		}
		switch line[0] {
		case '?':
			entries = append(entries, statusEntry{path: part[1], untracked: true, unstaged: true, added: true})
		case '!':
			entries = append(entries, statusEntry{path: part[1], ignored: true})
		case 'u':
			entries = append(entries, statusEntry{path: part[10], unmerged: true, unstaged: true})
		case '1': // 1 <XY> <submodule> <three modes> <two objects> <path>
			entry := statusEntry{path: part[8], staged: part[1][0] != '.', unstaged: part[1][1] != '.', added: strings.Contains(part[1], "A")}
			if part[2][0] == 'S' {
				entry.submodule = part[2]
			}
			entries = append(entries, entry)
		}
	}
	return entries, err
}

// readIndex clears the flags with which an index hides edits, and returns the paths that it has as submodules.
func (t *Tree) readIndex(ctx context.Context, index string) (gitlinks []string, err error) {
	entries, err := t.indexEntries(ctx, index)
	if err != nil {
		return nil, err
	}
	var assumed, skipped []string
	for _, entry := range entries {
		if entry.Submodule {
			gitlinks = append(gitlinks, entry.Path)
		}
		if entry.AssumeUnchanged {
			assumed = append(assumed, entry.Path)
		}
		// A sparse checkout has not deleted the files that it leaves out.
		if entry.SkipWorktree && (exists(filepath.Join(t.Top, entry.Path)) || !exists(t.gitFile("info/sparse-checkout"))) {
			skipped = append(skipped, entry.Path)
		}
	}
	env := t.indexEnv(index)
	return gitlinks, errors.Join(t.updateIndex(ctx, env, assumed, "--no-assume-unchanged"), t.updateIndex(ctx, env, skipped, "--no-skip-worktree"))
}

// indexEnv makes git use the index with that name in the git directory.
func (t *Tree) indexEnv(index string) []string { return []string{"GIT_INDEX_FILE=" + t.gitFile(index)} }

// indexEntries reads an index in the git directory. One that is split, sparse or compressed is rewritten in the plain format first.
func (t *Tree) indexEntries(ctx context.Context, index string) ([]git.IndexEntry, error) {
	parse := func() ([]git.IndexEntry, error) {
		file, err := t.gitFiles().ReadFile(index)
		if err != nil {
			return nil, err
		}
		return git.ParseIndex(file)
	}
	entries, err := parse()
	if !errors.Is(err, git.ErrIndexFormat) {
		return entries, err
	}
	rewrite := []string{"-c", "index.sparse=false", "update-index", "--no-split-index", "--index-version=2", "--force-write-index"}
	if _, err := t.Exec(ctx, git.Call{Args: rewrite, Env: t.indexEnv(index)}); err != nil {
		return nil, err
	}
	return parse()
}

func (t *Tree) updateIndex(ctx context.Context, env, paths []string, options ...string) error {
	if len(paths) == 0 {
		return nil
	}
	args := slices.Concat([]string{"update-index"}, options, []string{"-z", "--stdin"})
	_, err := t.Exec(ctx, git.Call{Args: args, Env: env, Stdin: git.PathList(paths)})
	return err
}

// resetPaths makes the index have the paths as a commit does.
func (t *Tree) resetPaths(ctx context.Context, env []string, commit git.Hash, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	args := []string{"reset", "--quiet", "--no-refresh", "--pathspec-from-file=-", "--pathspec-file-nul", string(commit)}
	_, err := t.Exec(ctx, git.Call{Args: args, Env: env, Stdin: git.PathList(paths)})
	return err
}
