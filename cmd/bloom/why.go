package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/bloom/action/internal/project/exchange"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/view/why"
)

type whyCmd struct {
	Place string `arg:"" help:"FILE, or FILE:LINE."`
}

func (*whyCmd) Help() string {
	return "It gives the task's summary, agent, prompt versions, answers and review, however the plan was shipped.\n\n" + example("bloom why src/login.go:42")
}

func (c *whyCmd) Run(ctx context.Context, a *app) error {
	file, line := c.Place, 0
	if match := regexp.MustCompile(`^(.+):([1-9]\d{0,8})$`).FindStringSubmatch(c.Place); match != nil {
		file = match[1]
		line, _ = strconv.Atoi(match[2]) // The pattern allows only a number.
	}
	path, err := a.existingPath(file)
	if err != nil {
		return err
	}
	checkout, err := git.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	if path, err = filepath.Rel(checkout.Top, path); err != nil {
		return err
	}
	p, err := a.open(ctx)
	if err != nil {
		return err
	}
	if err := exchange.Pull(ctx, p); err != nil {
		return err
	}
	origins, err := why.Of(ctx, p.Workspace, checkout, filepath.ToSlash(path), line)
	if err != nil {
		return err
	}
	var blocks []string
	for _, origin := range origins {
		blocks = append(blocks, file+":"+lineRanges(origin.Lines)+"  "+describeOrigin(origin))
	}
	return report(a, origins, "%s", strings.Join(blocks, "\n"))
}

func describeOrigin(o *why.Origin) string {
	t := o.Task
	switch {
	case o.Commit == "":
		return "not committed yet"
	case t == nil:
		return fmt.Sprintf("no task: %s %s (%s)", o.Commit.Short(), o.Subject, o.Author)
	}
	text := joinSome(": ", t.ID, t.Title)
	add := func(name, value string) {
		if value != "" {
			text += fmt.Sprintf("\n  %-9s%s", name, strings.ReplaceAll(strings.TrimSpace(value), "\n", "\n           "))
		}
	}
	add("summary", t.Summary)
	add("plan", fmt.Sprintf("%s, round %d", t.Plan, t.Round))
	add("commit", o.Commit.Short())
	add("agent", joinSome(" ", t.Agent, t.Model))
	add("prompts", strings.Join(t.Prompts, ", "))
	for _, exchange := range t.Answers {
		add("answer", exchange.Question+"\n→ "+exchange.Answer)
	}
	for _, note := range t.Notes {
		add("note", joinSome(": ", note.By, note.Text))
	}
	for _, warning := range t.Warnings {
		add("warning", warning)
	}
	return text
}

// lineRanges writes ascending numbers as in "1-3,7".
func lineRanges(lines []int) string {
	var ranges []string
	for start := 0; start < len(lines); {
		end := start
		for end+1 < len(lines) && lines[end+1] == lines[end]+1 {
			end++
		}
		text := strconv.Itoa(lines[start])
		if end > start {
			text += "-" + strconv.Itoa(lines[end])
		}
		ranges, start = append(ranges, text), end+1
	}
	return strings.Join(ranges, ",")
}

// existingPath returns the full path of a file that the command line names.
func (a *app) existingPath(name string) (string, error) {
	path := name
	if !filepath.IsAbs(path) {
		path = filepath.Join(a.Dir, path)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if path, err = filepath.EvalSymlinks(path); os.IsNotExist(err) {
		return "", fmt.Errorf("there is no file or folder %s", name)
	}
	return path, err
}
