package orchestrator

import (
	"cmp"
	"context"
	"fmt"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/landing"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// route is where a task works and where its work goes.
type route struct {
	repo           *repos.Repo
	branch, target string
	// derived says that Bloom named the branch, so that nobody else has work on it.
	derived bool
	// bases are the branches to start from; the first that exists counts.
	bases       []string
	pullRequest bool
}

// inPlace reports whether the work stays on the branch where it is done.
func (rt route) inPlace() bool { return rt.branch == rt.target }

func routeOf(ctx context.Context, p *project.Project, key ledger.Key, t *plan.Task, progress *ledger.Progress) (route, error) {
	repo, err := p.Repo(ctx, t.Repo)
	if err != nil {
		return route{}, err
	}
	main, own := repo.DefaultBranch(ctx), plan.TaskBranch(key.Plan, key.Task)
	rt := route{repo: repo, branch: cmp.Or(t.Branch, own), target: t.Target(key.Plan, main), pullRequest: t.OpenPR}
	if rt.bases = []string{rt.target, main}; t.BaseBranch != "" {
		rt.bases = []string{t.BaseBranch}
	}
	// An agent never works on the default branch or in somebody's checkout. It works beside it, and lands there.
	if rt.inPlace() && (rt.branch == main || progress.Branch == own || inUsersCheckout(repo, rt.branch) != nil) {
		rt.bases, rt.branch = append([]string{rt.target}, rt.bases...), own
	}
	rt.derived = rt.branch == own
	return rt, nil
}

func inUsersCheckout(repo *repos.Repo, branch string) *git.Checkout {
	if checkout := repo.CheckoutOf(branch); checkout != nil && !repo.Owns(checkout.Path) && !repo.LeftBehind(checkout) {
		return checkout
	}
	return nil
}

// base returns the commit that new work starts from.
func (rt route) base() (git.Hash, error) {
	if _, tip, err := rt.firstExisting(rt.bases); tip != "" || err != nil {
		return tip, err
	}
	if len(rt.bases) == 1 {
		return "", hopeless("its base_branch %s does not exist", rt.bases[0])
	}
	return "", hopeless("%s has no branch %s to start from; make it, or set base_branch", rt.repo.Dir(), rt.bases[len(rt.bases)-1])
}

// upstreams are the target and then the bases, which stand in for it until it exists.
func (rt route) upstreams() []string { return append([]string{rt.target}, rt.bases...) }

// firstExisting returns the first of the branches that exists, and its tip.
func (rt route) firstExisting(branches []string) (branch string, tip git.Hash, err error) {
	for _, branch := range branches {
		if tip, err := rt.repo.Tip(branch); tip != "" || err != nil {
			return branch, tip, err
		}
	}
	return "", "", nil
}

func (rt route) site(p *project.Project) landing.Site {
	return landing.Site{Plan: p.Store(), Repo: rt.repo.Store, Target: rt.target, Contains: rt.repo.Contains}
}

// verdict is an error that ends an attempt in a particular way. Any other error is a plain failure.
type verdict struct {
	outcome  ledger.Outcome
	reason   string
	feedback *ledger.Feedback
}

func (v *verdict) Error() string { return v.reason }

// hopeless is the verdict on a task that another attempt cannot help.
func hopeless(format string, args ...any) error {
	return &verdict{outcome: ledger.Refused, reason: fmt.Sprintf(format, args...)}
}
