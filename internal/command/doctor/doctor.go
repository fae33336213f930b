// Package doctor looks for what would stop a run, and says how to mend it. It changes no plan and starts no agent.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"github.com/bloom/action/internal/command/settings"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
)

// Level says how much a finding matters.
type Level string

// The levels. Only a Problem stops work.
const (
	OK      Level = "ok"
	Advice  Level = "advice"
	Problem Level = "problem"
)

// Finding is the result of one check.
type Finding struct {
	Check  string `json:"check"`
	Level  Level  `json:"level"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

type examination struct{ findings []Finding }

func (e *examination) add(check string, level Level, detail, fix string) {
	e.findings = append(e.findings, Finding{check, level, detail, fix})
}

// Examine runs every check that can run here.
func Examine(ctx context.Context, options project.Options) []Finding {
	e := &examination{}
	if !e.git(ctx) {
		return e.findings
	}
	root, err := project.FindRoot(options)
	if errors.Is(err, git.ErrNoRepository) {
		e.add("repository", Advice, "this folder is in no git repository", "go to one, or run `bloom init`")
	} else if err != nil {
		e.add("repository", Problem, err.Error(), "run Bloom in another repository")
	}
	files, err := settings.Load(root)
	if err == nil {
		err = files.Problems.Err()
	}
	switch {
	case err != nil:
		e.add("config", Problem, err.Error(), "edit the file, or use `bloom config set`")
		return e.findings
	case len(files.Problems) > 0:
		e.add("config", Advice, files.Problems.Error(), "edit the file")
	default:
		e.add("config", OK, "no mistakes", "")
	}
	if root == "" {
		e.agents(files.Agents, nil)
		return e.findings
	}
	options.Warn = nil // The findings say it all.
	p, err := project.Open(ctx, options)
	if err != nil {
		e.add("repository", Problem, err.Error(), "mend that, and run `bloom doctor` again")
		return e.findings
	}
	defer p.Close()
	e.remote(ctx, p, options.NoSync)
	needs := e.plans(ctx, p, e.refs(ctx, p))
	e.agents(files.Agents, needs.agents)
	e.guard(ctx, p.User, slices.ContainsFunc(slices.Collect(maps.Keys(needs.agents)), func(name string) bool { return name != "shell" && !needs.sandboxed[name] }))
	e.sandbox(ctx, files.Agents, needs.sandboxed)
	e.repos(ctx, p, needs, options.NoSync)
	e.hooks(ctx, p)
	if failure := p.Home.PackFailure(); failure != "" {
		e.add("objects", Advice, "the last run could not pack git's objects, so .git keeps growing: "+words.Line(failure, 500), "run `git fsck`, and delete a corrupt object that nothing refers to")
	}
	for i := range e.findings {
		e.findings[i].Detail = p.Redact(e.findings[i].Detail)
	}
	return e.findings
}

func (e *examination) git(ctx context.Context) bool {
	const fix = "install git 2.38 or later"
	out, err := exec.CommandContext(ctx, "git", "version").Output()
	var major, minor int
	if err == nil {
		_, err = fmt.Sscanf(string(out), "git version %d.%d", &major, &minor)
	}
	version := words.Line(strings.TrimPrefix(string(out), "git version "), 80)
	switch {
	case err != nil:
		e.add("git", Problem, "git does not run: "+err.Error(), fix)
	case major < 2 || major == 2 && minor < 38:
		e.add("git", Problem, version+" cannot merge without a checkout", fix)
	default:
		e.add("git", OK, version, "")
		return true
	}
	return false
}
