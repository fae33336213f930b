package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/bloom/action/internal/files/importer"
	"github.com/bloom/action/internal/system/git"
)

type importCmd struct {
	Path string `arg:"" help:"The list's file, or a folder that holds one."`
}

func (*importCmd) Help() string {
	return "It reads the lists of spec-kit, OpenSpec, Kiro, Task Master, Beads, Backlog.md and ralph loops, and plans in Markdown. It writes no file. " +
		"Whatever it leaves out is named on stderr.\n\n" + example("bloom import specs/001-albums >tasks.yaml")
}

func (c *importCmd) Run(_ context.Context, a *app) error {
	path, err := a.existingPath(c.Path)
	if err != nil {
		return err
	}
	// Agents work at the root of the repository, so tasks name their specifications from there.
	root, err := os.Getwd()
	if err != nil || !strings.HasPrefix(path, root+"/") {
		root = "/"
	}
	if repo, err := git.Open(path); err == nil && !repo.Bare() {
		root = repo.Top
	}
	name, err := filepath.Rel(root, path)
	if err != nil {
		return err
	}
	imported, err := importer.Import(os.DirFS(root), filepath.ToSlash(name))
	if err != nil {
		return err
	}
	if a.JSON {
		return printJSON(a, imported)
	}
	for _, omission := range imported.LeftOut {
		fmt.Fprintf(a.stderr, "Left out: %s\n", omission)
	}
	fmt.Fprintln(a.stderr, imported.Summary())
	return imported.WriteYAML(a.stdout)
}
