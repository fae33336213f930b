package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/bloom/action/dynprompt"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/library"
	"github.com/bloom/action/internal/project/lint"
	"github.com/bloom/action/internal/project/promptstore"
	"github.com/bloom/action/internal/steer"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/ui/console"
)

type promptStoreCmd struct {
	planFlag
	ID      string `arg:"" help:"The prompt."`
	Changes string `placeholder:"TEXT" help:"How this version differs from the last."`
	Rerun   bool   `help:"Send the finished tasks that it covers back to their agents, to amend their work."`
}

func (*promptStoreCmd) Help() string {
	return "For this command, --file names the .prompt.md file, or - for standard input. To name the plan too, give --file twice, with the plan first. " +
		"Versions never change, and a task takes the latest when an attempt starts.\n\n" +
		example(`bloom prompt store auth --file auth.prompt.md --changes "Handle expired tokens"`)
}

func (c *promptStoreCmd) Run(ctx context.Context, a *app, parsed *kong.Context) error {
	source := a.File
	a.File = earlierFile(parsed.Args, source)
	name, content, err := a.readPrompt(source)
	if err != nil {
		return err
	}
	p, err := a.open(ctx)
	if err != nil {
		return err
	}
	if c.Rerun {
		if err := p.RequirePerson("prompt store --rerun"); err != nil {
			return err
		}
	}
	entry, err := promptstore.Store(ctx, p, c.Plan, name, string(content), dynprompt.Draft{ID: c.ID, Changes: c.Changes})
	if err != nil {
		return err
	}
	var then string
	switch {
	case c.Rerun && len(entry.Done) > 0:
		if err := c.sendBack(ctx, p, entry); err != nil {
			return err
		}
		entry.Rerun, entry.Warning = entry.Done, ""
		then = "The next run does these again with it: " + words.Some(entry.Rerun)
	case len(entry.Rerun) > 0:
		then = "Report your task done. These then run again with it, and after them your task: " + words.Some(entry.Rerun)
	case len(entry.Done) > 0 && p.Attempt.Attempt == "":
		then = "These are done, and run again only if you store it with --rerun: " + words.Some(entry.Done)
	}
	if entry.Warning != "" {
		a.warn(entry.Warning)
	}
	return report(a, entry, "%s", joinSome("\n", "Stored "+entry.Label()+" in plan "+entry.PlanID, then))
}

func (*promptStoreCmd) sendBack(ctx context.Context, p *project.Project, entry promptstore.StoredPrompt) error {
	board, err := p.Board(ctx)
	if err != nil {
		return err
	}
	if board.Adoption.ID != entry.PlanID {
		return fmt.Errorf("%s is stored, but --rerun works only on the current plan; name the file of %s with -f", entry.Label(), entry.PlanID)
	}
	for _, task := range entry.Done {
		request := steer.Rejection{Task: task, Review: promptstore.RevisionNote(entry.Entry), Keep: true}
		if _, err := console.Command(p, io.Discard, false).Reject(ctx, request); err != nil {
			return err
		}
	}
	return nil
}

// earlierFile returns the value of a -f or --file that last has overridden. Agents
// start every command with `bloom -f tasks.yaml`, and that must go on naming the plan.
func earlierFile(args []string, last string) string {
	for i, arg := range args {
		value, found := strings.CutPrefix(arg, "--file=")
		if (arg == "-f" || arg == "--file") && i+1 < len(args) {
			value, found = args[i+1], true
		} else if !found {
			value, found = strings.CutPrefix(arg, "-f")
		}
		if found && value != last {
			return value
		}
	}
	return ""
}

func (a *app) readPrompt(source string) (name string, content []byte, err error) {
	switch {
	case source == "" || (lint.File{Path: source}).IsPlan():
		return "", nil, usageError{errors.New("name the prompt's file with --file, or read standard input with --file -")}
	case source == "-":
		content, err = io.ReadAll(a.stdin)
		return "standard input", content, err
	}
	content, err = os.ReadFile(a.path(source))
	return source, content, err
}

type promptDeployCmd struct {
	planFlag
	ID        string `arg:"" help:"The prompt."`
	Workspace string `placeholder:"DIR" help:"The folder to deploy to. By default, this repository."`
}

func (*promptDeployCmd) Help() string {
	return "A file that Bloom did not write, or that was edited, is never replaced.\n\n" + example("bloom prompt deploy auth")
}

func (c *promptDeployCmd) Run(ctx context.Context, a *app) error {
	l, err := c.library(ctx, a)
	if err != nil {
		return err
	}
	prompt, err := l.Find(c.ID, 0)
	if err != nil {
		return err
	}
	if a.relayed { // The runner starts this in the agent's work tree, which is the only place that the agent may write to.
		c.Workspace = "."
	}
	path, err := l.Deploy(a.project.Home.Repo, prompt, a.path(c.Workspace))
	if err != nil {
		return err
	}
	return report(a, library.Deployment{Entry: prompt.Entry, Path: path}, "Deployed %s to %s", prompt.Label(), path)
}

type promptStaleCmd struct{ planFlag }

func (*promptStaleCmd) Help() string { return example("bloom prompt stale") }

func (c *promptStaleCmd) Run(ctx context.Context, a *app) error {
	l, err := c.library(ctx, a)
	if err != nil {
		return err
	}
	stale, err := l.Stale()
	if err != nil {
		return err
	}
	if a.JSON {
		return printJSON(a, stale)
	}
	var rows [][]string
	for _, entry := range stale {
		rows = append(rows, []string{entry.Label(), entry.Stale})
	}
	return a.table(rows)
}

type promptArchiveCmd struct {
	planFlag
	ID    string `arg:"" optional:"" help:"The prompt."`
	Stale bool   `help:"Archive every stale prompt."`
}

func (*promptArchiveCmd) Help() string {
	return "Its deployed copies go, unless they were edited. `bloom prompt show` still prints it.\n\n" + example("bloom prompt archive --stale")
}

func (c *promptArchiveCmd) Run(ctx context.Context, a *app) error {
	if c.Stale == (c.ID != "") {
		return usageError{errors.New("name one prompt, or give --stale")}
	}
	l, err := c.library(ctx, a)
	if err != nil {
		return err
	}
	entries, err := c.due(l)
	if err != nil {
		return err
	}
	withdrawn, err := promptstore.Archive(ctx, a.project, l, entries...)
	if err != nil {
		return err
	}
	result := struct {
		Archived  []string `json:"archived"`
		Withdrawn []string `json:"withdrawn"`
	}{[]string{}, append([]string{}, withdrawn...)}
	var lines []string
	for _, entry := range entries {
		result.Archived, lines = append(result.Archived, entry.ID), append(lines, joinSome(": ", "Archived "+entry.Label(), entry.Stale))
	}
	for _, path := range withdrawn {
		lines = append(lines, "Removed "+path)
	}
	nothing := "No prompt is stale"
	if c.ID != "" {
		nothing = c.ID + " is archived already"
	}
	return report(a, result, "%s", cmp.Or(joinSome("\n", lines...), nothing))
}

func (c *promptArchiveCmd) due(l library.Library) ([]library.Entry, error) {
	if c.Stale {
		return l.Stale()
	}
	prompt, err := l.Find(c.ID, 0)
	if err != nil || prompt.Archived && prompt.Source == library.Dynamic {
		return nil, err
	}
	return []library.Entry{prompt.Entry}, nil
}
