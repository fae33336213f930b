package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/bloom/action/compiler"
	"github.com/bloom/action/dynprompt"
	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/files/yamlfile"
	"github.com/bloom/action/internal/project/lint"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
)

type promptValidateCmd struct {
	Paths    []string `arg:"" optional:"" help:"Files or folders. By default, the repository's templates and prompt files."`
	Staged   bool     `help:"Check what the next commit holds, tasks.yaml included."`
	OnlyUsed bool     `help:"Of the paths given, skip the files that Bloom would not use."`
	Quiet    bool     `short:"q" help:"Say nothing when all is well."`
}

func (*promptValidateCmd) Help() string {
	return example("bloom prompt validate", "bloom prompt validate --staged")
}

func (c *promptValidateCmd) Run(ctx context.Context, a *app) error {
	files, err := c.files(ctx, a)
	if err != nil {
		return err
	}
	problems, mistakes := yamlfile.Problems{}, []string{}
	for _, file := range files {
		if file.IsPlan() {
			for _, p := range a.planErrors(ctx, file) {
				problems, mistakes = append(problems, p), append(mistakes, p.String())
			}
			continue
		}
		for _, mistake := range lint.Prompt(file) {
			problems, mistakes = append(problems, asProblem(mistake)), append(mistakes, "Error: "+mistake.Error())
		}
	}
	switch checked := words.Count(len(files), "file", "files"); {
	case a.JSON:
		err = printJSON(a, struct {
			Valid    bool              `json:"valid"`
			Files    int               `json:"files"`
			Problems yamlfile.Problems `json:"problems"`
		}{len(problems) == 0, len(files), problems})
	case len(problems) > 0:
		fmt.Fprintln(a.stderr, words.Inert(joinSome("\n", mistakes...)))
	case !c.Quiet:
		err = a.printf("No mistakes in %s\n", checked)
	}
	if err == nil && len(problems) > 0 {
		return exitCode(exitFailure)
	}
	return err
}

func asProblem(mistake *compiler.SyntaxError) yamlfile.Problem {
	return yamlfile.Problem{File: mistake.File, Line: mistake.Line, Severity: yamlfile.Error, Message: mistake.Message}
}

func (c *promptValidateCmd) files(ctx context.Context, a *app) ([]lint.File, error) {
	var paths []string
	for _, path := range c.Paths {
		paths = append(paths, a.path(path))
	}
	if len(paths) > 0 {
		if c.Staged {
			return nil, usageError{errors.New("give paths or --staged, not both")}
		}
		if !c.OnlyUsed {
			return lint.Read(paths)
		}
	}
	// This is the work tree that is being committed, even where it is a task's.
	repo, err := git.Open(cmp.Or(a.Dir, "."))
	if err != nil {
		return nil, err
	}
	if c.Staged {
		return lint.Staged(ctx, repo)
	}
	if len(paths) > 0 {
		return lint.ReadUsed(ctx, repo, paths)
	}
	for _, warning := range briefing.Misplaced(os.DirFS(repo.Dir())) {
		a.warn(warning)
	}
	here, _ := os.Getwd()
	for _, dir := range []string{briefing.OverridesDir, dynprompt.DeployDir, "prompts"} {
		dir = filepath.Join(repo.Dir(), dir)
		if relative, err := filepath.Rel(here, dir); err == nil && filepath.IsLocal(relative) {
			dir = relative
		}
		if _, err := os.Stat(dir); err == nil {
			paths = append(paths, dir)
		}
	}
	return lint.Read(paths)
}

// planErrors checks a plan, and its agents and repositories too if there is a configuration to hold them to.
func (a *app) planErrors(ctx context.Context, file lint.File) (found yamlfile.Problems) {
	document := plan.Parse(file.Path, file.Content)
	if p, err := a.open(ctx); err == nil {
		document, _ = p.Check(file.Path, file.Content) // Broken agent definitions are not this file's mistake.
	}
	for _, problem := range document.Problems() {
		if problem.Severity == yamlfile.Error {
			found = append(found, problem)
		}
	}
	return found
}
