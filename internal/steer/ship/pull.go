package ship

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/shipment"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/prs"
)

// Offer pushes the plan's branches as [Ship] has left them, and opens their pull requests or brings the open ones up to date.
func Offer(ctx context.Context, p *project.Project, results []Result) error {
	board, err := p.Board(ctx)
	if err != nil {
		return err
	}
	round, err := board.Round()
	if err != nil {
		return err
	}
	for i, r := range results {
		repo, err := p.Repo(ctx, r.Repo)
		if err != nil {
			return err
		}
		forge, err := p.Forge(ctx, repo)
		if err == nil && !repo.Store.Shared() {
			err = repo.PushBranch(ctx, repo.Origin(), r.Branch, r.Commit)
		}
		if err != nil {
			return err
		}
		opening, err := repo.InPullTemplate(ctx, r.lead, r.passed)
		if err != nil {
			return err
		}
		r.proposal.Body = opening + r.proposal.Body
		pull, err := forge.EnsurePull(ctx, r.proposal)
		if at := slices.IndexFunc(round.Pulls, func(known ledger.PlanPull) bool { return known.URL == pull.URL }); at >= 0 && err == nil {
			err = forge.Describe(ctx, pull, "", r.proposal.Body, round.Pulls[at].Described)
		}
		if err != nil {
			return err
		}
		results[i].URL = pull.URL
		offered := ledger.PlanPull{Repo: r.Repo, Number: pull.Number, URL: pull.URL, Described: forge.Fingerprint(r.proposal.Body)}
		if err := p.Do(ctx, &ledger.OfferPlan{OnPlan: ledger.OnPlan{Plan: board.Adoption.ID}, PlanPull: offered, Tip: r.Commit}); err != nil {
			return err
		}
	}
	return nil
}

// OfferIsDue reports whether a plan with `ship: pr`, or with an open pull request, is finished, and has work that no pull request has offered yet.
func OfferIsDue(ctx context.Context, p *project.Project, board *ledger.Board, round *ledger.Round) (bool, error) {
	if board.Ship != plan.ShipByPull && len(round.Pulls) == 0 || !board.Finished() || len(round.Rejections) > 0 {
		return false, nil
	}
	// What people have closed, or have taken off the default branch again, is not offered until there is new work.
	decided := &ledger.Round{Shipments: slices.Concat(round.Shipments, round.Undone)}
	branches, _ := shipment.Branches(ctx, p, board)
	for _, branch := range branches {
		tip, err := branch.Repo.Store.Branch(branch.Name)
		if err != nil {
			return false, err
		}
		if branch.Name != plan.Branch(board.Adoption.ID) || tip == "" || tip == round.Offered[branch.Repo.Name] {
			continue
		}
		if pending, err := shipment.PendingOn(board, decided, branch); len(pending) > 0 || err != nil {
			return err == nil, err
		}
	}
	return false, nil
}

// propose words the pull request, and returns the move that brings its branch up to date.
func (s *shipping) propose(ctx context.Context, b *planBranch) ([]land.Move, error) {
	message, err := s.message(b)
	if err != nil {
		return nil, err
	}
	title, lead, _ := strings.Cut(message, "\n")
	if s.Message == "" { // The rest would only list the tasks.
		lead = s.board.Goal
	}
	b.lead = s.Runner.Redact(lead)
	var parts []string
	err = s.eachTask(b, func(t *plan.Task, p *ledger.Progress) {
		subject, details, _ := strings.Cut(cmp.Or(p.Summary, t.Label()), "\n")
		parts = append(parts, "### "+words.Line(subject, 200), strings.TrimSpace(details))
		about := "The task `" + t.ID + "`"
		if evidence := p.Shown(); evidence != nil {
			about = strings.TrimSuffix(about+" is "+string(evidence.Level)+": "+evidence.Agreement(), ": ")
			for _, command := range evidence.Commands {
				line := s.Runner.Redact("Passed: `" + words.Line(command, 200) + "`")
				if about += "\n- " + line; !slices.Contains(b.passed, line) {
					b.passed = append(b.passed, line)
				}
			}
		}
		parts = append(parts, about)
		for _, warning := range p.WarningTexts() {
			parts = append(parts, "**Warning**, "+t.ID+": "+warning)
		}
	})
	if err != nil {
		return nil, err
	}
	parts = append(parts, "---", "A failed check, or a review that requests changes, goes to the agents whose lines it concerns. "+
		"To take one task's work out, comment `/bloom reject <task> <what is wrong>`.")
	body := strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
	b.Commit, b.proposal = b.merged, prs.Proposal{Head: b.Name, Base: b.Default, Title: title, Body: s.Runner.Redact(body)}
	return s.moveToMerged(ctx, b)
}

// followPulls asks the forge what has become of the plan's pull requests, and records those that were merged or closed.
func followPulls(ctx context.Context, p *project.Project, board *ledger.Board) error {
	round, err := board.Round()
	if err != nil || len(round.Pulls) == 0 || p.NoSync() {
		return err
	}
	branches, _ := shipment.Branches(ctx, p, board)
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

func followPull(ctx context.Context, p *project.Project, board *ledger.Board, round *ledger.Round, branch *shipment.Branch, offered ledger.PlanPull) error {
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
	shipped := ledger.Shipment{Repo: offered.Repo, Branch: branch.Name, Tip: head, Commit: git.Hash(pull.MergeCommit)}
	if shipped, err = shipment.Of(ctx, branch.Repo, board, round, branch.Tasks, shipped); err != nil {
		return err
	}
	if len(shipped.Tasks) == 0 {
		return p.Store().Do(ctx, forget)
	}
	return shipment.Keep(ctx, p, board, &ledger.Ship{OnPlan: onPlan, Shipment: shipped})
}

// CheckForges returns why no pull request could be opened for one of the plan's branches, or nil.
func CheckForges(ctx context.Context, p *project.Project) error {
	board, err := p.Board(ctx)
	if err != nil {
		return err
	}
	branches, _ := shipment.Branches(ctx, p, board)
	for _, branch := range branches {
		if branch.Name != plan.Branch(board.Adoption.ID) {
			continue
		}
		if branch.Repo.RemoteURL(ctx, branch.Repo.Origin()) == "" {
			return errors.New(branch.Repo.Dir() + " has no remote to open a pull request on; add one with `git remote add origin URL`")
		}
		if _, err := p.Forge(ctx, branch.Repo); err != nil {
			return err
		}
	}
	return nil
}
