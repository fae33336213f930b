package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/prs"
)

// forgeWatch is what the runner knows of pull requests and comments. A forge is
// asked in the background: when there is something new to ask about, and else ten times a lease.
type forgeWatch struct {
	// source is the version of the plan whose tasks with open_pr are in proposers.
	source    gitstate.Hash
	proposers []int
	// threads are the plan's as of a commit of the questions.
	threads   []*ledger.Thread
	threadsAt gitstate.Hash

	looking, looked bool
	// about sums up the subjects of the last look, and next is when to look at them again.
	about string
	next  time.Time
	// trouble is what last went wrong, which is said only once.
	trouble string

	reviews map[string]review
	// ended has the CI runs that are over.
	ended map[string]bool

	clients sync.Map // *repos.Repo → prs.Forge
}

// inform adds to a situation what the forge has said.
func (w *forgeWatch) inform(s *situation) {
	dead := s.leases.Dead
	s.reviews, s.leases.Dead = w.reviews, func(r gitstate.Runner) bool { return w.ended[r.Job] || dead(r) }
}

// wake is when the next look is due, if there is to be one.
func (w *forgeWatch) wake() time.Time {
	if w.looking || w.about == "" {
		return time.Time{}
	}
	return w.next
}

// forgeOf returns the forge that hosts a repository's pull requests.
func (r *runner) forgeOf(ctx context.Context, repo *repos.Repo) (prs.Forge, error) {
	if known, ok := r.forge.clients.Load(repo); ok {
		return known.(prs.Forge), nil
	}
	forge, err := r.project.Forge(ctx, repo)
	if err == nil {
		r.forge.clients.Store(repo, forge)
	}
	return forge, err
}

// noForge reports whether err says that there is no forge to ask, as opposed to one that has failed.
func noForge(err error) bool {
	_, unknown := errors.AsType[*prs.UnknownHostError](err)
	return unknown || errors.Is(err, prs.ErrNoToken)
}

func (r *runner) forgePoll() time.Duration { return max(r.lease/10, quickPoll) }

// look is one visit to the forges.
type look struct {
	*runner
	board *ledger.Board
	// The subjects: tasks with pull requests, questions to post, the plan's issue, and CI runs that hold tasks.
	pulls    []int
	unposted []*ledger.Question
	issue    *ledger.Thread
	runs     []string

	threads []*ledger.Thread
	// putOff are the tasks with a question that has no place yet.
	putOff []string

	// The rest is for the loop.
	reviews map[string]review
	over    []string
	merged  []func()
}

// watchForge starts a look, if one is due.
func (r *runner) watchForge(ctx context.Context, s *situation, a *agenda) (bool, error) {
	w := &r.forge
	if !w.looking {
		l, about, err := r.newLook(s)
		if err != nil {
			return false, err
		}
		if due := about != w.about || !s.now.Before(w.next); about != "" && due {
			w.looking = true
			r.spawn(func() func() {
				err := l.run(ctx)
				return func() { l.finished(ctx, err) }
			})
		}
		w.about, w.looked = about, w.looked || about == ""
	}
	if !w.looked { // A pull request may have ended since any runner last looked.
		a.start = slices.DeleteFunc(a.start, func(next start) bool {
			p, err := s.board.Progress(next.task)
			return err == nil && p.PullRequest != nil
		})
	}
	return false, nil
}

// newLook gathers what there is to ask a forge about, and sums it up. That is "" for nothing.
func (r *runner) newLook(s *situation) (*look, string, error) {
	w := &r.forge
	if err := w.refresh(r, s.board); err != nil || s.board.Adoption.Withdrawn {
		return nil, "", err
	}
	l := &look{runner: r, board: s.board, threads: w.threads, reviews: map[string]review{}}
	var about strings.Builder
	for _, i := range w.proposers {
		if s.board.Status(i) == plan.Done || !s.board.Recorded(i) || !s.wants(i) {
			continue
		}
		p, err := s.board.Progress(i)
		if err != nil {
			return nil, "", err
		}
		if p.PullRequest != nil {
			l.pulls = append(l.pulls, i)
			fmt.Fprintln(&about, p.ID, p.PullRequest.Head, p.Status == plan.Blocked, len(r.messages))
		}
	}
	for _, q := range s.questions {
		i, found := s.board.Find(q.Task)
		if q.Status != ledger.Pending || found && !s.wants(i) || slices.ContainsFunc(w.threads, func(t *ledger.Thread) bool { return t.HasPosted(q.ID) }) {
			continue
		}
		if r.usesIssue() || found && s.board.Task(i).OpenPR {
			l.unposted = append(l.unposted, q)
			fmt.Fprintln(&about, q.ID, found && s.board.Claimed(i))
		}
	}
	for _, t := range w.threads {
		if t.Task == "" && !t.Closed && (r.usesIssue() || len(w.proposers) > 0) && (l.issue == nil || t.Number > l.issue.Number) {
			l.issue = t
		}
	}
	if l.issue != nil {
		fmt.Fprintln(&about, l.issue.Number, l.allDone())
	}
	l.gatherRuns(s)
	return l, about.String() + strings.Join(l.runs, " "), nil
}

func (w *forgeWatch) refresh(r *runner, board *ledger.Board) error {
	if w.source != board.Adoption.Source {
		w.source, w.proposers = board.Adoption.Source, nil
		for i := range board.Len() {
			if board.Task(i).OpenPR {
				w.proposers = append(w.proposers, i)
			}
		}
	}
	if w.threadsAt == r.seen[gitstate.Questions] {
		return nil
	}
	records, err := r.project.Store().Read(gitstate.Questions)
	if err == nil {
		w.threads, err = ledger.Threads(records, board.Adoption.ID)
		w.threadsAt = records.Commit()
	}
	return err
}

// usesIssue reports whether this runner takes to an issue the questions that have no pull request.
func (r *runner) usesIssue() bool { return r.options.Job != "" || r.project.Config.Forge.Issue }

func (l *look) allDone() bool { return l.board.Counts()[plan.Done] == l.board.Len() }

// gatherRuns finds the other CI runs that hold tasks. One that was cancelled has had no time to give them back.
func (l *look) gatherRuns(s *situation) {
	for i := 0; l.options.Job != "" && i < s.board.Len(); i++ {
		if !s.board.Claimed(i) || !s.wants(i) {
			continue
		}
		p, err := s.board.Progress(i)
		if err != nil {
			continue
		}
		if run := p.Claim.Runner.Job; run != "" && run != l.options.Job && !l.forge.ended[run] && !slices.Contains(l.runs, run) {
			l.runs = append(l.runs, run)
		}
	}
}

// run visits every subject. One that fails does not keep the rest waiting, unless they would fail alike.
func (l *look) run(ctx context.Context) (failure error) {
	visits := []func(context.Context) error{l.visitIssue, l.visitRuns}
	for _, i := range l.pulls {
		visits = append(visits, func(ctx context.Context) error { return l.visitPull(ctx, i) })
	}
	for _, q := range l.unposted {
		visits = append(visits, func(ctx context.Context) error { return l.post(ctx, q) })
	}
	for _, visit := range visits {
		err := visit(ctx)
		if _, limited := errors.AsType[*prs.RateLimitError](err); limited || errors.Is(err, prs.ErrUnreachable) || ctx.Err() != nil {
			return err
		}
		if failure == nil && !gitstate.IsRefusal(err) { // A refusal means that another runner was quicker.
			failure = err
		}
	}
	return failure
}

func (l *look) visitRuns(ctx context.Context) error {
	for _, run := range l.runs {
		forge, err := l.forgeOf(ctx, l.project.Home)
		if err != nil {
			return err
		}
		ended, err := forge.RunEnded(ctx, run)
		if err != nil {
			return err
		}
		if ended {
			l.over = append(l.over, run)
		}
	}
	return nil
}

// finished runs in the loop.
func (l *look) finished(ctx context.Context, failure error) {
	w := &l.forge
	w.looking, w.looked, w.next, w.reviews = false, true, time.Now().Add(l.forgePoll()), l.reviews
	// A run that has ended can be run again, so that is known only until the next look.
	w.ended = map[string]bool{}
	for _, run := range l.over {
		w.ended[run] = true
	}
	for _, tell := range l.merged {
		tell()
	}
	if limit, limited := errors.AsType[*prs.RateLimitError](failure); limited {
		w.next = limit.Until
	}
	switch {
	case failure == nil || ctx.Err() != nil:
		w.trouble = ""
	case failure.Error() == w.trouble:
	case len(l.pulls) == 0 || noForge(failure) || errors.Is(failure, gitstate.ErrUnreachable):
		w.trouble = failure.Error()
		l.emit(Event{Type: Log, Kind: Warning, Message: w.trouble})
	default:
		w.trouble = failure.Error()
		l.fail("", failure)
	}
}

func (r *runner) commit(ctx context.Context, ops ...gitstate.Op) error {
	return r.project.Store().Commit(ctx, gitstate.Change{Ops: ops})
}
