package schedule

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
)

// Agenda is what is due. Tasks are given by their positions on the board.
type Agenda struct {
	// Bookkeeping asks checkpoints' questions and applies answers.
	Bookkeeping []gitstate.Op
	// TakeOver has the tasks whose claims have lapsed, and Land the sealed ones that nobody holds.
	TakeOver, Land []int
	Start          []Start
	// Superseded has the ids of this runner's tasks whose claims have gone.
	Superseded []string
	// OverBudget has, by id, why one of this runner's agents must stop spending.
	OverBudget map[string]string
	// Expecting says what will let a task move with nobody's help, if anything will.
	Expecting string
	// OtherRunners says that other runners hold tasks, and OthersAtWork that agents are still working on some of those.
	OtherRunners, OthersAtWork bool
	// NeedsSlot says that some task was passed over because no slot is free.
	NeedsSlot bool
	// Wake is when time alone changes the agenda.
	Wake time.Time
	// Due is when the first task that waits only for the clock can start.
	Due time.Time
}

// Start is an attempt to make.
type Start struct {
	Task         int
	Agent, Model string
	// Allowance is the part of the plan's dollars to set aside, or 0 if none need be.
	Allowance float64
	// Review says that the agent is to review the task's sealed work.
	Review bool
}

// Decide returns what is due.
func Decide(s *Snapshot) (*Agenda, error) {
	a := &Agenda{OverBudget: map[string]string{}}
	var ready []int
	unstarted, readyForOthers := false, 0
	for i := range s.Board.Len() {
		status := s.Board.Status(i)
		var err error
		switch {
		case s.Board.Claimed(i):
			err = a.checkClaim(s, i)
		case !s.Board.Open(i):
		case !s.Wants(i):
			if status.Runnable() && s.Board.Unblocked(i) {
				readyForOthers++
			}
		case status == plan.PendingMerge:
			var review bool
			if review, err = a.checkSealed(s, i); review {
				ready = append(ready, i)
			}
		case status.Runnable():
			unstarted = true
			if s.Board.Unblocked(i) {
				ready = append(ready, i)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	for _, rejection := range s.Round.Rejections {
		if s.Wanted == nil && s.Leases.Holds(rejection.Command, s.Now) {
			a.expect("the rejection of "+rejection.Task, s.Now.Add(Recheck))
		}
	}
	if a.OtherRunners && unstarted {
		a.expect("other runners", time.Time{})
	}
	if err := errors.Join(a.checkOwnTasks(s), a.applyAnswers(s)); err != nil {
		return nil, err
	}
	return a, a.chooseStarts(s, ready, newBudget(s, len(ready)+readyForOthers))
}

func (a *Agenda) expect(what string, when time.Time) {
	a.Expecting = cmp.Or(a.Expecting, what)
	a.WakeBy(when)
}

// WakeBy makes sure that Wake is no later than when. The zero time is ignored.
func (a *Agenda) WakeBy(when time.Time) { a.Wake = earlier(a.Wake, when) }

func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func (a *Agenda) checkClaim(s *Snapshot, i int) error {
	p, err := s.Board.Progress(i)
	if err != nil {
		return err
	}
	if p.Claim.Runner.ID == s.Self {
		// If no job of ours has the claim, the network failed while it was made or given up.
		if _, busy := s.Busy[p.ID]; !busy {
			a.TakeOver = append(a.TakeOver, i)
		}
		return nil
	}
	expiry := s.Leases.Expiry(p.Claim)
	if !expiry.After(s.Now) {
		a.TakeOver = append(a.TakeOver, i)
		return nil
	}
	a.OtherRunners, a.OthersAtWork = true, a.OthersAtWork || p.Status == plan.InProgress
	a.WakeBy(expiry)
	if s.Wants(i) {
		a.expect("other runners", expiry)
	}
	return nil
}

// checkSealed adds work that can land to the agenda. It reports true for work that waits for a review instead.
func (a *Agenda) checkSealed(s *Snapshot, i int) (review bool, err error) {
	if _, busy := s.Busy[s.Board.TaskID(i)]; busy {
		return false, nil
	}
	p, err := s.Board.Progress(i)
	if err != nil {
		return false, err
	}
	if p.Reviewer(s.Board.Task(i)) != nil && p.AwaitsReview() {
		return true, nil
	}
	hold, err := s.Explain(i)
	if hold.Kind == Free {
		a.Land = append(a.Land, i)
	}
	a.WakeBy(hold.Until)
	return false, err
}

func (a *Agenda) checkOwnTasks(s *Snapshot) error {
	for id, attempt := range s.Busy {
		i, found := s.Board.Find(id)
		if !found || s.Board.Adoption.Withdrawn {
			a.Superseded = append(a.Superseded, id)
			continue
		}
		p, err := s.Board.Progress(i)
		if err != nil {
			return err
		}
		if !p.HeldBy(attempt) {
			a.Superseded = append(a.Superseded, id)
		} else if reason := SpentBudget(s.Board.Budget, s.Spending, s.Board.Task(i), p); reason != "" {
			a.OverBudget[id] = reason
		}
	}
	return nil
}

func (a *Agenda) applyAnswers(s *Snapshot) error {
	for _, q := range s.Questions {
		i, found := s.Board.Find(q.Task)
		if !found || q.Status != ledger.Answered {
			continue
		}
		p, err := s.Board.Progress(i)
		if err != nil {
			return err
		}
		// A running agent may be waiting for the answer itself. If it is not, its attempt ends first.
		if !p.HasUsed(q.ID) && p.Claim == nil {
			a.Bookkeeping = append(a.Bookkeeping, q.Effect())
		}
	}
	return nil
}

func (a *Agenda) chooseStarts(s *Snapshot, ready []int, budget *budget) error {
	order, err := a.inOrder(s, ready)
	if err != nil {
		return err
	}
	var taken []ledger.Resource
	slots := s.Slots
	for _, i := range order {
		t := s.Board.Task(i)
		if _, busy := s.Busy[t.ID]; busy {
			continue
		} else if len(a.Start) >= slots && !t.Checkpoint {
			a.NeedsSlot = true
			continue
		}
		if s.Board.Status(i).Runnable() && !s.Board.Unblocked(i) { // The task is about to be ready, and keeps its slot.
			slots--
			continue
		}
		p, progressErr := s.Board.Progress(i)
		hold, err := s.Explain(i)
		if err = errors.Join(progressErr, err); err != nil {
			return err
		}
		if !hold.Until.IsZero() {
			a.expect(hold.Reason, hold.Until)
			a.Due = earlier(a.Due, hold.Until)
		}
		if hold.Kind != Free {
			continue
		}
		if t.Checkpoint {
			a.Bookkeeping = append(a.Bookkeeping, &ledger.Ask{Question: ledger.CheckpointQuestion(s.Board.Adoption, t, p)})
			continue
		}
		resources := ledger.ResourcesOf(t, p)
		if slices.ContainsFunc(resources, func(r ledger.Resource) bool { return slices.Contains(taken, r) }) {
			continue
		}
		choice, _ := s.NextAgent(t, p)
		start, affordable := Start{Task: i, Agent: choice.Agent, Model: choice.Model, Review: p.AwaitsReview()}, true
		if s.Board.Budget.USD != nil && s.Machine.Agents[start.Agent].ReportsCost {
			start.Allowance, affordable = budget.reserve()
		}
		if affordable {
			a.Start, taken = append(a.Start, start), append(taken, resources...)
		}
	}
	return nil
}

// Claim returns the operation that claims a task for an attempt.
func (start Start) Claim(board *ledger.Board, runner gitstate.Runner, clone, attempt string) (*ledger.Claim, error) {
	p, err := board.Progress(start.Task)
	if err != nil {
		return nil, err
	}
	claim := &ledger.Claim{
		Key: board.Key(start.Task), Attempt: attempt, Runner: runner, Clone: clone, Agent: start.Agent, Model: start.Model,
		Source: board.Adoption.Source, Tried: len(p.History), Resources: ledger.ResourcesOf(board.Task(start.Task), p),
		Budget: board.Budget, Allowance: start.Allowance, Merges: board.Task(start.Task).Merge != nil,
	}
	if start.Review {
		claim.Review, claim.Tried = p.Commit, len(p.Reviews)
		return claim, nil
	}
	claim.Reviewed = board.Review != nil && !claim.Merges && claim.Task != plan.ReviewID
	claim.Below = board.Lowers(start.Task)
	for need := range board.Needs(start.Task) {
		claim.Needs = append(claim.Needs, board.TaskID(need))
	}
	return claim, nil
}
