package orchestrator

import (
	"cmp"
	"fmt"
	"time"

	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/shellquote"
	"github.com/bloom/action/internal/text/words"
)

// hold is why a task whose turn has come does not move.
type hold struct {
	kind   holdKind
	reason string
	// next is the command that a person can type about it.
	next string
	// until is when it ends by itself, if it does.
	until time.Time
}

type holdKind int

const (
	free      holdKind = iota
	waiting            // for a person, another task or the clock
	broken             // this runner cannot work it at all
	forWorker          // a job with the project's tools is to take it
)

// openQuestion returns a question whose answer has yet to come or to take effect.
func (s *situation) openQuestion(p *ledger.Progress) *ledger.Question {
	return openQuestion(s.questions, p)
}

func openQuestion(questions []*ledger.Question, p *ledger.Progress) *ledger.Question {
	for _, q := range questions {
		if q.Task == p.ID && !p.HasUsed(q.ID) {
			return q
		}
	}
	return nil
}

func questionHold(q *ledger.Question) hold {
	return hold{kind: waiting, reason: "asks: " + words.Line(q.Text, 200), next: "bloom answer " + q.ID + " " + q.Form()}
}

func (s *situation) holdOnStart(i int, p *ledger.Progress) (hold, error) {
	if q := s.openQuestion(p); q != nil {
		return questionHold(q), nil
	}
	if reason := spentBudget(s.board, s.spending, i, p); reason != "" {
		return hold{kind: waiting, reason: reason + "; raise it in " + s.board.Adoption.File, next: "bloom apply"}, nil
	}
	if h := s.obstacle(i); h.kind != free {
		return h, nil
	}
	switch lane, rival, err := s.board.Rival(i, p); {
	case err != nil:
		return hold{}, err
	case rival != nil && rival.Plan != s.board.Adoption.ID:
		return s.holdBehind(*rival, lane)
	case rival != nil:
		return hold{kind: waiting, reason: fmt.Sprintf("%s has %s", rival.Task, lane), next: command("show", rival.Task)}, nil
	}
	if p.NotBefore.After(s.now) {
		return hold{kind: waiting, reason: fmt.Sprintf("%s is tried again at %s", p.ID, clock(p.NotBefore)), until: p.NotBefore}, nil
	}
	return hold{}, nil
}

// holdBehind waits for a task of another plan to leave a lane, for as long as a runner is at it.
func (s *situation) holdBehind(rival ledger.Key, lane ledger.Lane) (hold, error) {
	h := hold{kind: waiting, reason: fmt.Sprintf("%s of the plan %s has %s", rival.Task, rival.Plan, lane)}
	p, err := s.board.ProgressOf(rival)
	if err == nil && p.Claim != nil && s.leases.Expiry(p.Claim).After(s.now) {
		h.until = s.now.Add(glance)
	} else {
		h.next = "BLOOM_PLAN=" + shellquote.Quote(rival.Plan) + " " + command("done", rival.Task)
	}
	return h, err
}

func (s *situation) holdOnLanding(i int, p *ledger.Progress) hold {
	if q := s.openQuestion(p); q != nil {
		return questionHold(q)
	}
	if seen := s.reviewOf(p); p.Offered() && s.board.Task(i).OpenPR && seen.checked == "" {
		return hold{kind: waiting, reason: cmp.Or(seen.awaits, p.Reason, p.PullRequest.Awaited())}
	}
	return s.obstacle(i)
}

// command words a command on a task so that it can be pasted into a shell.
func command(name, task string) string {
	if task != "" && task[0] == '-' {
		name += " --"
	}
	return "bloom " + name + " " + shellquote.Quote(task)
}

func clock(t time.Time) string { return t.Local().Format(time.TimeOnly) }
