package ship

import (
	"context"
	"fmt"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/review/shipped"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/change"
	"github.com/bloom/action/prs"
)

// offer pushes the plan's branch and opens its pull request, or brings the open one up to date.
func (s *shipping) offer(ctx context.Context, c *cargo) error {
	p, repo := s.session.Project, c.own.Repo
	forge, err := p.Forge(ctx, repo)
	if err != nil {
		return err
	}
	proposal, err := s.proposal(c)
	if err != nil {
		return err
	}
	if err := c.own.Move(ctx, c.caughtUp, gitstate.Change{}); err != nil {
		return err
	}
	if !repo.Store.Shared() {
		if err := repo.PushBranch(ctx, repo.Origin(), c.Branch, c.caughtUp); err != nil {
			return err
		}
	}
	pull, err := forge.EnsurePull(ctx, proposal)
	if err != nil {
		return err
	}
	c.Commit, c.URL = c.caughtUp, pull.URL
	return p.Do(ctx, &ledger.OfferPlan{
		OnPlan: ledger.OnPlan{Plan: s.board.Adoption.ID}, PlanPull: ledger.PlanPull{Repo: c.Repo, Number: pull.Number, URL: pull.URL}, Tip: c.caughtUp,
	})
}

func (s *shipping) proposal(c *cargo) (prs.Proposal, error) {
	message, err := s.message(c)
	if err != nil {
		return prs.Proposal{}, err
	}
	title, lead, _ := strings.Cut(message, "\n")
	var body strings.Builder
	for line := range strings.Lines(strings.TrimSpace(lead) + "\n") {
		item, listed := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "- ")
		if listed {
			body.WriteString("- ")
		}
		body.WriteString(prs.Inert(item) + "\n")
	}
	err = s.eachTask(c, func(t *plan.Task, p *ledger.Progress) {
		for _, warning := range p.WarningTexts() {
			fmt.Fprintf(&body, "\n**Warning**, %s\n", prs.Inert(t.ID+": "+warning))
		}
	})
	return prs.Proposal{Head: c.Branch, Base: c.Default, Title: title, Body: s.session.Project.Redact(body.String())}, err
}

// FollowPulls asks the forge what has become of the plan's pull requests, and records those that were merged or closed.
func FollowPulls(ctx context.Context, p *project.Project, board *ledger.Board) error {
	round, err := board.Round()
	if err != nil || len(round.Pulls) == 0 || p.NoSync() {
		return err
	}
	branches, _ := change.Branches(ctx, p, board)
	for _, offered := range round.Pulls {
		for _, branch := range branches {
			if branch.Repo.Name != offered.Repo || branch.Name != plan.Branch(board.Adoption.ID) {
				continue
			}
			if err := followPull(ctx, p, board, round, branch, offered); err != nil && ctx.Err() == nil {
				p.Warnf("cannot follow %s: %s", offered.URL, p.Redact(err.Error()))
			}
		}
	}
	return ctx.Err()
}

func followPull(ctx context.Context, p *project.Project, board *ledger.Board, round *ledger.Round, branch *change.Branch, offered ledger.PlanPull) error {
	forge, err := p.Forge(ctx, branch.Repo)
	if err != nil {
		return err
	}
	pull, err := forge.Pull(ctx, offered.Number)
	if err != nil || pull.State == prs.PullOpen {
		return err
	}
	onPlan := ledger.OnPlan{Plan: board.Adoption.ID}
	forget := &ledger.OfferPlan{OnPlan: onPlan, PlanPull: ledger.PlanPull{Repo: offered.Repo}}
	if pull.State == prs.PullClosed {
		p.Warnf("%s was closed without merging; `bloom ship --pr` opens another", offered.URL)
		return p.Store().Do(ctx, forget)
	}
	head := git.Hash(pull.HeadSHA)
	if has, err := branch.Repo.Has(ctx, head); !has {
		if err != nil {
			return err
		}
		if err := work.FetchPullHead(ctx, branch.Repo, offered.Number); err != nil {
			return err
		}
	}
	shipment, err := shipped.Of(ctx, board, round, branch, head)
	if err != nil {
		return err
	}
	if len(shipment.Tasks) == 0 {
		return p.Store().Do(ctx, forget)
	}
	shipment.Commit = git.Hash(pull.MergeCommit)
	if err := shipped.Keep(ctx, branch.Repo, board, shipment); err != nil {
		return err
	}
	return p.Store().Do(ctx, &ledger.Ship{OnPlan: onPlan, Shipment: shipment})
}
