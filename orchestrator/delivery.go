package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/landing"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
)

// maxRounds bounds how often one landing starts over because the target moved or its lock was broken.
const maxRounds = 20

// delivery is one batch's way to its target.
type delivery struct {
	*runner
	route
	site landing.Site
	// parcels are those that have yet to be settled, one way or another.
	parcels []*parcel
	lock    *gitstate.Lock
	gate    gate

	// The rest is for the loop.
	deferred []*parcel
	arrived  []*arrival
	moved    gitstate.Move
	stuck    map[string]parking
	failure  error
}

// arrival is a parcel with its place on the target.
type arrival struct {
	*parcel
	landed ledger.Landed
	// annotate is the commit that gets the task's note, if there is one.
	annotate git.Hash
}

// obstruction is an error that will pass when somebody moves out of the way.
type obstruction struct{ parking }

func (o *obstruction) Error() string { return o.reason }

func (r *runner) newDelivery(batch []*parcel) *delivery {
	first := batch[0]
	return &delivery{runner: r, route: first.route, site: first.site(r.project), parcels: slices.Clone(batch), stuck: map[string]parking{}}
}

func (d *delivery) run(ctx context.Context) {
	var err error
	for range maxRounds {
		err = d.round(ctx)
		if ctx.Err() != nil || !errors.Is(err, gitstate.ErrBranchMoved) && !errors.Is(err, gitstate.ErrLockLost) && !errors.Is(err, ledger.ErrSuperseded) {
			break
		}
		if errors.Is(err, gitstate.ErrLockLost) {
			d.lock = nil
		}
	}
	if err != nil && ctx.Err() != nil {
		err = &obstruction{parking{reason: "its runner stopped before it could land"}}
	}
	ctx, cancel := lastWords(ctx)
	defer cancel()
	d.gate.close(ctx, d)
	if err == nil {
		err = d.unlock(ctx)
	} else if !errors.Is(err, gitstate.ErrUnreachable) {
		err = d.giveUp(ctx, err)
	}
	// In doubt the claims are simply dropped. The loop then lapses them, which finds out what happened.
	d.failure = err
}

// round merges, verifies and lands what it can, and settles the rest.
func (d *delivery) round(ctx context.Context) error {
	if err := d.review(ctx); err != nil || len(d.parcels) == 0 {
		return err
	}
	if d.pullRequest {
		return d.propose(ctx, d.parcels[0])
	}
	for _, p := range slices.Clone(d.parcels) {
		if p.progress.PullRequest != nil { // It was out for review, where people may have changed it.
			if err := d.takeInPushes(ctx, p); err != nil {
				return err
			}
		}
	}
	if err := d.takeLock(ctx); err != nil {
		return err
	}
	from, err := d.repo.Store.Branch(d.target)
	if err != nil {
		return err
	}
	tip, err := d.foundation()
	if err == nil {
		err = d.followTarget(ctx, tip)
	}
	if err != nil {
		return err
	}
	s, err := d.siftUnderLock(ctx, tip)
	if err != nil {
		return err
	}
	if err := d.reviewAgain(ctx); err != nil {
		return err
	}
	if from == "" && d.foundationLost(ctx, tip) { // Creating the target would not notice that.
		return gitstate.ErrBranchMoved
	}
	ctx, cancel := lastWords(ctx)
	defer cancel()
	if len(s.accepted) > 0 {
		if err := d.land(ctx, from, s); err != nil {
			return err
		}
	}
	return d.sendBack(ctx, s)
}

// siftUnderLock keeps the lock for as long as verifying takes, and stops verifying if the lock is lost.
func (d *delivery) siftUnderLock(ctx context.Context, tip git.Hash) (sifted, error) {
	locked, stop := d.keepLock(ctx)
	defer stop()
	s, err := d.sift(locked, tip, d.parcels)
	if cause := context.Cause(locked); err != nil && errors.Is(cause, gitstate.ErrLockLost) {
		return s, cause
	}
	return s, err
}

// foundation is the commit to merge onto: the target's tip, or for a target that is missing, the base.
func (d *delivery) foundation() (git.Hash, error) {
	if tip, err := d.repo.Tip(d.target); tip != "" || err != nil {
		return tip, err
	}
	return d.base()
}

// foundationLost reports whether the branch that gave tip has lost it since. One that has been deleted has not.
func (d *delivery) foundationLost(ctx context.Context, tip git.Hash) bool {
	now, _ := d.foundation()
	kept, _ := d.repo.Contains(ctx, now, tip)
	return now != "" && !kept
}

func (d *delivery) settle(p *parcel) {
	d.parcels = slices.DeleteFunc(d.parcels, func(other *parcel) bool { return other == p })
}

// land moves the target from one commit to what was accepted, and finishes those tasks.
func (d *delivery) land(ctx context.Context, from git.Hash, s sifted) error {
	load := landing.Delivery{Change: gitstate.Change{Unlock: d.lock, DropWork: map[string]git.Hash{}}}
	if err := d.planMove(ctx, &load, from, s.tip); err != nil {
		return err
	}
	for _, a := range s.accepted {
		a.landed.Local = !d.repo.Store.Shared()
		a.landed.Unpushed = a.landed.Local && a.board.Git.PushToRemote
		load.Finishes = append(load.Finishes, &ledger.Finish{Holder: a.holder, Commit: a.progress.Commit, Landed: a.landed})
		if a.annotate != "" {
			load.Ops = append(load.Ops, &gitstate.AddNote{Commit: a.annotate, Text: landingNote(a.holder.Key, a.task, a.progress)})
		}
		if err := d.planTidying(ctx, &load, a.parcel); err != nil {
			return err
		}
	}
	if d.repo.Store.Shared() {
		d.emit(Event{Type: GitPushing, Target: d.target, Commit: string(s.tip)})
	}
	if err := d.site.Land(ctx, load, d.lease); err != nil {
		return err
	}
	d.lock, d.moved = nil, gitstate.Move{From: from, To: s.tip}
	if d.repo.Store.Shared() {
		d.emit(Event{Type: GitPushed, Target: d.target, Commit: string(s.tip)})
		d.followLocally(ctx, s.tip)
	}
	for _, a := range s.accepted {
		d.settle(a.parcel)
		d.arrived = append(d.arrived, a)
		d.emit(Event{Type: GitMerged, Task: a.task.ID, Branch: a.branch, Target: d.target, Commit: string(a.landed.Commit)})
		d.tidy(ctx, a)
	}
	return nil
}

// planMove says how the target gets to its new tip. One that is checked out here can move only with its files.
func (d *delivery) planMove(ctx context.Context, load *landing.Delivery, from, to git.Hash) error {
	checkout := d.repo.CheckoutOf(d.target)
	if checkout == nil || from == to || d.repo.Store.Shared() {
		load.Moves = []gitstate.Move{{Branch: d.target, From: from, To: to}}
		return nil
	}
	if d.repo.Owns(checkout.Path) {
		return &obstruction{parking{reason: d.target + " is the branch of an unfinished task, in " + checkout.Path, behindAgent: true}}
	}
	load.Move = func() error {
		users, err := git.Open(checkout.Path)
		if err == nil && users.CurrentBranch() != d.target {
			err = errors.New("it is being rebased")
		}
		if now, _ := d.repo.Store.Branch(d.target); now != from { // A fast-forward would undo a reset.
			return gitstate.ErrBranchMoved
		}
		if err == nil {
			err = users.FastForward(ctx, to)
		}
		if now, _ := d.repo.Store.Branch(d.target); err != nil && now != from {
			return gitstate.ErrBranchMoved
		} else if err != nil {
			return &obstruction{parking{reason: fmt.Sprintf("%s is checked out in %s and cannot be fast-forwarded there (%s)", d.target, checkout.Path, words.Line(err.Error(), 300))}}
		}
		return nil
	}
	return nil
}

// finished runs in the loop.
func (d *delivery) finished() {
	if d.moved.To != "" {
		d.hands.skipOwn(destination{d.repo, d.target}, d.moved.From, d.moved.To)
	}
	for _, a := range d.arrived {
		delete(d.parked, a.task.ID)
		d.completed(a.task, a.progress, &a.landed)
	}
	for task, stuck := range d.stuck {
		d.park(task, stuck)
	}
	if err := d.excuse(d.failure); err != nil {
		d.fail("", err)
	}
}

// completed tells of a task that has just become done.
func (r *runner) completed(t *plan.Task, p *ledger.Progress, landed *ledger.Landed) {
	r.landed = append(r.landed, t.ID)
	r.emit(Event{
		Type: TaskCompleted, Task: t.ID, Title: t.Title, Agent: p.LastAttempt().Agent, Branch: p.Branch,
		Target: landed.Target, Commit: string(landed.Commit), Message: landed.String(), Usage: Usage(p.Usage()),
	})
}
