package orchestrator

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project/adoption"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
)

const (
	// A remote cannot call back, so it is asked: soon after a change, and less often the longer nothing happens.
	quickPoll, slowPoll = 250 * time.Millisecond, 5 * time.Second
	// maxPatience is how long a runner with nothing else to do waits for a remote that has gone away.
	maxPatience = 30 * time.Second
)

// link is what the runner knows of its remote.
type link struct {
	fetched, next time.Time
	interval      time.Duration
	// failure is why the remote cannot be reached, and lost since when.
	failure error
	lost    time.Time
	// source is the version of the plan whose repositories and branches are being fetched.
	source gitstate.Hash
	repos  []*repos.Repo
}

func (l *link) down() bool { return l.failure != nil }

// excuse turns an error that may pass into a wait for the remote.
func (r *runner) excuse(err error) error {
	if !errors.Is(err, gitstate.ErrUnreachable) {
		return err
	}
	l := &r.link
	if l.lost.IsZero() {
		l.lost = time.Now()
		r.emit(Event{Type: Log, Kind: Warning, Message: err.Error()})
	}
	if !l.down() {
		l.next = time.Now().Add(min(slowPoll, max(quickPoll, time.Since(l.lost)/4)))
	}
	l.failure = err
	return nil
}

func (r *runner) patient() bool {
	return r.options.Watch || r.options.Jobs > 0 && time.Since(r.link.lost) < min(r.lease, maxPatience)
}

// stopIfForsaken stops the agents once others may have taken their tasks, so that nothing is paid for twice.
func (r *runner) stopIfForsaken() {
	if time.Since(r.link.lost) > r.lease {
		for _, a := range r.attempts {
			a.halt("the remote could not be reached for a whole lease")
		}
	}
}

// pull takes in what the remote has, when that is due.
func (r *runner) pull(ctx context.Context) error {
	l, p := &r.link, r.project
	if time.Now().Before(l.next) {
		return nil
	}
	first, wasDown := l.interval == 0, l.down()
	before, err := p.Store().Read(gitstate.State)
	if err != nil {
		return err
	}
	l.failure = nil
	if wasDown {
		// A fetch alone would not tell that pushing works again.
		err = p.Store().Sync(ctx)
	} else if !first {
		err = p.Store().Fetch(ctx)
	}
	if err == nil && r.followsBranch() {
		err = adoption.Follow(ctx, p)
	}
	if err == nil {
		err = r.fetchBranches(ctx)
	}
	if err != nil {
		return err
	}
	if after, err := p.Store().Read(gitstate.State); err != nil || after.Commit() != before.Commit() {
		if l.interval = 0; r.working() { // Its own pushes keep a busy runner nearly up to date.
			l.interval = glance
		}
	}
	if !wasDown {
		l.lost = time.Time{} // Only now has it worked twice running.
	}
	l.interval = min(max(2*l.interval, quickPoll), slowPoll, max(r.lease/4, quickPoll))
	l.fetched, l.next = time.Now(), time.Now().Add(l.interval)
	return nil
}

// fetchBranches fetches the other repositories, and any branch that the plan has newly come to name.
func (r *runner) fetchBranches(ctx context.Context) error {
	board, err := r.project.Board(ctx)
	if err != nil {
		return err
	}
	news := map[*repos.Repo]bool{}
	if r.link.source != board.Adoption.Source {
		r.link.repos = nil
		for _, name := range board.Repos() {
			if repo, err := r.project.Repo(ctx, name); err == nil { // Its tasks say why not.
				repo.DefaultBranch(ctx)
				news[repo] = repo.Store.Track(append(board.Branches(name), plan.Branch(board.Adoption.ID), taskBranches(board.Adoption.ID))...) || news[repo]
				if !slices.Contains(r.link.repos, repo) {
					r.link.repos = append(r.link.repos, repo)
				}
			}
		}
	}
	for _, repo := range r.link.repos {
		if r.link.source != board.Adoption.Source && repo.Remote != "" {
			if err := repo.Deepen(ctx); err != nil {
				return err
			}
		}
		if repo != r.project.Home || news[repo] {
			if err := repo.Store.Fetch(ctx); err != nil {
				return err
			}
		}
	}
	r.link.source = board.Adoption.Source
	return nil
}

// push sends what others are waiting for. The rest rides with the next claim, landing or heartbeat.
func (r *runner) push(ctx context.Context, _ *situation, _ *agenda) (bool, error) {
	queued, err := r.project.Store().Queued()
	if err != nil || !slices.ContainsFunc(queued, func(entry gitstate.Entry) bool { return !ledger.CanWait(entry.Kind) }) {
		return false, err
	}
	return true, r.project.Store().Sync(ctx)
}

// keepAlive beats while the runner holds tasks, until the function that it returns is called.
func (r *runner) keepAlive(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for tick := time.Tick(r.heartbeat()); ctx.Err() == nil; {
			select {
			case <-ctx.Done():
			case <-tick:
				if r.holding.Load() > 0 {
					// The loop finds out for itself if the remote has gone.
					_ = r.project.Store().Beat(ctx, r.self, r.heartbeat()/2)
				}
			}
		}
	}()
	return func() {
		cancel()
		<-stopped
	}
}

func (r *runner) heartbeat() time.Duration { return r.lease / 4 }

// signOff sends what is still queued, and removes this runner's heartbeat.
func (r *runner) signOff(ctx context.Context) error {
	store := r.project.Store()
	beats, err := store.Heartbeats()
	if err != nil {
		return err
	}
	beats = slices.DeleteFunc(beats, func(beat gitstate.Heartbeat) bool { return beat.Runner.ID != r.self.ID })
	if err := store.Retire(ctx, beats...); err != nil {
		return err
	}
	if queued, err := store.Queued(); err != nil || len(queued) == 0 {
		return err
	}
	return store.Sync(ctx)
}
