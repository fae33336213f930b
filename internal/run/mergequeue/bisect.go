package mergequeue

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/slug"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/job"
)

// outcome is a batch, sorted by what is to become of each candidate.
type outcome struct {
	// tip is the target with the accepted candidates on it.
	tip         git.Hash
	accepted    []*acceptance
	rejected    []*rejection
	conflicting []*Candidate
}

// acceptance is a candidate with its place on the target.
type acceptance struct {
	*Candidate
	landed   ledger.Landed
	evidence *ledger.Evidence
	// annotate is the commit that gets the task's note, if there is one.
	annotate git.Hash
}

// rejection is a candidate that failed on top of a commit.
type rejection struct {
	*Candidate
	ending *job.Ending
	onto   git.Hash
	// redTarget says that onto fails without the candidate too.
	redTarget bool
	// lostRace says that the candidate passes by itself, and fails only with what has landed since it began.
	lostRace bool
}

// verifyBatch sorts the pending candidates, and finds out which failures are the target's own.
func (j *landingJob) verifyBatch(ctx context.Context, onto git.Hash) (*outcome, error) {
	o := &outcome{tip: onto}
	if err := j.bisect(ctx, o, j.pending); err != nil {
		return nil, err
	}
	for _, r := range o.rejected {
		if r.Guest || r.onto == "" || r.ending.Outcome != ledger.Failed || r.inPlace() {
			continue
		}
		var err error
		// Any later commit has passed. A task's own verify often fails on the target by design.
		if r.onto == onto && len(sharingVerify(r.Board, r.Task)) > 1 {
			r.redTarget, err = j.isRed(ctx, onto, r.Candidate)
		}
		if err == nil && !r.redTarget {
			r.lostRace, err = j.passesAlone(ctx, r)
		}
		if err != nil {
			return nil, err
		}
	}
	return o, nil
}

// passesAlone reports whether a rejected candidate lacks some of its target, and passes verify without that.
func (j *landingJob) passesAlone(ctx context.Context, r *rejection) (bool, error) {
	if has, err := r.Source.Git().Contains(ctx, r.Progress.Commit, r.onto); has || err != nil {
		return false, err
	}
	j.Runner.Events.Info(r.Task.ID, "failed verify, so it is being verified without what has landed since it began")
	failure, err := j.verifier.Verify(ctx, r.Progress.Commit, []*Candidate{r.Candidate})
	return failure == nil, err
}

// bisect puts the candidates on o's tip and verifies the result. If that fails it
// does the same for each half, so that only those that break it are held back.
func (j *landingJob) bisect(ctx context.Context, o *outcome, candidates []*Candidate) error {
	accepted, files, err := j.build(ctx, o, candidates)
	if err != nil || len(accepted) == 0 {
		return err
	}
	merged := make([]*Candidate, len(accepted))
	for i, a := range accepted {
		merged[i] = a.Candidate
	}
	tip := accepted[len(accepted)-1].landed.Commit
	if first := merged[0]; len(merged) > 1 && len(first.Task.Verify) > 0 && first.Tests != nil {
		if names, err := first.Tests.NameTask(ctx, tip); err != nil {
			return err
		} else if names {
			return j.oneByOne(ctx, o, merged)
		}
	}
	failure, err := j.verify(ctx, tip, files, merged)
	switch {
	case err != nil:
		return err
	case failure == nil:
		o.tip, o.accepted = tip, append(o.accepted, accepted...)
		return addEvidence(ctx, accepted, tip)
	case len(merged) == 1:
		o.rejected = append(o.rejected, &rejection{Candidate: merged[0], ending: failure, onto: o.tip})
		return nil
	}
	for half := range slices.Chunk(merged, (len(merged)+1)/2) {
		if err := j.bisect(ctx, o, half); err != nil {
			return err
		}
	}
	return nil
}

// oneByOne verifies each candidate by itself, since what verify checks depends on the task.
func (j *landingJob) oneByOne(ctx context.Context, o *outcome, candidates []*Candidate) error {
	for _, c := range candidates {
		clear(j.verified)
		if err := j.bisect(ctx, o, []*Candidate{c}); err != nil {
			return err
		}
	}
	return nil
}

// addEvidence notes that some candidates have passed their verify together, on a commit.
func addEvidence(ctx context.Context, accepted []*acceptance, commit git.Hash) (err error) {
	var tree git.Hash
	if first := accepted[0]; len(first.Task.Verify) > 0 {
		tree, err = first.Source.Git().TreeOf(ctx, commit)
	}
	for _, a := range accepted {
		if !a.Task.ReviewsPlan {
			a.evidence = a.Progress.Evidence.Passed(a.Task.Verify, tree)
		}
	}
	return err
}

// build puts each candidate on top of the last, from o's tip, and notes in o those that cannot go there.
// It returns a name for the resulting files too: their tree, or the tip itself if nothing changed.
func (j *landingJob) build(ctx context.Context, o *outcome, candidates []*Candidate) (accepted []*acceptance, files git.Hash, err error) {
	onto := o.tip
	files = onto
	for _, c := range candidates {
		sealed := c.Progress.Sealed()
		j.Runner.Events(event.Event{Type: event.GitMerging, Task: c.Task.ID, Branch: c.Branch, Target: j.target.Branch, Commit: sealed.Tip})
		built, err := lander(c).Build(ctx, onto, sealed.Tip)
		switch {
		case errors.Is(err, work.ErrUnrelated):
			o.rejected = append(o.rejected, &rejection{Candidate: c, ending: job.Block("%s and %s have %v", c.Branch, j.target.Branch, err)})
			continue
		case err != nil:
			return nil, "", err
		case len(built.Conflicts) > 0:
			o.conflicting = append(o.conflicting, c)
			continue
		}
		if err := c.Source.CheckMerged(ctx, c, onto, built.Commit); err != nil {
			ending, refused := errors.AsType[*job.Ending](err)
			if !refused {
				return nil, "", err
			}
			o.rejected = append(o.rejected, &rejection{Candidate: c, ending: ending})
			continue
		}
		a := &acceptance{Candidate: c, annotate: built.Commit}
		a.landed = ledger.Landed{Target: j.target.Branch, From: onto, Commit: built.Commit, Squashed: built.Rewritten, DefaultWas: c.DefaultWas}
		if built.Commit == onto || c.inPlace() { // The target has the work already, if there is any.
			a.annotate, a.landed.From, a.landed.NoChanges = sealed.Tip, "", sealed.Base == sealed.Tip || built.Rewritten
		}
		if a.landed.NoChanges {
			a.annotate = ""
		}
		accepted, onto, files = append(accepted, a), built.Commit, cmp.Or(built.Tree, files)
	}
	return accepted, files, nil
}

func lander(c *Candidate) work.Lander {
	subject := words.Line(strings.TrimSuffix("Merge "+c.Task.ID+": "+c.Task.Title, ": "), 100)
	l := work.Lander{
		Git: c.Source.Git(), Style: c.Task.Land, InPlace: c.inPlace(), Trailers: []string{c.Holder.Trailer()},
		MergeMessage:  subject + "\n\n" + strings.TrimSpace(git.WithTrailer(c.Progress.Summary, c.Holder.Trailer())),
		SquashMessage: cmp.Or(c.Progress.Message, c.Progress.Summary, words.Line(c.Task.Label(), 100)),
	}
	if merge := c.Task.Merge; merge != nil {
		l.Trailers = append(l.Trailers, ledger.RejectedTrailers(c.Holder.Plan, merge.Removes)...)
	}
	if c.Pull != nil { // This commit is only verified. The forge makes the one that lands.
		l.Style = plan.Merge
	}
	return l
}

// verify runs the candidates' verify on commit, unless the same files have been tried already.
func (j *landingJob) verify(ctx context.Context, commit, files git.Hash, candidates []*Candidate) (*job.Ending, error) {
	first := candidates[0]
	if failure, tried := j.verified[files]; tried || len(first.Task.Verify) == 0 {
		return failure, nil
	}
	name := string(files) + " " + slug.Hash(strings.Join(slices.Concat(first.Task.Setup, first.Task.Verify), "\x00"))
	if first.Approved != "" && first.Progress.PullRequest.Verified == name { // An earlier try to merge it got this far.
		first.Verified = name
		return nil, nil
	}
	var others []string
	for _, c := range candidates[1:] {
		others = append(others, c.Task.ID)
	}
	on := j.target.Branch
	if len(first.Below) > 0 {
		on = "its stack"
	}
	j.Runner.Events.Info(first.Task.ID, strings.TrimSuffix("is being verified on "+on+", together with "+words.Some(others), ", together with "))
	failure, err := j.verifier.Verify(ctx, commit, candidates)
	if err == nil {
		j.verified[files] = failure
	}
	if err == nil && failure == nil {
		first.Verified = name
	}
	return failure, err
}

// targetCheck is a commit of a target, with the commands that prepare and verify it.
type targetCheck struct {
	commit   git.Hash
	commands string
}

// isRed reports whether a commit of the target fails a candidate's verify by itself.
func (j *landingJob) isRed(ctx context.Context, commit git.Hash, c *Candidate) (bool, error) {
	check := targetCheck{commit, strings.Join(slices.Concat(c.Task.Setup, c.Task.Verify), "\x00")}
	if red, known := j.redTargets.Load(check); known {
		return red == true, nil
	}
	failure, tried := j.verified[commit]
	if !tried {
		j.Runner.Events.Info(c.Task.ID, "failed verify, so "+j.target.Branch+" is being verified without its work")
		var err error
		if failure, err = j.Verifier.Verify(ctx, commit, []*Candidate{c}); err != nil {
			return false, err
		}
	}
	j.redTargets.Store(check, failure != nil)
	return failure != nil, nil
}

// sharingVerify returns the positions of the tasks that have t's verify on t's target, t among them.
func sharingVerify(board *ledger.Board, t *plan.Task) []int {
	var tasks []int
	for i := range board.Len() {
		if other := board.Task(i); other.Repo == t.Repo && other.Target("", "") == t.Target("", "") && other.VerifiesAlike(t) {
			tasks = append(tasks, i)
		}
	}
	return tasks
}
