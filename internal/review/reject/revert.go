package reject

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/review/target"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work"
)

// landing is one arrival of a task's work on its target. A task that was amended has several.
type landing struct {
	work.Work
	task *affected
	// age counts the commits that the target has gained since.
	age int
}

// revertAll makes the commits that take the work out, and moves no branch. The targets of dependents come first.
func (r *rejection) revertAll(ctx context.Context) (removals []ledger.Removal, _ error) {
	for _, last := range slices.Backward(r.tasks) {
		if last.repo == nil || last.revert != "" {
			continue
		}
		branch := last.progress.Landed.Target
		onTarget := func(t *affected) bool { return t.repo == last.repo && t.progress.Landed.Target == branch }
		tip, err := last.repo.Store.Branch(branch)
		if err != nil {
			return nil, err
		}
		var landings []landing
		for _, t := range r.tasks {
			if !onTarget(t) {
				continue
			}
			own, err := landingsOf(ctx, t, tip)
			if err != nil {
				return nil, err
			}
			landings, t.revert = append(landings, own...), tip
		}
		slices.SortStableFunc(landings, func(a, b landing) int { return a.age - b.age })
		removal := ledger.Removal{Repo: last.repo.Name, Branch: branch, From: tip, To: tip, Reopens: r.reopenings(onTarget)}
		for _, l := range landings {
			if removal.To, err = r.revert(ctx, l, removal.To); err != nil {
				return nil, err
			}
			l.task.revert = removal.To
		}
		for _, t := range r.tasks {
			if onTarget(t) {
				t.reopen.Base = removal.To
			}
		}
		removals = append(removals, removal)
	}
	return removals, nil
}

// landingsOf returns what a task has put on its target since it was last rejected.
func landingsOf(ctx context.Context, t *affected, tip git.Hash) (landings []landing, _ error) {
	landed := t.progress.Landed
	if has, err := t.repo.Contains(ctx, tip, landed.Commit); !has {
		return nil, cmp.Or(err, fmt.Errorf("%s no longer has commit %s, with which %s landed, so its history was rewritten; take the work out yourself, then run `bloom reject --keep`",
			landed.Target, landed.Commit.Short(), t.def.ID))
	}
	known := append(slices.Clone(t.progress.Earlier), work.Work{Base: cmp.Or(landed.From, t.progress.Base), Tip: landed.Commit})
	if landed.NoChanges {
		known = known[:len(known)-1]
	}
	since := known[0].Base
	if has, err := t.repo.Has(ctx, since); !has && err == nil {
		since = ""
	}
	history, err := target.FirstParents(ctx, t.repo, tip, since)
	for age, c := range history {
		if c.Trailer(ledger.RejectedTrailer) == ledger.TrailerValue(t.reopen.Key) {
			break
		}
		i := slices.IndexFunc(known, func(w work.Work) bool { return w.Tip == c.Hash })
		if i < 0 {
			continue
		}
		l := landing{known[i], t, age}
		if c.IsMerge() && c.Trailer(ledger.TaskTrailer) != "" { // A merge says itself where the target was before, even if the record does not.
			l.Base = c.Parents[0]
		}
		landings = append(landings, l)
	}
	if err == nil && len(landings) == 0 && !landed.NoChanges {
		err = fmt.Errorf("the work of %s came to %s through another branch; take it out yourself, then run `bloom reject --keep`", t.def.ID, landed.Target)
	}
	return landings, err
}

// revert returns a commit on top of onto that undoes a landing.
func (r *rejection) revert(ctx context.Context, l landing, onto git.Hash) (git.Hash, error) {
	repo, key := l.task.repo, l.task.reopen.Key
	before, err := repo.TreeOf(ctx, l.Base)
	if err != nil {
		return "", err
	}
	undone, err := repo.Commit(ctx, git.Commit{Tree: before, Parents: []git.Hash{l.Tip}, Scratch: true, Message: "Undo"})
	if err != nil {
		return "", err
	}
	subject := git.Commit{Message: cmp.Or(l.task.progress.Summary, l.task.def.Label())}.Subject()
	message := cmp.Or(r.Message, fmt.Sprintf("Revert \"%s\"\n\n%s was rejected: %s", words.Line(subject, 100), r.Task, r.Review))
	like := git.Commit{Message: git.WithTrailer(message, ledger.RejectedTrailer+": "+ledger.TrailerValue(key))}
	commit, conflict, err := work.Replay(ctx, repo, work.Work{Base: l.Tip, Tip: undone}, onto, like)
	if conflict != nil {
		return "", fmt.Errorf("nothing has changed: %s cannot be taken off %s, since later work has changed the same lines of %s; reject that work first, or use --keep",
			key.Task, l.task.progress.Landed.Target, words.Some(conflict.Files))
	}
	return commit, err
}

// saveForRedo gives a task its old change again, as a new commit on top of the one that took it out.
// Merging its old commits would bring nothing, since the target has them in its history.
func (r *rejection) saveForRedo(ctx context.Context, t *affected) error {
	if t.repo == nil {
		return nil
	}
	if t.progress.Branch == t.progress.Landed.Target || t.progress.Branch != cmp.Or(t.def.Branch, plan.TaskBranch(t.reopen.Plan, t.def.ID)) {
		t.reopen.Base = "" // It works on the target itself, or on another branch now, and so starts afresh.
		return nil
	}
	tip, err := replayOldChange(ctx, t.repo, t)
	if err != nil {
		return err
	}
	t.reopen.Clone = r.session.Project.CloneID()
	if err := t.repo.Store.SaveWork(ctx, t.reopen.WorkName(t.reopen.Clone), tip); err != nil {
		return err
	}
	return t.repo.Store.Sync(ctx)
}

func replayOldChange(ctx context.Context, repo *repos.Repo, t *affected) (git.Hash, error) {
	base := t.reopen.Base
	if t.progress.LastAttempt().Agent == "shell" { // A script runs from its start, and would do everything twice.
		return base, nil
	}
	tip, err := repo.Store.Branch(t.progress.Landed.Target)
	if err != nil {
		return "", err
	}
	landings, err := landingsOf(ctx, t, tip)
	if err != nil {
		return "", err
	}
	tip = base
	for _, l := range slices.Backward(landings) {
		var conflict *work.Conflict
		tip, conflict, err = work.Replay(ctx, repo, l.Work, tip, git.Commit{Message: cmp.Or(t.progress.Summary, words.Line(t.def.Label(), 100))})
		if err != nil || conflict != nil { // It edited lines of the work that it builds on, so it is done again from that.
			return base, err
		}
	}
	return tip, nil
}
