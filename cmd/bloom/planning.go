package main

import (
	"context"
	"os"
	"strings"

	"github.com/bloom/action/internal/command/planning"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/words"
)

// planningFlags are shared by create, refine, plan, generate and enter.
type planningFlags struct {
	Agent          string `placeholder:"NAME" help:"The agent CLI. By default, the one in your settings."`
	Model          string `placeholder:"NAME" help:"Its model."`
	NonInteractive bool   `help:"Let the agent work alone, with the permissions it has in a run. This is the default without a terminal."`
}

func (f planningFlags) attended(a *app) bool {
	return !f.NonInteractive && !a.JSON && a.interactive() && isTerminal(a.stdout)
}

func (f planningFlags) sessionIn(a *app, folder planning.Folder, request []string) (*planning.Session, error) {
	text, err := a.text(request)
	session := &planning.Session{Folder: folder, Agent: f.Agent, Model: f.Model, Request: text, Log: a.stderr}
	if f.attended(a) {
		session.Terminal = &planning.Terminal{In: a.stdin, Out: os.Stdout, Err: os.Stderr}
	}
	return session, err
}

// session prepares a command's work on the project that the global flags point to.
func (f planningFlags) session(ctx context.Context, a *app, request []string) (*planning.Session, error) {
	p, err := a.open(ctx)
	if err != nil {
		return nil, err
	}
	folder, err := planning.Find(p, a.File != "")
	if err != nil {
		return nil, err
	}
	return f.sessionIn(a, folder, request)
}

// reportPlanning says what changed, what it cost, and which command comes next.
func reportPlanning(ctx context.Context, a *app, s *planning.Session, outcome planning.Outcome, next string) error {
	lines := []string{"Nothing changed in " + outcome.Dir}
	if len(outcome.Changed) > 0 {
		lines[0] = "Wrote " + strings.Join(outcome.Changed, ", ") + " in " + outcome.Dir
	}
	if outcome.Previous != "" {
		lines = append(lines, "What was there before is in "+outcome.Previous)
	}
	if cost := (ledger.Usage{USD: outcome.Usage.USD, Tokens: outcome.Usage.Tokens}).Cost(); cost != "" {
		lines = append(lines, "Used "+cost)
	}
	if outcome.Tasks > 0 {
		lines = append(lines, "The plan is valid: "+words.Count(outcome.Tasks, "task", "tasks"))
	}
	return report(a, outcome, "%s\nNext: %s", strings.Join(lines, "\n"), commandFor(ctx, s.Folder, next))
}

// commandFor words a command so that it finds the project from where the user stands.
func commandFor(ctx context.Context, folder planning.Folder, command string) string {
	return folder.Plan(folder.Tasks).Aim(ctx, "bloom "+command)
}
