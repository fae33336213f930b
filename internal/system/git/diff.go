package git

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// FileChange is what happened to one file between two commits.
type FileChange struct {
	Path string `json:"path"`
	// OldPath is set for a file that was renamed.
	OldPath string `json:"old_path,omitempty"`
	// Status is added, deleted, renamed or modified.
	Status  string `json:"status"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Binary  bool   `json:"binary,omitempty"`
	// OldMode and Mode are set if the file's mode changed, as when it became executable.
	OldMode string `json:"old_mode,omitempty"`
	Mode    string `json:"mode,omitempty"`
}

// FileChanges lists the files that differ between two commits, with renames detected.
func (r *Repo) FileChanges(ctx context.Context, from, to Hash) ([]FileChange, error) {
	out, err := r.Run(ctx, "diff-tree", "-r", "-z", "-M", "--raw", "--numstat", string(from), string(to))
	if err != nil {
		return nil, err
	}
	files, _ := parseFileChanges(strings.Split(out, "\x00"))
	return files, nil
}

// FileChangesOfMany is [Repo.FileChanges] for pairs of commits, in one process. All the commits must be there.
func (r *Repo) FileChangesOfMany(ctx context.Context, pairs [][2]Hash) ([][]FileChange, error) {
	var input strings.Builder
	for _, pair := range pairs {
		fmt.Fprintln(&input, pair[1], pair[0]) // Git reads a commit, and then what to take for its parent.
	}
	out, err := r.Exec(ctx, Call{Args: []string{"diff-tree", "--stdin", "--always", "-r", "-z", "-M", "--raw", "--numstat"}, Stdin: strings.NewReader(input.String())})
	changes, rest := make([][]FileChange, len(pairs)), strings.Split(out, "\x00")
	for i := 0; i < len(pairs) && err == nil; i++ {
		if rest[0] != string(pairs[i][1]) {
			return nil, fmt.Errorf("git diff-tree has skipped commit %s", pairs[i][1].Short())
		}
		changes[i], rest = parseFileChanges(rest[1:])
	}
	return changes, err
}

// parseFileChanges reads one diff's fields, and returns those that follow.
// Git lists the files twice, in the same order: first with their modes and status, then with their counts.
func parseFileChanges(rest []string) ([]FileChange, []string) {
	files := []FileChange{}
	for strings.HasPrefix(rest[0], ":") {
		about := strings.Fields(rest[0][1:])
		file := FileChange{Path: rest[1], Status: "modified"}
		switch about[4][0] {
		case 'A':
			file.Status = "added"
		case 'D':
			file.Status = "deleted"
		case 'R':
			file.Status, file.OldPath, file.Path = "renamed", rest[1], rest[2]
			rest = rest[1:]
		}
		if about[0] != about[1] && file.Status != "added" && file.Status != "deleted" {
			file.OldMode, file.Mode = about[0], about[1]
		}
		files, rest = append(files, file), rest[2:]
	}
	for i := range files {
		counts := strings.SplitN(rest[0], "\t", 3)
		files[i].Binary = counts[0] == "-"
		files[i].Added, _ = strconv.Atoi(counts[0]) // A binary file has no counts.
		files[i].Removed, _ = strconv.Atoi(counts[1])
		rest = rest[1:]
		if files[i].OldPath != "" {
			rest = rest[2:]
		}
	}
	return files, rest
}

// Diff returns what `git diff` prints for two commits, whatever the user's settings. Paths go after a "--" in options.
func (r *Repo) Diff(ctx context.Context, from, to Hash, options ...string) (string, error) {
	out, err := r.Run(ctx, slices.Concat([]string{"-c", "core.quotePath=false", "diff-tree", "-r", "-M", string(from), string(to)}, options)...)
	if out != "" {
		out += "\n"
	}
	return out, err
}
