package change

import (
	"context"
	"fmt"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/bloom/action/internal/system/git"
)

// largestPatch is the size in bytes above which a file's diff is not broken into lines.
const largestPatch = 2 << 20

// Text returns changes as `git diff` prints them, or with stat as `git diff --stat` does.
// If there are several, a line that `git apply` ignores names each.
func Text(ctx context.Context, changes []Change, stat bool) (string, error) {
	format := []string{"--patch"}
	if stat {
		format = []string{"--stat", "--summary"}
	}
	var text strings.Builder
	for _, c := range changes {
		diff, err := c.Repo.Diff(ctx, c.Base, c.Tip, format...)
		if err != nil {
			return "", err
		}
		if len(changes) > 1 {
			fmt.Fprintf(&text, "# %s\n", c.Name())
		}
		text.WriteString(diff)
	}
	return text.String(), nil
}

// Patch is one file's diff, line by line.
type Patch struct {
	Hunks    []Hunk `json:"hunks"`
	TooLarge bool   `json:"too_large,omitempty"`
}

// Hunk is a run of changed lines with their context.
type Hunk struct {
	// Heading is the line of the enclosing function, as git finds it.
	Heading string `json:"heading,omitempty"`
	Lines   []Line `json:"lines"`
}

// Line is one line of a hunk. One that was added has no Old number, and one that was removed no New number.
type Line struct {
	Old  int64  `json:"old,omitempty"`
	New  int64  `json:"new,omitempty"`
	Text string `json:"text"`
	// NoNewline says that the file ends on this line, without a line break.
	NoNewline bool `json:"no_newline,omitempty"`
}

// PatchOf returns the diff of one of a change's files, with that many lines of context.
func PatchOf(ctx context.Context, c Change, file git.FileChange, context int) (Patch, error) {
	options := []string{fmt.Sprintf("--unified=%d", context), "--", file.Path}
	if file.OldPath != "" {
		options = append(options, file.OldPath)
	}
	patch := Patch{Hunks: []Hunk{}}
	text, err := c.Repo.Diff(ctx, c.Base, c.Tip, options...)
	if patch.TooLarge = len(text) > largestPatch; patch.TooLarge || err != nil {
		return patch, err
	}
	files, _, err := gitdiff.Parse(strings.NewReader(text))
	for _, parsed := range files {
		// A path also selects what is below it, where a folder has taken a file's place.
		if parsed.NewName != file.Path && parsed.OldName != file.Path {
			continue
		}
		for _, fragment := range parsed.TextFragments {
			patch.Hunks = append(patch.Hunks, hunkOf(fragment))
		}
	}
	return patch, err
}

func hunkOf(fragment *gitdiff.TextFragment) Hunk {
	hunk, oldNumber, newNumber := Hunk{Heading: fragment.Comment}, fragment.OldPosition, fragment.NewPosition
	for _, parsed := range fragment.Lines {
		line := Line{Text: strings.TrimSuffix(parsed.Line, "\n"), NoNewline: parsed.NoEOL()}
		if parsed.Old() {
			line.Old, oldNumber = oldNumber, oldNumber+1
		}
		if parsed.New() {
			line.New, newNumber = newNumber, newNumber+1
		}
		hunk.Lines = append(hunk.Lines, line)
	}
	return hunk
}
