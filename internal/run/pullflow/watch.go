package pullflow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/steer/issues"
	"github.com/bloom/action/internal/work/machine"
	"github.com/bloom/action/prs"
)

// Watcher polls the forges for one runner. It implements [loop.Forge], and is not safe for concurrent use.
type Watcher struct {
	Flow *Flow
	// Interval is the usual time between two polls.
	Interval time.Duration

	// source is the version of the plan whose tasks with open_pr are in byPull.
	source gitstate.Hash
	byPull []int
	// threads are the plan's, as of a commit of the questions.
	threads   []*ledger.Thread
	threadsAt gitstate.Hash
	next      *poll
	// ended replies to commands on the pull requests that are merged, or closed and no longer followed.
	ended issues.Reader
	// trouble is what last went wrong, which is said only once.
	trouble string
}

// poll is one round of questions to the forges.
type poll struct {
	flow     *Flow
	env      machine.Env
	board    *ledger.Board
	interval time.Duration
	threads  []*ledger.Thread

	// These are what it asks about: tasks with pull requests, questions to post, the plan's issue, and CI runs that hold tasks.
	pulls    []int
	unposted []*ledger.Question
	issue    *ledger.Thread
	runs     []string
	// ended is set if the plan has or has had a pull request.
	ended *issues.Reader
	// planPull is the pull request for the plan as a whole.
	planPull *ledger.Thread

	// putOff are the tasks with a question that has no place yet.
	putOff []string
	news   schedule.ForgeNews
}

// Prepare gathers what there is to ask about, and sums it up in a text that changes when that does. It is empty if there is nothing.
func (w *Watcher) Prepare(s *schedule.Snapshot) (string, error) {
	if err := w.refresh(s.Board); err != nil || s.Board.Adoption.Withdrawn {
		return "", err
	}
	next := &poll{flow: w.Flow, env: w.Flow.Env, board: s.Board, interval: w.Interval, threads: w.threads}
	var topics strings.Builder
	for _, i := range w.byPull {
		if s.Board.Status(i) == plan.Done && next.ended == nil && !w.Flow.Env.InCI() { // In CI, one job reads all comments.
			next.ended = &w.ended
			fmt.Fprintln(&topics, "merged")
		}
		if s.Board.Status(i) == plan.Done || !s.Board.Recorded(i) || !s.Wants(i) {
			continue
		}
		p, err := s.Board.Progress(i)
		if err != nil {
			return "", err
		}
		if p.PullRequest != nil && !p.PullRequest.Empty() {
			next.pulls = append(next.pulls, i)
			fmt.Fprintln(&topics, p.ID, p.PullRequest.Number, p.PullRequest.Head, p.PullRequest.Queued, p.Status == plan.Blocked, len(s.Messages))
		}
	}
	for _, q := range s.Questions {
		i, found := s.Board.Find(q.Task)
		posted := slices.ContainsFunc(w.threads, func(t *ledger.Thread) bool { return t.HasPosted(q.ID) })
		if q.Status != ledger.Pending || found && !s.Wants(i) || posted {
			continue
		}
		if w.Flow.usesIssue() || s.Board.Adoption.Issue() != 0 || found && s.Board.Task(i).OpenPR {
			next.unposted = append(next.unposted, q)
			fmt.Fprintln(&topics, q.ID, found && s.Board.Claimed(i))
		}
	}
	if next.issue = w.openIssue(s.Board); next.issue != nil {
		fmt.Fprintln(&topics, next.issue.Number, next.allDone(), s.Board.Counts()[plan.Blocked])
	}
	var err error
	if next.planPull, err = w.planPull(s.Board); err != nil {
		return "", err
	}
	if next.planPull != nil {
		fmt.Fprintln(&topics, next.planPull.Number, len(next.planPull.Handled), s.Board.Finished(), s.Round.Offered[""])
	}
	if (len(next.pulls) > 0 || len(s.Round.Offered) > 0) && !w.Flow.Env.InCI() { // The plan's own may have ended, and a task's may have replaced a closed one.
		next.ended = &w.ended
		fmt.Fprintln(&topics, "ended")
	}
	next.runs, err = w.otherRuns(s)
	w.next = next
	return topics.String() + strings.Join(next.runs, " "), err
}

func (w *Watcher) refresh(board *ledger.Board) error {
	if w.source != board.Adoption.Version() {
		w.source, w.byPull = board.Adoption.Version(), nil
		for i := range board.Len() {
			if board.Task(i).OpenPR {
				w.byPull = append(w.byPull, i)
			}
		}
	}
	records, err := w.Flow.Env.State.Read(gitstate.Questions)
	if err != nil || records.Commit() == w.threadsAt {
		return err
	}
	if w.threads, err = ledger.Threads(records, board.Adoption.ID); err == nil {
		w.threadsAt = records.Commit()
	}
	return err
}

// openIssue returns the plan's newest issue that is open, or nil.
func (w *Watcher) openIssue(board *ledger.Board) (issue *ledger.Thread) {
	if !w.Flow.usesIssue() && len(w.byPull) == 0 && board.Adoption.Issue() == 0 {
		return nil
	}
	for _, t := range w.threads {
		if t.Task == "" && !t.PlanPull && !t.Closed && (issue == nil || t.Number > issue.Number) {
			issue = t
		}
	}
	return issue
}

// otherRuns returns the other CI runs that hold tasks. One that was cancelled has had no time to give them back.
func (w *Watcher) otherRuns(s *schedule.Snapshot) (runs []string, err error) {
	for i := 0; w.Flow.Env.InCI() && i < s.Board.Len(); i++ {
		if !s.Board.Claimed(i) || !s.Wants(i) {
			continue
		}
		p, err := s.Board.Progress(i)
		if err != nil {
			return nil, err
		}
		run := p.Claim.Runner.Job
		if run != "" && run != w.Flow.Env.Self.Job && !s.Leases.Dead(p.Claim.Runner) && !slices.Contains(runs, run) {
			runs = append(runs, run)
		}
	}
	return runs, nil
}

// Poll asks about what the last [Watcher.Prepare] gathered, acts on the answers, and tells of what fails.
func (w *Watcher) Poll(ctx context.Context) schedule.ForgeNews {
	p := w.next
	p.news.Pulls = map[string]schedule.Pull{}
	failure := p.run(ctx)
	p.news.Next = p.env.Now().Add(w.Interval)
	if limit, limited := errors.AsType[*prs.RateLimitError](failure); limited {
		p.news.Next = limit.Until
	}
	switch {
	case failure == nil || ctx.Err() != nil:
		w.trouble = ""
	case failure.Error() == w.trouble:
	case len(p.pulls) == 0 || noForge(failure) || errors.Is(failure, gitstate.ErrUnreachable):
		w.trouble = failure.Error()
		p.env.Events.Warn("", w.trouble)
	default:
		w.trouble = failure.Error()
		p.env.Events.Fail("", failure)
	}
	return p.news
}

// allDone reports whether every task is done, and no proposal waits for its answer.
func (p *poll) allDone() bool {
	return p.board.Finished() && p.board.Adoption.Proposals == 0
}

// run takes every step. One that fails does not keep the rest waiting, unless they would fail alike.
func (p *poll) run(ctx context.Context) (failure error) {
	steps := []func(context.Context) error{p.checkIssue, p.checkPlanPull, p.checkRuns}
	for _, i := range p.pulls {
		steps = append(steps, func(ctx context.Context) error { return p.checkPull(ctx, i) })
	}
	for _, q := range p.unposted {
		steps = append(steps, func(ctx context.Context) error { return p.post(ctx, q) })
	}
	for _, step := range append(steps, p.checkEnded) {
		err := step(ctx)
		if stopsPoll(err) || ctx.Err() != nil {
			return err
		}
		if failure == nil && !gitstate.IsRefusal(err) { // A refusal means that another runner was quicker.
			failure = err
		}
	}
	return failure
}

func (p *poll) checkRuns(ctx context.Context) error {
	for _, run := range p.runs {
		forge, err := p.flow.forge(ctx, p.env.Project.Home)
		if err != nil {
			return err
		}
		ended, err := forge.RunEnded(ctx, run)
		if err != nil {
			return err
		}
		if ended {
			p.news.EndedRuns = append(p.news.EndedRuns, run)
		}
	}
	return nil
}

// checkEnded replies to commands on pull requests that have ended. That is a courtesy, so a run that lacks a token or a permission for it says nothing.
func (p *poll) checkEnded(ctx context.Context) error {
	if p.ended == nil {
		return nil
	}
	forge, err := p.flow.forge(ctx, p.env.Project.Home)
	if err == nil {
		p.ended.Project, p.ended.Forge, p.ended.OnlyEnded = p.env.Project, forge, true
		p.ended.Say = func(message string) { p.env.Events.Info("", message) }
		err = p.ended.Read(ctx)
	}
	if noForge(err) || errors.Is(err, prs.ErrDenied) {
		return nil
	}
	return err
}
