package reject

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/review/target"
	"github.com/bloom/action/internal/state/ledger"
)

// remove moves each target and reopens its tasks. Where that takes more than one update, the
// state says beforehand what is left to do. recorded says that it does so already.
func remove(ctx context.Context, session *target.Session, planID string, removals []ledger.Removal, recorded bool) error {
	p := session.Project
	remaining := func(removals []ledger.Removal) gitstate.Op {
		return &ledger.PlanRemovals{OnPlan: ledger.OnPlan{Plan: planID}, Removals: removals}
	}
	for i, removal := range removals {
		t, err := lockTarget(ctx, session, removal)
		if err != nil {
			return err
		}
		withState := t.Repo.Store == p.Store()
		if !recorded && (len(removals) > 1 || !withState || t.CheckedOut()) {
			if err := p.Store().Commit(ctx, gitstate.Change{Ops: []gitstate.Op{remaining(removals)}}); err != nil {
				return err
			}
			recorded = true
		}
		done := gitstate.Change{Ops: asOps(removal.Reopens)}
		if recorded {
			done.Ops = append(done.Ops, remaining(removals[i+1:]))
		}
		moved, err := t.Repo.Contains(ctx, t.Tip, removal.To)
		switch {
		case err != nil:
		case moved:
			err = p.Store().Commit(ctx, done)
		case t.Tip != removal.From:
			err = gitstate.Refuse("%s has moved on", t.Branch)
		case withState:
			err = t.Move(ctx, removal.To, done)
		default:
			if err = t.Move(ctx, removal.To, gitstate.Change{}); err == nil {
				err = p.Store().Commit(ctx, done)
			}
		}
		if err != nil && recorded && ctx.Err() == nil && !errors.Is(err, gitstate.ErrUnreachable) {
			return giveUp(ctx, p, removals[i:], err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func lockTarget(ctx context.Context, session *target.Session, removal ledger.Removal) (*target.Target, error) {
	repo, err := session.Project.Repo(ctx, removal.Repo)
	if err != nil {
		return nil, err
	}
	return session.Lock(ctx, repo, removal.Branch)
}

// errUnfinished marks a rejection that has been given up.
var errUnfinished = errors.New("the rejection was not finished")

// giveUp drops removals that cannot be made, and leaves a warning on their tasks.
func giveUp(ctx context.Context, p *project.Project, removals []ledger.Removal, cause error) error {
	failure := fmt.Errorf("%w: %w; look at %s, and reject again", errUnfinished, cause, removals[0].Branch)
	ops := []gitstate.Op{&ledger.PlanRemovals{OnPlan: ledger.OnPlan{Plan: removals[0].Reopens[0].Plan}}}
	for _, removal := range removals {
		for _, reopen := range removal.Reopens {
			ops = append(ops, &ledger.Warn{Key: reopen.Key, Warnings: []ledger.Warning{{Kind: "reject", Text: p.Redact(failure.Error())}}})
		}
	}
	if err := p.Store().Commit(ctx, gitstate.Change{Ops: ops}); err != nil {
		return err
	}
	return failure
}

// Finish completes a rejection that a crash has cut short, if there is one.
func Finish(ctx context.Context, p *project.Project) error {
	session := target.Open(p, io.Discard)
	defer session.Close(ctx)
	return finish(ctx, session)
}

func finish(ctx context.Context, session *target.Session) error {
	p := session.Project
	_, removals, err := unfinished(ctx, p)
	if err != nil || len(removals) == 0 {
		return err
	}
	// Whoever began it holds these locks for as long as it is at work, and has then left nothing to do.
	for _, removal := range removals {
		if _, err := lockTarget(ctx, session, removal); err != nil {
			return err
		}
	}
	if err := p.Store().Fetch(ctx); err != nil {
		return err
	}
	planID, removals, err := unfinished(ctx, p)
	if err == nil {
		err = remove(ctx, session, planID, removals, true)
	}
	if errors.Is(err, errUnfinished) {
		p.Warnf("%v", err)
		return nil
	}
	return err
}

func unfinished(ctx context.Context, p *project.Project) (planID string, _ []ledger.Removal, _ error) {
	board, err := p.Board(ctx)
	if err != nil {
		return "", nil, err
	}
	round, err := board.Round()
	return board.Adoption.ID, round.Removals, err
}
