package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work/job"
)

// RemoteTip returns where a branch is on the remote that has the pull requests, as last fetched.
func (t *Task) RemoteTip(branch string) (git.Hash, error) {
	if t.Repo.Store.Shared() {
		return t.Repo.Store.Branch(branch)
	}
	return t.Repo.Ref(t.Repo.TrackingRef(branch))
}

// FetchTip is [Task.RemoteTip] after asking the remote.
func (t *Task) FetchTip(ctx context.Context, branch string) (git.Hash, error) {
	var err error
	if t.Repo.Store.Shared() {
		t.Repo.Store.Track(branch)
		err = t.Repo.Store.Fetch(ctx)
	} else { // Unlike a name, a pattern is no error when it matches nothing.
		err = t.Repo.Fetch(ctx, t.Repo.Origin(), "+"+git.Heads+branch+"*:"+t.Repo.TrackingRef(branch)+"*")
	}
	if err != nil {
		return "", err
	}
	return t.RemoteTip(branch)
}

// Retarget makes the work go to the branch that a person has given its pull request as the base.
func (t *Task) Retarget(ctx context.Context, base string) error {
	if base == t.Target {
		return nil
	}
	t.Target = base
	tip, err := t.RemoteTip(base)
	if t.Repo.Store.Track(base) || tip == "" && err == nil {
		_, err = t.FetchTip(ctx, base)
	}
	return err
}

// CheckRemoteTarget is the last check for a plan that is not shared. Its work starts from this clone's
// copy of the target, which may still have commits that people have taken off the remote's.
func (t *Task) CheckRemoteTarget(ctx context.Context, tip git.Hash) error {
	if t.Repo.Store.Shared() {
		return nil
	}
	name := t.Repo.Origin() + "/" + t.Target
	target, err := t.RemoteTip(t.Target)
	if target == "" || err != nil {
		return err
	}
	if err := Observe(ctx, t.Repo, name, target); err != nil {
		return err
	}
	lost, err := t.Repo.Refs(removedRefs(name))
	if len(lost) == 0 {
		return err
	}
	u := &Upstream{Git: t.Repo, Branch: t.Target + " in this clone", Onto: Piece{Work: Work{Tip: target}}}
	if u.Removed, err = t.Repo.Beyond(ctx, slices.Collect(maps.Values(lost)), []git.Hash{target}); err != nil {
		return err
	}
	return u.LastCheck(ctx, tip)
}

// FetchPullHead fetches the commits of a pull request, whose branch may have been deleted. A number of 0 fetches nothing.
func FetchPullHead(ctx context.Context, repo *repos.Repo, number int) error {
	if number == 0 {
		return nil
	}
	head := fmt.Sprintf("refs/pull/%d/head", number)
	return repo.Fetch(ctx, repo.Origin(), "+"+head+"*:"+PrivateRefs+strings.TrimPrefix(head, "refs/")+"*")
}

// FollowPull returns the work with whatever people have done to the branch of its pull request, as last
// fetched. Its Base is yet to be moved up by [Upstream.Own].
func (t *Task) FollowPull(ctx context.Context, u *Upstream, p *ledger.Progress, w Work) (Update, error) {
	unchanged := Update{Work: w}
	if p.PullRequest == nil && !t.Def.OpenPR {
		return unchanged, nil
	}
	theirs, err := t.RemoteTip(t.Branch)
	if theirs == "" || theirs == w.Tip || p.PullRequest == nil && t.Derived { // With no pull request, that branch is left from earlier work.
		return unchanged, err
	}
	var pushed git.Hash
	if p.PullRequest != nil {
		pushed = p.PullRequest.Pushed
	}
	theyKept, theirErr := t.Repo.Contains(ctx, theirs, pushed)
	weKept, ourErr := t.Repo.Contains(ctx, w.Tip, pushed)
	if err := errors.Join(theirErr, ourErr); err != nil {
		return Update{}, err
	}
	var update Update
	switch {
	case theirs == pushed:
		return unchanged, nil
	case weKept && !theyKept:
		update, err = t.followForcePush(ctx, u, w, pushed, theirs)
	case theyKept && !weKept:
		update, err = t.replayAdditions(ctx, u, w, Work{Base: pushed, Tip: theirs})
	default:
		update, err = t.mergePushes(ctx, w, theirs)
	}
	if update.Conflict == nil {
		update.Pushed = theirs
	} else {
		update.Conflict.With = "what was pushed to " + t.Branch
	}
	return update, err
}

func (t *Task) mergePushes(ctx context.Context, w Work, theirs git.Hash) (Update, error) {
	heads, err := t.Repo.Independent(ctx, w.Tip, theirs)
	if err != nil {
		return Update{}, err
	}
	if len(heads) == 1 {
		return Update{Work: Work{Base: w.Base, Tip: heads[0]}}, nil
	}
	tip, conflicts, err := merge(ctx, t.Repo, w.Tip, theirs, "Merge what was pushed to "+t.Branch)
	if len(conflicts) > 0 {
		return Update{Work: w, Conflict: &Conflict{Theirs: theirs, Files: conflicts}}, nil
	}
	return Update{Work: Work{Base: w.Base, Tip: tip}}, err
}

// followForcePush replays what the work has gained since it was pushed onto what a person has put in its place.
func (t *Task) followForcePush(ctx context.Context, u *Upstream, w Work, pushed, theirs git.Hash) (Update, error) {
	gained, _, err := u.Own(ctx, Work{Base: pushed, Tip: w.Tip})
	if err != nil {
		return Update{}, err
	}
	update, err := u.replay(ctx, gained, theirs, "")
	if err != nil || update.Conflict != nil {
		return Update{Work: w, Conflict: update.Conflict}, err
	}
	t.Runner.Events.Info(t.Key.Task, "goes on from what was force-pushed to "+t.Branch)
	update.Base, err = t.Repo.MergeBase(ctx, w.Base, theirs)
	return update, err
}

// replayAdditions puts what people have added to the pull request on work that has been replayed since it was pushed.
func (t *Task) replayAdditions(ctx context.Context, u *Upstream, w, added Work) (Update, error) {
	added, _, err := u.Own(ctx, added)
	if err != nil {
		return Update{}, err
	}
	like, err := describe(ctx, t.Repo, added, "Bring in what was pushed to "+t.Branch)
	if err != nil {
		return Update{}, err
	}
	tip, conflict, err := Replay(ctx, t.Repo, added, w.Tip, like)
	if conflict != nil {
		return Update{}, job.Block("%s on the remote and its work here have diverged in %s; merge the two on %[1]s, push that, then run %[3]s",
			t.Branch, words.Some(conflict.Files), t.Command("reset"))
	}
	return Update{Work: Work{Base: w.Base, Tip: tip}}, err
}

// Refresh makes work fit to land or to be pushed: it follows the task's pull request, moves Base up, and replays the work if Base no longer fits.
func (t *Task) Refresh(ctx context.Context, u *Upstream, p *ledger.Progress, w Work) (Update, error) {
	followed, err := t.FollowPull(ctx, u, p, w)
	if err != nil || followed.Conflict != nil {
		return followed, err
	}
	if followed.Work != w || len(u.Removed) > 0 || p.PullRequest != nil {
		if followed.Work, _, err = u.Own(ctx, followed.Work); err != nil {
			return Update{}, err
		}
	}
	restack := t.restacks(p)
	if fits, err := u.Fits(ctx, followed.Base, u.Onto.Tip); fits && !restack || err != nil {
		return followed, err
	}
	update, err := u.Update(ctx, followed.Work, restack)
	if update.Replayed && restack {
		t.Runner.Events.Info(t.Key.Task, "restacked on "+u.Onto.Name)
	} else if update.Replayed {
		t.Runner.Events.Info(t.Key.Task, u.Onto.Name+" lacks commits that the work began from, so the work is replayed onto it as one commit")
	}
	update.Pushed, update.Replayed = followed.Pushed, update.Replayed || followed.Replayed
	return update, err
}

// PushBranch pushes a commit to a branch of the remote, behind the last check. If replaces
// is set, the branch may lose that commit: it must be the branch's tip, and the work has taken it in.
func (t *Task) PushBranch(ctx context.Context, u *Upstream, branch string, commit, replaces git.Hash) error {
	if err := u.LastCheck(ctx, commit); err != nil {
		return err
	}
	e := event.Event{Type: event.GitPushing, Task: t.Key.Task, Branch: branch, Commit: commit}
	t.Runner.Events(e)
	var err error
	if replaces == "" {
		err = t.Repo.PushBranch(ctx, t.Repo.Origin(), branch, commit)
	} else if err = t.Repo.PushLFS(ctx, t.Repo.Origin(), []git.Hash{commit}); err == nil {
		t.Repo.ExpectMove(gitstate.Move{Branch: branch, From: replaces, To: commit})
		if err = t.Repo.Push(ctx, t.Repo.Origin(), git.RefUpdate{Name: git.Heads + branch, Old: replaces, New: commit}); err == nil {
			err = Observe(ctx, t.Repo, branch, commit)
		}
	}
	if err != nil {
		return err
	}
	e.Type = event.GitPushed
	t.Runner.Events(e)
	return nil
}

// LastCheck blocks the task if putting tip on a branch would bring back a commit that a person has removed.
func (u *Upstream) LastCheck(ctx context.Context, tip git.Hash) error {
	revived, err := u.Revives(ctx, tip)
	if revived != nil {
		return job.Block("its work would bring back the commit %q (%s), which a person has removed; take that out of %s, then reset the task",
			words.Line(revived.Subject(), 80), revived.Hash.Short(), u.Branch)
	}
	return err
}

// Conflicted tells of a conflict, and returns the ending that sends the work back to its agent for it.
func (t *Task) Conflicted(conflict *Conflict) *job.Ending {
	with := t.Target
	if len(t.Below) > 0 { // Stacked work meets the work below it first.
		with = cmp.Or(conflict.With, with)
	}
	t.Runner.Events(event.Event{Type: event.GitMergeConflict, Task: t.Key.Task, Branch: t.Branch, Target: with, Files: conflict.Files})
	return job.Conflict(conflict.With, conflict.Files)
}

// FetchUpstream asks the remote for the task's target and the default branch.
func (t *Task) FetchUpstream(ctx context.Context) error {
	for _, branch := range slices.Compact([]string{t.Target, t.Default}) {
		if _, err := t.FetchTip(ctx, branch); err != nil {
			return err
		}
	}
	return nil
}

// MergedHead returns the commit at which a pull request was merged, or "" if the remote does not say.
// Gitea's API names the tip of its branch instead, which may have gained commits since.
func MergedHead(ctx context.Context, repo *repos.Repo, number int) (git.Hash, error) {
	if err := FetchPullHead(ctx, repo, number); err != nil {
		return "", err
	}
	return repo.Ref(fmt.Sprintf("%spull/%d/head", PrivateRefs, number))
}
