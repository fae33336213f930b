// Package ship brings a plan's branch up to date with the default branch, and lands it there.
package ship

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/exchange"
	"github.com/bloom/action/internal/review/reject"
	"github.com/bloom/action/internal/review/shipped"
	"github.com/bloom/action/internal/review/target"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work/change"
)

// Request says how to ship.
type Request struct {
	// Pull opens a pull request, and leaves the default branch alone.
	Pull bool
	// Land is by default the style of the plan's defaults.
	Land plan.LandStyle
	// Partial ships what has landed, although some tasks are not done.
	Partial bool
	// Message is that of the merge or squash commit, or the pull request's title and lead.
	Message string
	// Trust runs the verify of a plan that has come through the remote alone.
	Trust bool
}

// Result is what became of the plan's branch in one repository.
type Result struct {
	Repo    string `json:"repo,omitempty"`
	Branch  string `json:"branch"`
	Default string `json:"default"`
	// Commit is the new tip of the branch that has moved, if one has.
	Commit git.Hash `json:"commit,omitempty"`
	// Resolved names the files in which an agent has resolved conflicts.
	Resolved []string `json:"resolved,omitempty"`
	Tasks    []string `json:"tasks,omitempty"`
	URL      string   `json:"url,omitempty"`
}

// Lines words a result of [Ship].
func (r Result) Lines() []string {
	tasks, where := words.Count(len(r.Tasks), "task", "tasks"), strings.TrimSuffix(r.Default+" in "+r.Repo, " in ")
	lines := []string{fmt.Sprintf("Shipped %s to %s at %s", tasks, where, r.Commit.Short())}
	if r.URL != "" {
		lines[0] = fmt.Sprintf("Offered %s to %s in %s", tasks, where, r.URL)
	}
	if len(r.Resolved) > 0 {
		lines = append(lines, "An agent resolved the conflicts in "+words.Some(r.Resolved))
	}
	return lines
}

// shipping is one command's work on a plan.
type shipping struct {
	Request
	session  *target.Session
	board    *ledger.Board
	round    *ledger.Round
	defaults *plan.Task
	cargo    []*cargo
}

// cargo is the plan's branch in one repository.
type cargo struct {
	Result
	branch *change.Branch
	own    *target.Target
	// main is the default branch's tip, and caughtUp a commit that has both branches.
	main, caughtUp git.Hash
}

// begin locks the plan's branch in each repository where it has work that the default branch lacks.
func begin(ctx context.Context, session *target.Session, command string, request Request) (*shipping, error) {
	p := session.Project
	if err := p.ForPeople(command); err != nil {
		return nil, err
	}
	board, err := exchange.Board(ctx, p)
	if err != nil {
		return nil, err
	}
	if !board.Adopted() {
		return nil, errors.New("the plan has not run yet; start it with `bloom run`")
	}
	change.Fetch(ctx, p, board)
	if err := reject.Finish(ctx, p); err != nil {
		return nil, err
	}
	if _, err := shipped.Notice(ctx, p, board); err != nil {
		return nil, err
	}
	s := &shipping{Request: request, session: session}
	branches, _ := change.Branches(ctx, p, board)
	for _, branch := range branches {
		if branch.Name != plan.Branch(board.Adoption.ID) {
			continue // A branch that the plan names is its author's to merge.
		}
		if err := s.load(ctx, branch); err != nil {
			return nil, err
		}
	}
	// Tasks may have landed while the locks were taken.
	if s.board, err = p.Board(ctx); err != nil {
		return nil, err
	}
	if s.round, err = s.board.Round(); err != nil {
		return nil, err
	}
	s.defaults, err = session.Defaults(ctx, s.board, request.Trust)
	return s, err
}

func (s *shipping) load(ctx context.Context, branch *change.Branch) (err error) {
	repo := branch.Repo
	c := &cargo{Result: Result{Repo: repo.Name, Branch: branch.Name, Default: repo.DefaultBranch(ctx)}, branch: branch}
	if c.own, err = s.session.Lock(ctx, repo, branch.Name); err != nil || c.own.Tip == "" {
		return err
	}
	if c.main, err = repo.DefaultTip(ctx); c.main == "" {
		return cmp.Or(err, fmt.Errorf("%s has no branch %s", repo.Dir(), c.Default))
	}
	if has, err := repo.Contains(ctx, c.main, c.own.Tip); has || err != nil {
		return err
	}
	s.cargo = append(s.cargo, c)
	return nil
}

func (s *shipping) results() []Result {
	results := []Result{}
	for _, c := range s.cargo {
		results = append(results, c.Result)
	}
	return results
}

// Ship lands the plan on the default branch of each repository. All are verified before any moves.
func Ship(ctx context.Context, p *project.Project, request Request, log io.Writer) ([]Result, error) {
	session := target.Open(p, log)
	defer session.Close(ctx)
	s, err := begin(ctx, session, "ship", request)
	if err != nil {
		return nil, err
	}
	var unfinished []string
	for i := range s.board.Len() {
		if s.board.Status(i) != plan.Done {
			unfinished = append(unfinished, s.board.TaskID(i))
		}
	}
	if len(unfinished) > 0 && !request.Partial {
		return nil, fmt.Errorf("the plan is not finished, for want of %s; `bloom run` goes on, and --partial ships what has landed", words.Some(unfinished))
	}
	var deliveries []func() error
	for _, c := range s.cargo {
		deliver, err := s.prepare(ctx, c)
		if err != nil {
			return nil, err
		}
		deliveries = append(deliveries, deliver)
	}
	for _, deliver := range deliveries {
		if err := deliver(); err != nil {
			return nil, err
		}
	}
	return s.results(), nil
}

// prepare builds and verifies what is to be shipped, and returns the function that ships it.
func (s *shipping) prepare(ctx context.Context, c *cargo) (deliver func() error, err error) {
	repo := c.own.Repo
	var main *target.Target
	if !s.Pull {
		if main, err = s.session.Lock(ctx, repo, c.Default); err != nil {
			return nil, err
		}
		c.main = main.Tip
	}
	if err := s.catchUp(ctx, c); err != nil {
		return nil, err
	}
	shipment, err := shipped.Of(ctx, s.board, s.round, c.branch, c.caughtUp)
	if err != nil {
		return nil, err
	}
	shipment.Repo, shipment.Branch, shipment.Tip = c.Repo, c.Branch, c.caughtUp
	c.Tasks = slices.Sorted(maps.Keys(shipment.Tasks))
	deliver = func() error { return s.offer(ctx, c) }
	if !s.Pull {
		notes, err := s.build(ctx, c, &shipment)
		if err != nil {
			return nil, err
		}
		deliver = func() error { return s.land(ctx, c, main, shipment, notes) }
	}
	return deliver, s.session.Verify(ctx, s.board, s.defaults, repo, c.caughtUp, c.Branch+" together with "+c.Default)
}

// build makes the commits that the default branch gets. They end with the files of the commit that is verified.
func (s *shipping) build(ctx context.Context, c *cargo, shipment *ledger.Shipment) (notes []gitstate.Op, err error) {
	repo := c.own.Repo
	tree, treeErr := repo.TreeOf(ctx, c.caughtUp)
	before, beforeErr := repo.TreeOf(ctx, c.main)
	message, messageErr := s.message(c)
	if err := errors.Join(treeErr, beforeErr, messageErr); err != nil {
		return nil, err
	}
	switch style := cmp.Or(s.Land, s.defaults.Land, plan.Merge); {
	case style == plan.Merge:
		shipment.Commit, err = repo.Commit(ctx, git.Commit{Tree: tree, Parents: []git.Hash{c.main, c.caughtUp}, Message: message})
	case tree == before:
		shipment.Commit = c.main
	case style == plan.Squash:
		if message, err = s.session.CheckMessage(ctx, s.board, s.defaults, repo, c.caughtUp, message); err != nil {
			return nil, err
		}
		shipment.Commit, err = repo.Commit(ctx, git.Commit{Tree: tree, Parents: []git.Hash{c.main}, Message: message})
	default:
		return s.rebase(ctx, c, tree, shipment)
	}
	return nil, err
}

// message describes the whole plan: its title, and a line for each task.
func (s *shipping) message(c *cargo) (string, error) {
	if s.Message != "" {
		return s.Message, nil
	}
	lines := []string{words.Line(cmp.Or(s.board.Title, "Ship the plan "+s.board.Adoption.ID), 100), ""}
	err := s.eachTask(c, func(t *plan.Task, p *ledger.Progress) {
		lines = append(lines, "- "+words.Line(git.Commit{Message: cmp.Or(p.Summary, t.Label())}.Subject(), 200))
	})
	return strings.Join(lines, "\n"), err
}

// eachTask visits the tasks that are being shipped, in the plan's order.
func (s *shipping) eachTask(c *cargo, visit func(*plan.Task, *ledger.Progress)) error {
	for _, i := range c.branch.Tasks {
		p, err := s.board.Progress(i)
		if err != nil {
			return err
		}
		if slices.Contains(c.Tasks, p.ID) && !p.Landed.NoChanges {
			visit(s.board.Task(i), p)
		}
	}
	return nil
}

// land moves the default branch, and the plan's branch after it. If this is cut
// short between two updates, the next run notices the shipment and does the rest.
func (s *shipping) land(ctx context.Context, c *cargo, main *target.Target, shipment ledger.Shipment, notes []gitstate.Op) error {
	repo, state := c.own.Repo, s.session.Project.Store()
	if err := shipped.Keep(ctx, repo, s.board, shipment); err != nil {
		return err
	}
	record := gitstate.Change{Ops: []gitstate.Op{&ledger.Ship{OnPlan: ledger.OnPlan{Plan: s.board.Adoption.ID}, Shipment: shipment}}}
	update := gitstate.Change{Ops: notes}
	if repo.Store == state {
		update.Ops, record.Ops = append(update.Ops, record.Ops...), nil
	}
	if err := main.Move(ctx, shipment.Commit, update); errors.Is(err, git.ErrRefused) {
		return fmt.Errorf("%w\nIf %s takes only pull requests, use `bloom ship --pr`", err, c.Default)
	} else if err != nil {
		return err
	}
	c.Commit = shipment.Commit
	if len(record.Ops) > 0 {
		if err := state.Commit(ctx, record); err != nil {
			return err
		}
	}
	if c.own.CheckedOut() {
		return nil
	}
	return c.own.Move(ctx, shipment.Commit, gitstate.Change{})
}
