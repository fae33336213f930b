package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/exchange"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer"
	"github.com/bloom/action/internal/steer/ship"
	"github.com/bloom/action/internal/text/suggest"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/ui/console"
)

type shipCmd struct {
	Job     string `arg:"" optional:"" help:"The id of the job or plan to ship. Without one, the nearest plan."`
	PR      bool   `name:"pr" help:"Open one pull request for the plan, and leave the default branch alone."`
	Land    string `enum:"merge,squash,rebase," default:"" placeholder:"STYLE" help:"How to land it: merge, squash (one commit) or rebase (one commit for each task). By default, as the plan's defaults say."`
	Partial bool   `help:"Ship what has landed, although some tasks are not done."`
	DryRun  bool   `help:"Say what would be shipped, and change nothing."`
	Message string `placeholder:"TEXT" help:"The message of the merge or squash commit, or the title and text of the pull request."`
	Trust   bool   `help:"Run the plan's verify commands, even if they are neither in your checkout nor on the default branch."`
}

func (*shipCmd) Help() string {
	return "It first catches up with the default branch, and runs the verify of the plan's defaults and of each task. If that fails, the default branch stays as it is.\n\n" +
		example("bloom ship --land rebase", "bloom ship --pr")
}

func (c *shipCmd) Run(ctx context.Context, a *app) error {
	if c.PR && c.Land != "" {
		return usageError{errors.New("--pr and --land do not go together; whoever merges the pull request chooses how")}
	}
	if _, err := a.openByID(ctx, c.Job); err != nil {
		return err
	}
	command, request := a.command(c.Trust), ship.Request{Pull: c.PR, Land: plan.LandStyle(c.Land), Partial: c.Partial, Message: c.Message}
	if c.DryRun {
		preview, err := command.PreviewShip(ctx, request)
		if err != nil {
			return err
		}
		return report(a, preview, "%s", cmp.Or(strings.Join(preview.Lines, "\n"), steer.NothingToShip))
	}
	results, err := command.Ship(ctx, request)
	if err != nil {
		return err
	}
	return report(a, results, "%s", strings.Join(command.Shipped(request, results), "\n"))
}

type catchUpCmd struct {
	Trust bool `help:"Run the plan's verify commands, even if they are neither in your checkout nor on the default branch."`
}

func (*catchUpCmd) Help() string {
	return "If the two conflict, or fail verify only together, Bloom adds a task in which an agent makes the merge.\n\n" + example("bloom catch-up")
}

func (c *catchUpCmd) Run(ctx context.Context, a *app) error {
	if _, err := a.open(ctx); err != nil {
		return err
	}
	results, err := a.command(c.Trust).CatchUp(ctx)
	if err != nil {
		return err
	}
	var lines []string
	for _, r := range results {
		if r.Commit == "" {
			continue
		}
		line := fmt.Sprintf("Merged %s into %s at %s", r.Default, joinSome(" in ", r.Branch, r.Repo), r.Commit.Short())
		if len(r.Resolved) > 0 {
			line += "; an agent resolved the conflicts in " + words.Some(r.Resolved)
		}
		lines = append(lines, line)
	}
	return report(a, results, "%s", cmp.Or(strings.Join(lines, "\n"), "The plan's branch is up to date"))
}

type closeCmd struct {
	Job string `arg:"" optional:"" help:"The id of a plan, or of a job to give up. Its branch stays."`
}

func (*closeCmd) Help() string {
	return "The next version of the file begins a new round: it has its whole budget, and a task whose instructions have changed is a new task. " +
		"No branch changes.\n\n" + example("bloom close")
}

func (c *closeCmd) Run(ctx context.Context, a *app) error {
	if _, err := a.openByID(ctx, c.Job); err != nil {
		return err
	}
	board, err := a.board(ctx)
	if err != nil {
		return err
	}
	if !board.Adopted() {
		return errors.New("the plan has not run yet, so there is no round to close")
	}
	if board.Adoption.Job != nil {
		return closeJob(ctx, a, board.Adoption.ID)
	}
	number, pending, err := a.command(false).Close(ctx)
	if err != nil {
		return err
	}
	if len(pending) > 0 {
		a.warn("the work of " + words.Some(pending) + " is not shipped; it stays on its branch, and the next round builds on it")
	}
	return report(a, struct {
		Plan      string   `json:"plan"`
		Round     int      `json:"round"`
		Unshipped []string `json:"unshipped,omitempty"`
	}{board.Adoption.ID, number, pending}, "Round %d of plan %s is closed", number, board.Adoption.ID)
}

// command returns what moves the branches of the open plan. It says on stderr what it is doing, with other programs' output made harmless.
func (a *app) command(trust bool) steer.Command {
	return console.Command(a.project, inertWriter{a.stderr}, trust)
}

type inertWriter struct{ to io.Writer }

func (w inertWriter) Write(p []byte) (int, error) {
	_, err := io.WriteString(w.to, words.Inert(string(p)))
	return len(p), err
}

func closeJob(ctx context.Context, a *app, id string) error {
	if err := a.project.Do(ctx, &ledger.Withdraw{Plan: id}); err != nil {
		return err
	}
	return report(a, struct {
		Job string `json:"job"`
	}{id}, "The job %s is closed", id)
}

// openByID returns the job or plan with an id, or with no id the one that [app.open] does.
func (a *app) openByID(ctx context.Context, id string) (*project.Project, error) {
	p, err := a.open(ctx)
	if err != nil || id == "" {
		return p, err
	}
	if err := exchange.Pull(ctx, p); err != nil {
		return nil, err
	}
	outlines, err := p.Outlines()
	var ids []string
	for _, outline := range outlines {
		if ids = append(ids, outline.ID); outline.ID == id {
			a.turnTo(outline.File)
			return a.project, nil
		}
	}
	return nil, cmp.Or(err, fmt.Errorf("no job or plan %q%s", id, cmp.Or(suggest.Hint(id, ids), "; `bloom status` lists them")))
}
