package git

import (
	"context"
	"strconv"
	"strings"
)

// BlamedLine is a line of a file, with the commit that brought it to a branch.
type BlamedLine struct {
	Text   string
	Commit Hash
	// Path and Number say where the line was in that commit.
	Path   string
	Number int
}

// Blame returns the lines of a file in a commit, or with "" in the work tree. It follows first
// parents, so a line that was merged in belongs to the merge. An uncommitted line has no commit.
func (r *Repo) Blame(ctx context.Context, commit Hash, path string) ([]BlamedLine, error) {
	args := []string{"-c", "core.quotePath=false", "blame", "--first-parent", "--line-porcelain", "--no-textconv"}
	if commit != "" {
		args = append(args, string(commit))
	}
	out, err := r.Run(ctx, append(args, "--", path)...)
	var lines []BlamedLine
	var line BlamedLine
	// Each line comes as a header, further keys, and its text after a tab.
	for text := range strings.Lines(out) {
		key, value, _ := strings.Cut(strings.TrimSuffix(text, "\n"), " ")
		switch {
		case text[0] == '\t':
			line.Text = strings.TrimRight(text[1:], "\r\n")
			lines, line = append(lines, line), BlamedLine{}
		case key == "filename":
			line.Path = value
			if unquoted, err := strconv.Unquote(value); err == nil && value[0] == '"' {
				line.Path = unquoted
			}
		case line.Number == 0:
			number, _, _ := strings.Cut(value, " ")
			line.Number, _ = strconv.Atoi(number) // Git writes a number here.
			if strings.Trim(key, "0") != "" {
				line.Commit = Hash(key)
			}
		}
	}
	return lines, err
}
