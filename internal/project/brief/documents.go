package brief

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/text/textfile"
)

// DocumentNames lists the files beside a plan that tell its agents what it is for.
func DocumentNames() []string { return []string{"PRD.md", "plan.md", "CLAUDE.md"} }

// Documents returns those of the files beside a plan's file that somebody has filled in.
func Documents(ctx context.Context, w *project.Workspace, planFile string) ([]briefing.Document, error) {
	var documents []briefing.Document
	for _, name := range DocumentNames() {
		file := path.Join(path.Dir(planFile), name)
		content, err := w.ReadFile(ctx, file)
		if err == nil {
			content, err = textfile.Decode(content)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		if !Blank(string(content)) {
			documents = append(documents, briefing.Document{Name: name, Text: string(content)})
		}
	}
	return documents, nil
}

// Blank reports whether Markdown has nothing but headings and comments, as a template does.
func Blank(markdown string) bool {
	for markdown != "" {
		var text string
		text, markdown, _ = strings.Cut(markdown, "<!--")
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				return false
			}
		}
		_, markdown, _ = strings.Cut(markdown, "-->")
	}
	return true
}
