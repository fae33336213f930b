package orchestrator

import (
	"slices"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
)

// situation is all that a decision rests on. Deciding reads no clock and changes nothing.
type situation struct {
	now       time.Time
	board     *ledger.Board
	spending  ledger.Spending
	questions []*ledger.Question
	leases    ledger.Leases
	// reviews has, by task, how its pull request stood when the forge was last asked.
	reviews map[string]review

	self string
	// busy has, by task, the attempt that this runner is working on or landing.
	busy map[string]string
	// slots is how many more agents may start, and rotation where to begin looking for their tasks.
	slots, rotation int
	// wanted has the tasks to start and land; nil means all.
	wanted map[string]bool
	// obstacle returns what keeps this runner, if not others, from starting or landing a task.
	obstacle func(i int) hold
	// paysInDollars reports whether a task's agent says what it spends.
	paysInDollars func(i int) bool
}

// agenda is what is due. Tasks are positions on the board.
type agenda struct {
	// bookkeeping asks checkpoints' questions and uses answers.
	bookkeeping []gitstate.Op
	lapse, land []int
	start       []start
	// superseded and overBudget are this runner's attempts that must stop, by task, the latter with the reason.
	superseded []string
	overBudget map[string]string

	// expecting says what will let a task move with nobody's help, if anything will.
	expecting string
	// rivals says that other runners hold tasks.
	rivals bool
	// wake is when time alone changes the agenda.
	wake time.Time
	// due is when the first task that waits only for the clock can start.
	due time.Time
}

type start struct {
	task int
	// allowance is the part of the plan's dollars to set aside, or 0 if none need be.
	allowance float64
}

func decide(s *situation) (agenda, error) {
	a := agenda{overBudget: map[string]string{}}
	var ready []int
	wantsMore, elsewhere := false, 0
	for i := range s.board.Len() {
		status := s.board.Status(i)
		var err error
		switch {
		case s.board.Claimed(i):
			err = a.reviewClaim(s, i)
		case status == plan.Done:
		case !s.wants(i):
			if status.Runnable() && s.board.Unblocked(i) {
				elsewhere++
			}
		case status == plan.PendingMerge:
			err = a.reviewSealed(s, i)
		case status.Runnable():
			if wantsMore = true; s.board.Unblocked(i) {
				ready = append(ready, i)
			}
		}
		if err != nil {
			return a, err
		}
	}
	if a.rivals && wantsMore {
		a.expect("other runners", time.Time{})
	}
	if err := a.reviewOwn(s); err != nil {
		return a, err
	}
	if err := a.useAnswers(s); err != nil {
		return a, err
	}
	return a, a.chooseStarts(s, ready, newPurse(s, len(ready)+elsewhere))
}

func (s *situation) wants(i int) bool {
	return !s.board.Adoption.Withdrawn && (s.wanted == nil || s.wanted[s.board.TaskID(i)])
}

func (a *agenda) expect(what string, when time.Time) {
	if a.expecting == "" {
		a.expecting = what
	}
	a.wakeBy(when)
}

func (a *agenda) wakeBy(when time.Time) {
	if !when.IsZero() && (a.wake.IsZero() || when.Before(a.wake)) {
		a.wake = when
	}
}

func (a *agenda) reviewClaim(s *situation, i int) error {
	p, err := s.board.Progress(i)
	if err != nil {
		return err
	}
	if p.Claim.Runner.ID == s.self {
		// A claim of our own that we are not at was accepted without our hearing of it, or was given up in doubt.
		if _, busy := s.busy[p.ID]; !busy {
			a.lapse = append(a.lapse, i)
		}
		return nil
	}
	expiry := s.leases.Expiry(p.Claim)
	if !expiry.After(s.now) {
		a.lapse = append(a.lapse, i)
		return nil
	}
	a.rivals = true
	a.wakeBy(expiry)
	if s.wants(i) {
		a.expect("other runners", expiry)
	}
	return nil
}

func (a *agenda) reviewSealed(s *situation, i int) error {
	p, err := s.board.Progress(i)
	if _, busy := s.busy[s.board.TaskID(i)]; err != nil || busy {
		return err
	}
	if h := s.holdOnLanding(i, p); h.kind == free {
		a.land = append(a.land, i)
	} else {
		a.wakeBy(h.until)
	}
	return nil
}

func (a *agenda) reviewOwn(s *situation) error {
	for id, attempt := range s.busy {
		i, found := s.board.Find(id)
		if !found || s.board.Adoption.Withdrawn {
			a.superseded = append(a.superseded, id)
			continue
		}
		p, err := s.board.Progress(i)
		if err != nil {
			return err
		}
		if !p.HeldBy(attempt) {
			a.superseded = append(a.superseded, id)
		} else if reason := spentBudget(s.board, s.spending, i, p); reason != "" {
			a.overBudget[id] = reason
		}
	}
	return nil
}

func (a *agenda) useAnswers(s *situation) error {
	for _, q := range s.questions {
		i, found := s.board.Find(q.Task)
		if !found || q.Status != ledger.Answered {
			continue
		}
		p, err := s.board.Progress(i)
		if err != nil {
			return err
		}
		// A running agent may be waiting for the answer itself. If it is not, its attempt ends first.
		if !p.HasUsed(q.ID) && p.Claim == nil {
			a.bookkeeping = append(a.bookkeeping, q.Effect())
		}
	}
	return nil
}

func (a *agenda) chooseStarts(s *situation, ready []int, purse *purse) error {
	if len(ready) > 0 {
		first := s.rotation % len(ready)
		ready = slices.Concat(ready[first:], ready[:first])
	}
	var taken []ledger.Lane
	for _, i := range ready {
		t := s.board.Task(i)
		if _, busy := s.busy[t.ID]; busy || len(a.start) >= s.slots && !t.Checkpoint {
			continue
		}
		p, err := s.board.Progress(i)
		if err != nil {
			return err
		}
		if t.Checkpoint {
			if s.openQuestion(p) == nil {
				a.bookkeeping = append(a.bookkeeping, &ledger.Ask{Question: ledger.CheckpointQuestion(s.board.Adoption, t, p)})
			}
			continue
		}
		h, err := s.holdOnStart(i, p)
		if err != nil {
			return err
		}
		if !h.until.IsZero() {
			if a.expect(h.reason, h.until); a.due.IsZero() || h.until.Before(a.due) {
				a.due = h.until
			}
		}
		lanes := ledger.LanesOf(t, p)
		if h.kind != free || slices.ContainsFunc(lanes, func(lane ledger.Lane) bool { return slices.Contains(taken, lane) }) {
			continue
		}
		if allowance, ok := purse.draw(s, i); ok {
			a.start, taken = append(a.start, start{i, allowance}), append(taken, lanes...)
		}
	}
	return nil
}
