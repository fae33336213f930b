package main

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/bloom/action/internal/project/library"
	"github.com/bloom/action/internal/project/promptstore"
)

type promptCmd struct {
	Compile  promptCompileCmd  `cmd:"" help:"Print the prompt that an agent would be sent."`
	Validate promptValidateCmd `cmd:"" help:"Check templates and prompt files."`
	Store    promptStoreCmd    `cmd:"" help:"Store the next version of a dynamic prompt."`
	Context  promptContextCmd  `cmd:"" help:"Read and change the values of prompts' variables."`
	List     promptListCmd     `cmd:"" help:"List the dynamic and static prompts."`
	Show     promptShowCmd     `cmd:"" help:"Print a prompt's file."`
	History  promptHistoryCmd  `cmd:"" help:"List a prompt's versions."`
	Diff     promptDiffCmd     `cmd:"" help:"Compare two versions of a prompt."`
	Deploy   promptDeployCmd   `cmd:"" help:"Copy a prompt to .github/prompts."`
	Stale    promptStaleCmd    `cmd:"" help:"List the prompts that are due to be archived."`
	Archive  promptArchiveCmd  `cmd:"" help:"Archive a prompt, or all stale ones."`
}

func (*promptCmd) Help() string {
	return example("bloom prompt compile claude --task login", "bloom prompt store auth --file auth.prompt.md")
}

type planFlag struct {
	Plan string `placeholder:"ID" help:"The plan that the prompts belong to. By default, the current one."`
}

func (f planFlag) library(ctx context.Context, a *app) (library.Library, error) {
	p, err := a.open(ctx)
	if err != nil {
		return library.Library{}, err
	}
	return promptstore.Current(ctx, p, f.Plan)
}

// path resolves a path from the command line, as if Bloom had started in the folder that -C names.
func (a *app) path(name string) string {
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(a.Dir, name)
}

// document prints a text that other programs may read: byte for byte, unless a terminal would act on it.
func (a *app) document(text string) error {
	if isTerminal(a.stdout) {
		return a.printf("%s", text)
	}
	_, err := io.WriteString(a.stdout, text)
	return err
}

type promptListCmd struct{ planFlag }

func (*promptListCmd) Help() string { return example("bloom prompt list") }

func (c *promptListCmd) Run(ctx context.Context, a *app) error {
	l, err := c.library(ctx, a)
	if err != nil {
		return err
	}
	entries, err := l.All()
	if err != nil {
		return err
	}
	if a.JSON {
		return printJSON(a, entries)
	}
	var rows [][]string
	for _, entry := range entries {
		kind := string(entry.Source)
		if entry.Source == library.Dynamic {
			kind = fmt.Sprintf("v%d, %s", entry.Version.Version, entry.State())
		}
		rows = append(rows, []string{entry.ID, kind, entry.Description})
	}
	return a.table(rows)
}

type promptShowCmd struct {
	planFlag
	ID      string `arg:"" help:"The prompt."`
	Version string `arg:"" optional:"" help:"The version. By default, the latest."`
}

func (*promptShowCmd) Help() string {
	return example("bloom prompt show auth", "bloom prompt show auth 1")
}

func (c *promptShowCmd) Run(ctx context.Context, a *app) error {
	version, err := versionNumber(c.Version)
	if err != nil {
		return err
	}
	l, err := c.library(ctx, a)
	if err != nil {
		return err
	}
	prompt, err := l.Find(c.ID, version)
	if err != nil {
		return err
	}
	if a.JSON {
		return printJSON(a, prompt)
	}
	return a.document(prompt.Content)
}

// versionNumber reads "2" or "v2", and takes "" for 0.
func versionNumber(text string) (int, error) {
	number, err := strconv.Atoi(strings.TrimPrefix(text, "v"))
	if text != "" && (err != nil || number < 1) {
		return 0, usageError{fmt.Errorf("%q is not a version; write it as 2 or v2", text)}
	}
	return number, nil
}

type promptHistoryCmd struct {
	planFlag
	ID string `arg:"" help:"The prompt."`
}

func (*promptHistoryCmd) Help() string { return example("bloom prompt history auth") }

func (c *promptHistoryCmd) Run(ctx context.Context, a *app) error {
	l, err := c.library(ctx, a)
	if err != nil {
		return err
	}
	versions, err := l.History(c.ID)
	if err != nil {
		return err
	}
	if a.JSON {
		return printJSON(a, versions)
	}
	var rows [][]string
	for _, v := range versions {
		rows = append(rows, []string{fmt.Sprintf("v%d", v.Version), v.StoredAt.Local().Format(time.DateTime), v.CreatedBy, v.Changes})
	}
	return a.table(rows)
}

type promptDiffCmd struct {
	planFlag
	ID   string `arg:"" help:"The prompt."`
	From string `arg:"" optional:"" help:"The older version. By default, the last but one."`
	To   string `arg:"" optional:"" help:"The newer version. By default, the latest."`
}

func (*promptDiffCmd) Help() string {
	return example("bloom prompt diff auth", "bloom prompt diff auth 1 3")
}

func (c *promptDiffCmd) Run(ctx context.Context, a *app) error {
	from, err := versionNumber(c.From)
	if err != nil {
		return err
	}
	to, err := versionNumber(c.To)
	if err != nil {
		return err
	}
	l, err := c.library(ctx, a)
	if err != nil {
		return err
	}
	diff, err := l.Diff(c.ID, from, to)
	if err != nil {
		return err
	}
	if a.JSON {
		return printJSON(a, diff)
	}
	return a.document(diff.Unified)
}
