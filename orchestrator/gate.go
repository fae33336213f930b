package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/bloom/action/internal/agent/attemptlog"
	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
)

// gate is where a landing verifies merged results.
type gate struct {
	tree *git.Worktree
	head git.Hash
	// verdicts has what became of each tree that was tried; nil means that it passed.
	verdicts map[git.Hash]*verdict
}

// sifted is a batch sorted by what is to become of each parcel.
type sifted struct {
	// tip is the target with the accepted ones merged in.
	tip         git.Hash
	accepted    []*arrival
	rejected    []rejection
	conflicting []*parcel
}

type rejection struct {
	*parcel
	verdict *verdict
}

// mustContain gives the agent the merged result that failed, which its own branch may not show.
func (r rejection) mustContain(tip git.Hash) []git.Hash {
	if r.verdict.outcome != ledger.Failed || r.inPlace() {
		return nil
	}
	return []git.Hash{tip}
}

// sift merges the parcels onto tip and verifies the result. If that fails it
// halves them, so that only those that break it are held.
func (d *delivery) sift(ctx context.Context, tip git.Hash, parcels []*parcel) (sifted, error) {
	s, tree, err := d.merge(ctx, tip, parcels)
	if err != nil || len(s.accepted) == 0 {
		return s, err
	}
	merged := make([]*parcel, len(s.accepted))
	for i, a := range s.accepted {
		merged[i] = a.parcel
	}
	failure, err := d.verify(ctx, s.tip, tree, merged)
	if err != nil || failure == nil {
		return s, err
	}
	s.tip, s.accepted = tip, nil
	if len(merged) == 1 {
		s.rejected = append(s.rejected, rejection{merged[0], failure})
		return s, nil
	}
	for half := range slices.Chunk(merged, (len(merged)+1)/2) {
		part, err := d.sift(ctx, s.tip, half)
		if err != nil {
			return s, err
		}
		s = sifted{part.tip, append(s.accepted, part.accepted...), append(s.rejected, part.rejected...), append(s.conflicting, part.conflicting...)}
	}
	return s, nil
}

// merge gives each parcel a merge commit on top of the last. It returns the
// name of the resulting files too: a tree, or tip itself if nothing changed.
func (d *delivery) merge(ctx context.Context, tip git.Hash, parcels []*parcel) (s sifted, files git.Hash, err error) {
	s.tip, files = tip, tip
	for _, p := range parcels {
		d.emit(Event{Type: GitMerging, Task: p.task.ID, Branch: p.branch, Target: d.target, Commit: string(p.progress.Commit)})
		commit, base := p.progress.Commit, p.progress.Base
		a := &arrival{parcel: p, landed: ledger.Landed{Target: d.target}}
		shared := d.repo.MergeBase(ctx, s.tip, commit)
		switch {
		case shared == "" && ctx.Err() == nil && !d.repo.Has(ctx, commit):
			return s, "", &obstruction{parking{reason: "its commit " + commit.Short() + " has yet to be pushed by the clone that made it"}}
		case shared == "" && ctx.Err() == nil:
			s.rejected = append(s.rejected, rejection{p, &verdict{outcome: ledger.Refused, reason: p.branch + " and " + d.target + " have no history in common"}})
			continue
		case shared == commit || shared == s.tip && p.inPlace():
			if shared != commit {
				s.tip, files = commit, commit
			}
			if a.landed.NoChanges = commit == base; !a.landed.NoChanges {
				a.annotate = commit
			}
		default:
			tree, conflicts, err := d.repo.MergeTree(ctx, s.tip, commit)
			if err != nil {
				return s, "", err
			}
			if len(conflicts) > 0 {
				s.conflicting = append(s.conflicting, p)
				continue
			}
			if s.tip, err = d.repo.CommitTree(ctx, tree, mergeMessage(p), s.tip, commit); err != nil {
				return s, "", err
			}
			files, a.annotate = tree, s.tip
		}
		a.landed.Commit = s.tip
		s.accepted = append(s.accepted, a)
	}
	return s, files, nil
}

func mergeMessage(p *parcel) string {
	return subject(strings.TrimSuffix("Merge "+p.task.ID+": "+p.task.Title, ": ")) + "\n\n" + taskTrailer(p.holder.Key)
}

// verify runs the parcels' checks on commit, unless the same files have been tried already.
func (d *delivery) verify(ctx context.Context, commit, files git.Hash, parcels []*parcel) (*verdict, error) {
	first := parcels[0]
	if known, tried := d.gate.verdicts[files]; tried || len(first.task.Verify) == 0 {
		return known, nil
	}
	var ids []string
	var logs []io.Writer
	for _, p := range parcels {
		log := attemptlog.Open(d.project.LogFile(p.holder.Key, p.progress.LastAttempt().ID))
		defer log.Close()
		ids, logs = append(ids, p.task.ID), append(logs, log)
	}
	d.inform(first.task.ID, "verifying "+words.Some(ids)+" on "+d.target)
	if err := d.gate.checkOut(ctx, d, commit); err != nil {
		return nil, err
	}
	limit := first.task.TimeLimit()
	running, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := d.runChecks(running, parcels, shell{env: d.environ(first.board, d.repo, first.holder), tag: first.holder.Attempt, log: io.MultiWriter(logs...)})
	failure, decided := errors.AsType[*verdict](err)
	switch {
	case err == nil || decided:
	case ctx.Err() == nil && running.Err() != nil:
		reason := fmt.Sprintf("verify timed out after %v", limit)
		failure = &verdict{outcome: ledger.Failed, reason: reason, feedback: &ledger.Feedback{Kind: string(briefing.VerifyFailed), Summary: reason}}
	default:
		return nil, err
	}
	if d.gate.verdicts == nil {
		d.gate.verdicts = map[git.Hash]*verdict{}
	}
	d.gate.verdicts[files] = failure
	return failure, nil
}

func (d *delivery) runChecks(ctx context.Context, parcels []*parcel, sh shell) error {
	for _, p := range parcels {
		if _, err := d.furnish(ctx, d.gate.tree, p.task, sh, true); err != nil {
			return err
		}
	}
	return sh.runAll(ctx, d.gate.tree.Top, "verify", parcels[0].task.Verify)
}

// checkOut shows commit in the gate's worktree. Ignored files stay between the runs of one landing, as caches.
func (g *gate) checkOut(ctx context.Context, d *delivery, commit git.Hash) (err error) {
	if g.head = commit; g.tree == nil {
		if g.tree, err = d.spares.take(ctx, d.repo, d.spares.path(d.repo), "", commit); err != nil {
			g.tree = nil
		}
		return err
	}
	g.tree.ClearLocks()
	if err := g.tree.Switch(ctx, "", commit); err != nil {
		return err
	}
	return errors.Join(g.tree.Sweep(ctx, false), forgetSetup(g.tree))
}

func (g *gate) close(ctx context.Context, d *delivery) {
	if g.tree != nil {
		_ = d.spares.give(ctx, d.repo, g.tree, g.head) // It holds nothing, and `bloom gc` removes it.
	}
}
