package git

import (
	"context"
	"os"
	"slices"
	"strings"
)

// HooksPaths returns the user's settings of core.hooksPath. The last is in force.
func (r *Repo) HooksPaths(ctx context.Context) ([]string, error) {
	out, err := r.Run(ctx, "config", "-z", "--show-scope", "--type=path", "--get-all", "core.hooksPath")
	if err != nil {
		return nil, err
	}
	var paths []string
	for setting := range slices.Chunk(strings.Split(out, "\x00"), 2) {
		if len(setting) == 2 && setting[0] != "command" {
			paths = append(paths, setting[1])
		}
	}
	return paths, nil
}

// StagedFile is a regular file that the next commit adds or changes.
type StagedFile struct {
	Path string
	Blob Hash
}

// Staged returns the staged files that match the glob patterns. Inside a hook it
// reads the index that is being committed, which `git commit -a` keeps elsewhere.
func (r *Repo) Staged(ctx context.Context, patterns []string) ([]StagedFile, error) {
	env := []string{"GIT_LITERAL_PATHSPECS=0", "GIT_NOGLOB_PATHSPECS=0", "GIT_GLOB_PATHSPECS=1"}
	if index := os.Getenv("GIT_INDEX_FILE"); index != "" {
		env = append(env, "GIT_INDEX_FILE="+index)
	}
	args := []string{"diff", "--cached", "--raw", "-z", "--no-abbrev", "--no-renames", "--diff-filter=AMT", "--"}
	out, err := r.Exec(ctx, Call{Args: append(args, patterns...), Env: env})
	if err != nil {
		return nil, err
	}
	var staged []StagedFile
	for change := range slices.Chunk(Fields(out), 2) {
		// :<old mode> <new mode> <old blob> <new blob> <status>
		if parts := strings.Fields(change[0]); len(change) == 2 && len(parts) == 5 && strings.HasPrefix(parts[1], "100") {
			staged = append(staged, StagedFile{Path: change[1], Blob: Hash(parts[3])})
		}
	}
	return staged, nil
}

// Tracked returns the regular files in the index that match the glob patterns, changed or not.
func (r *Repo) Tracked(ctx context.Context, patterns []string) ([]StagedFile, error) {
	env := []string{"GIT_LITERAL_PATHSPECS=0", "GIT_NOGLOB_PATHSPECS=0", "GIT_GLOB_PATHSPECS=1"}
	out, err := r.Exec(ctx, Call{Args: append([]string{"ls-files", "--stage", "-z", "--"}, patterns...), Env: env})
	var tracked []StagedFile
	for _, entry := range Fields(out) {
		// <mode> <blob> <stage>\t<path>
		about, path, _ := strings.Cut(entry, "\t")
		if parts := strings.Fields(about); len(parts) == 3 && strings.HasPrefix(parts[0], "100") {
			tracked = append(tracked, StagedFile{Path: path, Blob: Hash(parts[1])})
		}
	}
	return tracked, err
}
