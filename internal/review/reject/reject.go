// Package reject takes a task's work, and the work that builds on it, off the branches where it has landed, and reopens those tasks.
package reject

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/exchange"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/review/shipped"
	"github.com/bloom/action/internal/review/target"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/work/change"
)

// Request is a person's rejection of a task.
type Request struct {
	Task, Review string
	// Keep takes nothing out, and sends only this task back to amend its work. Drop leaves the tasks blocked.
	Keep, Drop bool
	DryRun     bool
	// Message replaces that of the commits which take the work out.
	Message string
	// Trust runs the verify of a plan that has come through the remote alone.
	Trust bool
}

// Result says what a rejection did, or would do.
type Result struct {
	// Tasks has the rejected task, and then those that build on it.
	Tasks []Reopened `json:"tasks"`
}

// Reopened is what becomes of one task.
type Reopened struct {
	ID string `json:"id"`
	// Target is the branch that its work is taken off, if it had landed, and Commit the commit that does so.
	Repo    string   `json:"repo,omitempty"`
	Target  string   `json:"target,omitempty"`
	Commit  git.Hash `json:"commit,omitempty"`
	Blocked bool     `json:"blocked,omitempty"`
}

// affected is a task that a rejection reopens.
type affected struct {
	def      *plan.Task
	progress *ledger.Progress
	reopen   *ledger.Reopen
	// repo is set if the task has landed work to take out, and revert once a commit does that.
	repo   *repos.Repo
	revert git.Hash
}

// Reject carries out a request. Every target is verified before any of them moves.
func Reject(ctx context.Context, p *project.Project, request Request, log io.Writer) (*Result, error) {
	if result, err := rejectInReview(ctx, p, request); result != nil || err != nil {
		return result, err
	}
	if err := p.ForPeople("reject"); err != nil {
		return nil, err
	}
	request.Review = p.Redact(strings.TrimSpace(request.Review))
	if request.Review == "" && !request.DryRun {
		return nil, fmt.Errorf("say what is wrong with %s, for its agent to read", request.Task)
	}
	board, err := exchange.Board(ctx, p)
	if err != nil {
		return nil, err
	}
	change.Fetch(ctx, p, board)
	session := target.Open(p, log)
	defer session.Close(ctx)
	if !request.DryRun {
		if err := finish(ctx, session); err != nil {
			return nil, err
		}
	}
	r := &rejection{Request: request, session: session}
	if err := r.survey(ctx); err != nil {
		return nil, err
	}
	if err := r.run(ctx); err != nil {
		return nil, err
	}
	if err := r.withdrawCheckpoints(ctx); err != nil {
		return nil, err
	}
	result := &Result{}
	for _, t := range r.tasks {
		reopened := Reopened{ID: t.def.ID, Blocked: t.reopen.Block}
		if t.repo != nil {
			reopened.Repo, reopened.Target = t.repo.Name, t.progress.Landed.Target
		}
		if !request.DryRun {
			reopened.Commit = t.revert
		}
		result.Tasks = append(result.Tasks, reopened)
	}
	return result, nil
}

// rejectInReview gives the verdict on work that waits for a review. For any other work it returns nil.
func rejectInReview(ctx context.Context, p *project.Project, request Request) (*Result, error) {
	if request.DryRun || request.Drop {
		return nil, nil
	}
	task, err := steer.Find(ctx, p, request.Task)
	if err != nil || !task.Progress.AwaitsReview() {
		return nil, err
	}
	lastAttempt := task.Progress.Attempts >= task.AttemptLimit()
	return &Result{Tasks: []Reopened{{ID: task.ID, Blocked: lastAttempt}}}, task.Judge(ctx, false, request.Review)
}

type rejection struct {
	Request
	session *target.Session
	board   *ledger.Board
	// tasks come before those that depend on them.
	tasks []*affected
}

// survey finds the tasks to reopen.
func (r *rejection) survey(ctx context.Context) (err error) {
	p := r.session.Project
	if r.board, err = p.Board(ctx); err != nil {
		return err
	}
	root, err := r.board.Lookup(r.Task)
	if err != nil {
		return err
	}
	round, _, err := shipped.Find(ctx, p, r.board)
	if err != nil {
		return err
	}
	positions := []int{root}
	if !r.Keep {
		positions = withDependents(r.board, root)
	}
	r.tasks = nil
	for _, i := range positions {
		progress, err := r.board.Progress(i)
		if err != nil {
			return err
		}
		if progress.Status != plan.Done && progress.Branch == "" && progress.Claim == nil {
			if i == root {
				return fmt.Errorf("%s has done nothing yet, so there is nothing to reject", r.Task)
			}
			continue
		}
		t := &affected{def: r.board.Task(i), progress: progress, reopen: r.reopening(r.board.Key(i), progress)}
		if err := r.locate(ctx, t, round); err != nil {
			return err
		}
		r.tasks = append(r.tasks, t)
	}
	return nil
}

// withDependents returns a task and all that depend on it, each after those that it needs.
func withDependents(board *ledger.Board, root int) []int {
	order, depends := []int{root}, map[int]bool{root: true}
	var visit func(i int) bool
	visit = func(i int) bool {
		if _, seen := depends[i]; !seen {
			depends[i] = false
			for need := range board.Needs(i) {
				depends[i] = visit(need) || depends[i]
			}
			if depends[i] {
				order = append(order, i)
			}
		}
		return depends[i]
	}
	for i := range board.Len() {
		visit(i)
	}
	return order
}

func (r *rejection) reopening(key ledger.Key, p *ledger.Progress) *ledger.Reopen {
	op := &ledger.Reopen{Key: key, Review: r.Review, Block: r.Drop, Landed: cmp.Or(p.Landed, &ledger.Landed{}).Commit}
	switch {
	case r.Keep:
		op.Reason = "changes were requested"
	case key.Task == r.Task:
		op.Reason = "its work was rejected"
		if p.Landed != nil {
			op.Feedback = string(briefing.Rejected)
		}
	default:
		op.Reason, op.Feedback = "it builds on "+r.Task+", which was rejected", string(briefing.DependencyRejected)
	}
	return op
}

// locate notes where a task has work to take out, or says why that cannot be done.
func (r *rejection) locate(ctx context.Context, t *affected, round *ledger.Round) error {
	landed := t.progress.Landed
	if r.Keep || !t.progress.ChangedTarget() || landed.Commit == "" {
		return nil
	}
	repo, err := r.session.Project.Repo(ctx, t.def.Repo)
	if err != nil {
		return err
	}
	// A person may have merged the branch before later tasks landed on it.
	main, err := repo.DefaultTip(ctx)
	if err != nil {
		return err
	}
	onMain, err := repo.Contains(ctx, main, landed.Commit)
	if err != nil {
		return err
	}
	var obstacle string
	switch {
	case round.Shipped(t.progress), onMain && landed.Target != repo.DefaultBranch(ctx):
		obstacle = "has been shipped"
	case t.progress.PullRequest != nil:
		obstacle = "was merged by pull request"
	case landed.ByHand:
		obstacle = "was finished by hand"
	default:
		t.repo = repo
		return nil
	}
	return fmt.Errorf("%s %s, so Bloom does not take it out; with --keep, the agent of %s amends its work instead", t.def.ID, obstacle, r.Task)
}

func (r *rejection) run(ctx context.Context) error {
	p := r.session.Project
	if !slices.ContainsFunc(r.tasks, func(t *affected) bool { return t.repo != nil }) {
		if r.DryRun {
			return nil
		}
		return p.Do(ctx, asOps(r.reopenings(func(*affected) bool { return true }))...)
	}
	if !r.DryRun {
		if err := r.lock(ctx); err != nil {
			return err
		}
	}
	removals, err := r.revertAll(ctx)
	if err != nil || r.DryRun {
		return err
	}
	if err := r.verify(ctx, removals); err != nil {
		return err
	}
	for _, t := range r.tasks {
		if err := r.saveForRedo(ctx, t); err != nil {
			return err
		}
	}
	// Those that have not landed are stopped with the first move.
	removals[0].Reopens = append(removals[0].Reopens, r.reopenings(func(t *affected) bool { return t.repo == nil })...)
	return remove(ctx, r.session, r.board.Adoption.ID, removals, false)
}

// lock keeps the tasks from landing, and then looks at them again, since some may have landed just now.
func (r *rejection) lock(ctx context.Context) error {
	for _, t := range r.tasks {
		if t.def.Checkpoint || t.def.OpenPR {
			continue
		}
		repo, err := r.session.Project.Repo(ctx, t.def.Repo)
		if err != nil {
			return err
		}
		if _, err := r.session.Lock(ctx, repo, t.def.Target(r.board.Adoption.ID, repo.DefaultBranch(ctx))); err != nil {
			return err
		}
	}
	return r.survey(ctx)
}

func (r *rejection) verify(ctx context.Context, removals []ledger.Removal) error {
	defaults, err := r.session.Defaults(ctx, r.board, r.Trust)
	if err != nil {
		return err
	}
	for _, removal := range removals {
		repo, err := r.session.Project.Repo(ctx, removal.Repo)
		if err != nil {
			return err
		}
		if err := r.session.Verify(ctx, r.board, defaults, repo, removal.To, removal.Branch+" without "+r.Task); err != nil {
			return err
		}
	}
	return nil
}

// withdrawCheckpoints removes the open questions of checkpoints that depend on the task. A yes
// would approve work that has yet to be done. They ask again when it has been.
func (r *rejection) withdrawCheckpoints(ctx context.Context) error {
	root, _ := r.board.Find(r.Task) // The survey has found it.
	dependents := withDependents(r.board, root)[1:]
	questions, err := r.session.Project.Questions(r.board.Adoption.ID)
	withdraw := &ledger.ClearAnswered{}
	for _, q := range questions {
		if i, found := r.board.Find(q.Task); found && q.Status == ledger.Pending && r.board.Task(i).Checkpoint && slices.Contains(dependents, i) {
			withdraw.IDs = append(withdraw.IDs, q.ID)
		}
	}
	if err != nil || r.DryRun || len(withdraw.IDs) == 0 {
		return err
	}
	return r.session.Project.Do(ctx, withdraw)
}

func (r *rejection) reopenings(keep func(*affected) bool) (ops []*ledger.Reopen) {
	for _, t := range r.tasks {
		if keep(t) {
			ops = append(ops, t.reopen)
		}
	}
	return ops
}

func asOps(reopens []*ledger.Reopen) (ops []gitstate.Op) {
	for _, op := range reopens {
		ops = append(ops, op)
	}
	return ops
}

// Lines words what becomes of each task.
func (r *Result) Lines() (lines []string) {
	for _, t := range r.Tasks {
		fate := "reopened"
		if t.Blocked {
			fate = "blocked"
		}
		if t.Target != "" {
			fate = "taken off " + strings.TrimSuffix(t.Target+" in "+t.Repo, " in ") + ", and " + fate
		}
		lines = append(lines, t.ID+": "+fate)
	}
	return lines
}
