package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/state/landing"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/prs"
)

// mergeTries gives a forge some seconds to work out that a pull request can be merged.
const mergeTries = 4

// mergePull merges a pull request at the head whose checks have passed, under the target's merge lock.
func (d *delivery) mergePull(ctx context.Context, p *parcel) error {
	forge, err := d.forgeOf(ctx, d.repo)
	if err != nil {
		return err
	}
	if err := d.takeLock(ctx); err != nil {
		return err
	}
	tip, err := fetchTip(ctx, d.repo, d.target)
	if err != nil {
		return err
	}
	// What is verified is the head, with whatever people have added, on the target as it now is.
	sealed, reviewed := p.progress, *p.progress
	reviewed.Commit, p.progress = p.checked, &reviewed
	if d.wouldRevive(ctx, tip, p) {
		p.progress = sealed
		return &obstruction{parking{reason: sealed.PullRequest.URL + " would bring back commits that have been taken off " + d.target + "; rebase it, or merge it yourself"}}
	}
	s, err := d.siftUnderLock(ctx, tip)
	if err != nil {
		return err
	}
	if err := d.reviewAgain(ctx); err != nil {
		return err
	}
	ctx, cancel := lastWords(ctx)
	defer cancel()
	if len(s.accepted) == 0 {
		return d.sendBack(ctx, s)
	}
	p.progress = sealed
	finish, note := &ledger.Finish{Holder: p.holder, Commit: sealed.Commit, Head: p.checked}, &gitstate.AddNote{}
	load := landing.Delivery{Finishes: []*ledger.Finish{finish}, Move: func() (err error) {
		if note.Commit, err = pressMerge(ctx, forge, p); err == nil {
			finish.Landed, err = landedAt(ctx, d.route, sealed, p.checked, note.Commit)
		}
		return err
	}}
	if load.Change, err = mergeRecord(ctx, d.route, p.board, p.task, sealed, p.checked, note); err != nil {
		return err
	}
	load.Unlock = d.lock
	if err := d.site.Land(ctx, load, d.lease); err != nil {
		return err
	}
	d.lock, d.arrived = nil, append(d.arrived, &arrival{parcel: p, landed: finish.Landed})
	d.settle(p)
	d.emit(Event{Type: GitMerged, Task: p.task.ID, Branch: p.branch, Target: d.target, Commit: string(note.Commit), URL: sealed.PullRequest.URL})
	d.dropMergedBranch(ctx, d.route, p.board, p.task, sealed, p.checked)
	return nil
}

// pressMerge has the forge merge. Git has found no conflict, so a refusal is a rule, or a forge that is still checking.
func pressMerge(ctx context.Context, forge prs.Forge, p *parcel) (git.Hash, error) {
	pull := p.progress.PullRequest
	options := prs.MergeOptions{Title: fmt.Sprintf("%s (#%d)", subject(p.task.Label()), pull.Number), Message: taskTrailer(p.holder.Key)}
	for try := 0; ; try++ {
		commit, err := forge.Merge(ctx, pull.Number, string(p.checked), options)
		refused := errors.Is(err, prs.ErrNotMergeable)
		if errors.Is(err, prs.ErrHeadMoved) || refused && try == mergeTries-1 {
			return "", &obstruction{parking{reason: pull.URL + " is not merged: " + words.Line(err.Error(), 300)}}
		} else if !refused {
			return git.Hash(commit), err
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Second << try):
		}
	}
}
