// Package reject takes a task's work, and the work that builds on it, off the branches where it has landed, and reopens those tasks.
//
// A rejection is recorded first, which holds those tasks. [CarryOut] then looks at what the branches still
// have and does what is left, so any runner can finish a rejection that was cut short or had to wait.
package reject

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
)

// Result says what a rejection did, or would do.
type Result struct {
	// Tasks has the rejected task, and then those that build on it.
	Tasks []Reopened `json:"tasks"`
	// Conflicts are the files in which an agent has to take the work out, because later work has changed the same lines.
	Conflicts []string `json:"conflicts,omitempty"`
	DryRun    bool     `json:"dry_run,omitempty"`
}

// Reopened is what becomes of one task.
type Reopened struct {
	ID string `json:"id"`
	// Target is the branch that its work is taken off, if it had landed, and Commit the commit that does so.
	Repo    string   `json:"repo,omitempty"`
	Target  string   `json:"target,omitempty"`
	Commit  git.Hash `json:"commit,omitempty"`
	Blocked bool     `json:"blocked,omitempty"`
	Dropped bool     `json:"dropped,omitempty"`
}

// Lines words what has become of each task, or what would.
func (r *Result) Lines() (lines []string) {
	for _, t := range r.Tasks {
		fate := "reopened"
		if t.Dropped {
			fate = "dropped"
		} else if t.Blocked {
			fate = "blocked"
		}
		if t.Target != "" {
			fate = "taken off " + strings.TrimSuffix(t.Target+" in "+t.Repo, " in ") + ", and " + fate
		}
		if r.DryRun {
			fate = "would be " + fate
		}
		lines = append(lines, t.ID+": "+fate)
	}
	if len(r.Conflicts) > 0 {
		verb := map[bool]string{false: "takes", true: "would take"}[r.DryRun]
		lines = append(lines, "Later work has changed the same lines, so an agent "+verb+" the work out of "+words.Some(r.Conflicts))
	}
	return lines
}

// TakesWorkOut reports whether any branch has to move.
func (r *Result) TakesWorkOut() bool {
	return slices.ContainsFunc(r.Tasks, func(t Reopened) bool { return t.Target != "" })
}

// Request returns the operation that records a rejection. One of the same task that is unfinished
// already is continued with the new wishes, so that a merge which was paid for is kept.
func Request(board *ledger.Board, rejection ledger.Rejection) (*ledger.RequestRejection, error) {
	root, err := board.Lookup(rejection.Task)
	if err != nil {
		return nil, err
	}
	p, progressErr := board.Progress(root)
	round, err := board.Round()
	if err = cmp.Or(progressErr, err); err != nil {
		return nil, err
	}
	if err := p.CheckNotFolded(); err != nil {
		return nil, err
	}
	if !hasBegun(p) && !rejection.Drop {
		return nil, fmt.Errorf("%s has done nothing yet, so there is nothing to reject", rejection.Task)
	}
	rejection.ID, rejection.Landed = cmp.Or(rejection.ID, ledger.NewID("x-")), p.LandedAt()
	if at := slices.IndexFunc(round.Rejections, func(other ledger.Rejection) bool { return other.Task == rejection.Task }); at >= 0 {
		rejection.ID = round.Rejections[at].ID
	}
	for _, i := range concerned(board, root, rejection) {
		rejection.Holds = append(rejection.Holds, board.TaskID(i))
	}
	return &ledger.RequestRejection{OnPlan: ledger.OnPlan{Plan: board.Adoption.ID}, Rejection: rejection}, nil
}

func hasBegun(p *ledger.Progress) bool {
	return p.Status == plan.Done || p.Status == plan.PendingMerge || p.Branch != "" || p.Claim != nil || len(p.Earlier) > 0
}

// concerned returns the tasks that a rejection may reopen.
func concerned(board *ledger.Board, root int, rejection ledger.Rejection) []int {
	if rejection.Keep {
		return []int{root}
	}
	return withDependents(board, root)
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

// Preview returns what a rejection would do. If no branch has to move, the operations do all of it.
func Preview(ctx context.Context, e *land.Engine, rejection ledger.Rejection) (*Result, []gitstate.Op, error) {
	s, err := newSurvey(ctx, e, rejection)
	if err != nil {
		return nil, nil, err
	}
	if err := s.replay(ctx); err != nil {
		return nil, nil, err
	}
	ops, err := s.lastOps(true)
	return s.result(), ops, err
}

// ErrWithdrawn says that a rejection is no longer recorded, although its work has not been taken out.
var ErrWithdrawn = errors.New("the rejection was given up by another runner; `bloom show` says why")

// CarryOut does what is left of a recorded rejection. Every target is verified before any of them moves.
// The error is a [*land.AwaitsTasks] if an agent has to take the work out first.
func CarryOut(ctx context.Context, e *land.Engine, rejection ledger.Rejection) (*Result, error) {
	s, err := newSurvey(ctx, e, rejection)
	if err != nil {
		return nil, err
	}
	var moves []land.Move
	err = e.Transact(ctx, s.locks, func(ctx context.Context) (_ []land.Move, err error) {
		if s, err = newSurvey(ctx, e, rejection); err != nil { // Tasks may have landed while the locks were taken.
			return nil, err
		}
		if !s.recorded {
			return nil, s.checkFinished()
		}
		moves, err = s.prepare(ctx)
		return moves, err
	})
	if err != nil || !s.recorded {
		return s.result(), err
	}
	ops, err := s.lastOps(len(moves) == 0)
	if err != nil {
		return nil, err
	}
	return s.result(), e.Runner.Commit(ctx, ops...)
}

// Withdraw gives up a rejection that has failed. It reports false, and leaves the rejection recorded,
// if the failure may pass or some of the work has been taken out already: then it has to be finished.
func Withdraw(ctx context.Context, e *land.Engine, rejection ledger.Rejection, cause error, more ...gitstate.Op) (bool, error) {
	if errors.Is(cause, gitstate.ErrUnreachable) {
		return false, nil
	}
	board, round, err := e.Read(ctx)
	if err != nil {
		return false, err
	}
	inDoubt := slices.ContainsFunc(round.Moves, func(move ledger.Move) bool { return move.IsPartOf(rejection.ID) })
	if begun, err := hasTakenOut(board, rejection); begun || inDoubt || err != nil {
		return false, err
	}
	done := &ledger.RequestRejection{OnPlan: ledger.OnPlan{Plan: board.Adoption.ID}, Rejection: rejection, Done: true}
	return true, e.Runner.Commit(ctx, append(more, done)...)
}

// hasTakenOut reports whether a part of a rejection has happened.
func hasTakenOut(board *ledger.Board, rejection ledger.Rejection) (bool, error) {
	if slices.ContainsFunc(land.MergeTasks(board, rejection.ID), func(i int) bool { return board.Status(i) == plan.Done }) {
		return true, nil
	}
	for _, id := range rejection.Holds {
		if i, found := board.Find(id); found {
			if p, err := board.Progress(i); err != nil || p.ReopenedBy == rejection.ID {
				return err == nil, err
			}
		}
	}
	return false, nil
}

// Next returns the recorded rejection that a runner can go on with now, or nil.
func Next(s *schedule.Snapshot) *ledger.Rejection {
	for i, rejection := range s.Round.Rejections {
		awaitsAgent := slices.ContainsFunc(land.MergeTasks(s.Board, rejection.ID), func(i int) bool { return s.Board.Status(i) != plan.Done })
		if !awaitsAgent && !s.Leases.Holds(rejection.Command, s.Now) {
			return &s.Round.Rejections[i]
		}
	}
	return nil
}

// Finish is [CarryOut] for a runner, which has nobody to tell of a failure. If the rejection cannot
// be done, it is withdrawn, and the reason is returned and left on the task as a warning.
func Finish(ctx context.Context, e *land.Engine, rejection ledger.Rejection) (_ *Result, refusal string, _ error) {
	result, cause := CarryOut(ctx, e, rejection)
	_, waits := errors.AsType[*land.AwaitsTasks](cause)
	switch {
	case cause == nil:
		return result, "", nil
	case waits || errors.Is(cause, ErrWithdrawn):
		return &Result{}, "", nil
	case ctx.Err() != nil || gitstate.IsRefusal(cause):
		return nil, "", cause
	}
	board, _, err := e.Read(ctx)
	if err != nil {
		return nil, "", err
	}
	refusal = e.Runner.Redact(rejection.Task + " was not rejected: " + cause.Error())
	warn := &ledger.Warn{Key: ledger.Key{Plan: board.Adoption.ID, Task: rejection.Task}, Warnings: []ledger.Warning{{Kind: "reject", Text: refusal}}}
	if withdrawn, err := Withdraw(ctx, e, rejection, cause, warn); !withdrawn || err != nil {
		return nil, "", cmp.Or(err, cause)
	}
	return &Result{}, refusal, nil
}
