package steer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/steer/reject"
	"github.com/bloom/action/internal/steer/ship"
	"github.com/bloom/action/prs"
)

// Pending is the work on a plan as a whole that a runner with the project's tools does unasked: the
// rejections that are recorded, and the pull request of a plan with `ship: pr`. It implements [loop.WholePlan].
type Pending struct {
	Project *project.Project
	Engine  *land.Engine
	// Offers says that this runner opens the plan's pull request.
	Offers bool
}

// offerName starts the name under which the plan's pull request is due. A rejection is due under its id.
const offerName = "the pull request"

// Next names what is due, or returns "".
func (w Pending) Next(ctx context.Context, s *schedule.Snapshot) (string, error) {
	if rejection := reject.Next(s); rejection != nil {
		return fmt.Sprint(rejection.ID, " ", s.Board.Len()), nil
	}
	if !w.Offers {
		return "", nil
	}
	due, err := ship.OfferIsDue(ctx, w.Project, s.Board, &s.Round)
	if !due {
		return "", err
	}
	return fmt.Sprint(offerName, " of ", s.Board.Len(), " tasks after ", s.Round.Offered[""].Short()), nil
}

// Do does what Next has named. If that needs an agent, it adds a task and leaves the rest for later.
func (w Pending) Do(ctx context.Context, name string) error {
	if err := ship.Advance(ctx, w.Project, w.Engine); err != nil {
		return err
	}
	_, round, err := w.Engine.Read(ctx)
	if err != nil {
		return err
	}
	var lines []string
	id, _, _ := strings.Cut(name, " ")
	if at := slices.IndexFunc(round.Rejections, func(r ledger.Rejection) bool { return r.ID == id }); at >= 0 {
		lines, err = w.reject(ctx, round.Rejections[at])
	} else if strings.HasPrefix(name, offerName) {
		lines, err = w.offer(ctx)
	}
	for _, line := range lines {
		w.Engine.Runner.Events.Info("", line)
	}
	if _, waits := errors.AsType[*land.AwaitsTasks](err); waits {
		return nil
	}
	return err
}

func (w Pending) offer(ctx context.Context) (lines []string, _ error) {
	var results []ship.Result
	err := ship.CheckForges(ctx, w.Project)
	if err == nil {
		results, err = ship.Ship(ctx, w.Engine, ship.Request{Pull: true})
	}
	if err == nil {
		err = ship.Offer(ctx, w.Project, results)
	}
	if err != nil {
		return nil, fmt.Errorf("the plan's pull request is not opened: %w", err)
	}
	for _, result := range results {
		lines = append(lines, result.Lines()...)
	}
	return lines, nil
}

// reject carries out a rejection. If it cannot be done, it tells whoever asked for it.
func (w Pending) reject(ctx context.Context, rejection ledger.Rejection) ([]string, error) {
	result, refusal, err := reject.Finish(ctx, w.Engine, rejection)
	if err != nil {
		return nil, err
	}
	if refusal == "" {
		return result.Lines(), nil
	}
	p := w.Project
	if p.Warnf("%s", refusal); rejection.Thread == 0 {
		return nil, nil
	}
	if err := w.tellRefusal(ctx, rejection, refusal); err != nil {
		p.Warnf("%v", err)
	}
	return nil, nil
}

// tellRefusal replies where a rejection was asked for. A task's own pull request is in the task's repository.
func (w Pending) tellRefusal(ctx context.Context, rejection ledger.Rejection, refusal string) error {
	repo := w.Project.Home
	if task, err := Find(ctx, w.Project, rejection.Task); err == nil && task.Progress.PullNumber() == rejection.Thread {
		if repo, err = w.Project.Repo(ctx, task.Repo); err != nil {
			return err
		}
	}
	forge, err := w.Project.Forge(ctx, repo)
	if err == nil {
		_, err = forge.Post(ctx, rejection.Thread, "rejection "+rejection.ID, prs.Inert(refusal))
	}
	return err
}

// DoPending does one piece of pending work outside a run, as a CI job that has only that to do.
func (c Command) DoPending(ctx context.Context, name string) error {
	return c.withEngine(ctx, "run", func(e *land.Engine) error { return Pending{Project: c.Project, Engine: e}.Do(ctx, name) })
}
