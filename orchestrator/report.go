package orchestrator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/proc"
	"github.com/bloom/action/internal/text/words"
)

// Usage is what agents have cost. Seconds adds up the time of agents that ran side by side.
type Usage struct {
	USD     float64 `json:"usd"`
	Tokens  int64   `json:"tokens"`
	Seconds float64 `json:"seconds"`
}

// Report is where a plan stands when a runner leaves it. With [Options.Tasks], it covers only those.
type Report struct {
	Plan  string `json:"plan"`
	Total int    `json:"total"`
	Done  int    `json:"done"`
	// Landed has the tasks that this runner saw to their end.
	Landed []TaskReport `json:"landed"`
	// Failed has those that are blocked, or that cannot be worked here.
	Failed []TaskReport `json:"failed"`
	// Waiting has those that wait for a person, a review, a budget or another runner.
	Waiting []TaskReport `json:"waiting"`
	// Ready has the ids of those that an agent could start now.
	Ready []string `json:"ready"`
	// Behind counts those that only wait for other tasks.
	Behind int `json:"behind"`
	// Usage is the whole plan's so far, and Seconds how long this runner took.
	Usage       Usage   `json:"usage"`
	Seconds     float64 `json:"seconds"`
	Interrupted bool    `json:"interrupted,omitempty"`
}

// TaskReport is one line of a [Report].
type TaskReport struct {
	ID    string `json:"id"`
	Title string `json:"title,omitempty"`
	// Detail says where it landed, why it failed, or what it waits for.
	Detail string `json:"detail"`
	// Next is a command to type about it.
	Next string `json:"next,omitempty"`
	// Repo and Target are where it landed.
	Repo   string `json:"repo,omitempty"`
	Target string `json:"target,omitempty"`
	Usage  Usage  `json:"usage,omitzero"`
}

// ExitCode is that of `bloom run`: 0 all done, 1 a task failed for good, 130 interrupted, else 3.
func (r *Report) ExitCode() int {
	switch {
	case r.Done == r.Total && len(r.Failed) == 0:
		return 0
	case r.Interrupted:
		return 130
	case len(r.Failed) > 0:
		return 1
	}
	return 3
}

// Summary is the report in one line.
func (r *Report) Summary() string {
	parts := []string{fmt.Sprintf("%d of %s done", r.Done, words.Count(r.Total, "task", "tasks"))}
	for _, count := range []struct {
		n    int
		what string
	}{{len(r.Failed), "failed"}, {len(r.Waiting), "waiting"}, {len(r.Ready), "ready"}, {r.Behind, "behind those"}} {
		if count.n > 0 {
			parts = append(parts, fmt.Sprint(count.n, " ", count.what))
		}
	}
	return strings.Join(parts, ", ")
}

// conclude tidies up after the loop, and reports. failure is what ended the loop early, if anything did.
func (r *runner) conclude(ctx context.Context, failure error) (*Report, error) {
	interrupted := ctx.Err() != nil
	ctx, cancel := lastWords(ctx)
	defer cancel()
	r.releaseQueued(ctx)
	r.spares.clear(ctx)
	failure = cmp.Or(failure, r.signOff(ctx))
	if r.options.Job != "" {
		failure = cmp.Or(failure, r.salvage(ctx))
	}
	defer r.background.Wait()
	s, err := r.observe(ctx)
	if err != nil {
		return nil, cmp.Or(failure, err)
	}
	report, err := r.report(s)
	report.Interrupted = interrupted
	r.announce(ctx, s)
	if finished := report.Done == report.Total && len(r.landed) > 0; !interrupted && !r.options.Watch && (finished || r.options.Jobs > 0 && r.worked) {
		r.notify(ctx, notice{kind: "finished", occasion: r.self.ID, message: r.plan + ": " + report.Summary()})
	}
	return report, cmp.Or(failure, err)
}

func (r *runner) report(s *situation) (*Report, error) {
	report := &Report{
		Plan: s.board.Adoption.ID, Usage: Usage(s.spending.Usage), Seconds: time.Since(r.began).Seconds(),
		Landed: []TaskReport{}, Failed: []TaskReport{}, Waiting: []TaskReport{}, Ready: []string{},
	}
	for i := range s.board.Len() {
		if s.wanted != nil && !s.wanted[s.board.TaskID(i)] {
			continue
		}
		report.Total++
		if s.board.Status(i) == plan.Done {
			if report.Done++; !s.board.Unpushed(i) {
				continue
			}
		} else if s.board.Status(i).Runnable() && !s.board.Unblocked(i) && s.wanted == nil {
			report.Behind++
			continue
		}
		p, err := s.board.Progress(i)
		if err != nil {
			return report, err
		}
		h, err := r.standing(s, i, p)
		line := TaskReport{ID: p.ID, Title: s.board.Task(i).Title, Detail: h.reason, Next: h.next, Usage: Usage(p.Usage())}
		switch {
		case err != nil:
			return report, err
		case h.kind == broken:
			report.Failed = append(report.Failed, line)
		case h.kind == waiting:
			report.Waiting = append(report.Waiting, line)
		default:
			report.Ready = append(report.Ready, p.ID)
		}
	}
	return report, r.addLanded(report, s.board)
}

func (r *runner) addLanded(report *Report, board *ledger.Board) error {
	for _, id := range r.landed {
		i, found := board.Find(id)
		if !found || board.Status(i) != plan.Done {
			continue
		}
		p, err := board.Progress(i)
		if err != nil {
			return err
		}
		if t := board.Task(i); p.Landed != nil {
			report.Landed = append(report.Landed, TaskReport{ID: id, Title: t.Title, Detail: p.Landed.String(), Repo: t.Repo, Target: p.Landed.Target, Usage: Usage(p.Usage())})
		}
	}
	return nil
}

// standing says why an unfinished task is where it is. With no hold, an agent could start it.
func (r *runner) standing(s *situation, i int, p *ledger.Progress) (hold, error) {
	switch {
	case p.Status == plan.Done:
		return hold{kind: broken, reason: cmp.Or(r.parked[p.ID].reason, "landed, but not pushed"), next: "bloom advance"}, nil
	case p.Status == plan.Blocked:
		h := hold{kind: broken, reason: cmp.Or(p.Reason, "it is blocked"), next: command("reset", p.ID)}
		if q := s.openQuestion(p); q != nil {
			return questionHold(q), nil
		}
		if len(p.History) > 0 {
			h.next = command("logs", p.ID) + "; " + h.next
		}
		return h, nil
	case s.board.Adoption.Withdrawn:
		return hold{kind: waiting, reason: s.board.Adoption.File + " has been removed", next: "bloom apply"}, nil
	case p.Claim != nil:
		return claimHold(p.Claim.Runner, s.self), nil
	case p.Status == plan.InProgress:
		return hold{kind: waiting, reason: "a person has taken it", next: command("done", p.ID) + ", or " + command("reset", p.ID)}, nil
	case p.Status == plan.PendingMerge:
		return cmp.Or(s.holdOnLanding(i, p), hold{kind: waiting, reason: "its work is sealed and kept, and has yet to land", next: "bloom advance"}), nil
	}
	var needs []string
	for _, need := range slices.Collect(s.board.Unmet(i)) {
		needs = append(needs, s.board.TaskID(need))
	}
	if len(needs) > 0 {
		return hold{kind: waiting, reason: "it depends on " + words.Some(needs), next: "bloom run"}, nil
	}
	return s.holdOnStart(i, p)
}

func claimHold(holder gitstate.Runner, self string) hold {
	if holder.ID == self {
		return hold{kind: waiting, reason: "its work is sealed and kept, and lands on the next run", next: "bloom run"}
	}
	return hold{kind: waiting, reason: "a runner on " + proc.ID{Host: holder.Host}.Hostname() + " has it"}
}
