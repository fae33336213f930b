// Package seal turns the files in a task's work tree into the one commit that may land.
// It is the one inspection of what is about to be committed, and of what is left out.
package seal

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/gate"
	"github.com/bloom/action/internal/work/job"
	"github.com/bloom/action/internal/work/worktree"
)

// Sealer commits the work in one task's tree.
type Sealer struct {
	Work     *work.Task
	Upstream *work.Upstream
	Progress *ledger.Progress
	Pool     *worktree.Pool
	Tree     *worktree.Tree
	Shell    *worktree.Shell
	// Script says that the person's own script did the work.
	Script bool
	// Unprompted says that the agent gets only the task's instructions. It must `git add` each conflict, since running it again would overwrite the other side.
	Unprompted bool
	// Gates judge the task's own change, beside those that all work must pass.
	Gates []gate.Gate
	// Begun is the tip that the attempt began from, and Required a commit that it was given to merge.
	Begun, Required git.Hash
	// Stop ends the user's hooks, which may take any time. Nothing else is cut short by it.
	Stop context.Context

	// Named, if set, reports whether the agent has named a path in a command of its own.
	Named func(path string) bool

	warnings []ledger.Warning
}

// Result is sealed work.
type Result struct {
	work.Update
	ledger.Inspection
	// InTree is the tree's own tip. It differs from the sealed commit if the work had to be replayed.
	InTree git.Hash
	// LeftOut has the paths that are not committed and may matter. They should outlive the tree.
	LeftOut []string
}

// Seal commits what is left in the tree, and checks the result. It refuses with a [*job.Ending], and has then committed nothing.
func (s *Sealer) Seal(ctx context.Context) (*Result, error) {
	d, err := s.draft(ctx)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	c, err := s.propose(ctx, d, s.Work.Message(s.Progress))
	if err != nil {
		return nil, err
	}
	result, changes, err := s.inspect(ctx, d, c)
	if err != nil {
		return nil, err
	}
	if stale := s.staleSubmodules(changes); len(stale) > 0 {
		if err := d.Restore(ctx, c.Base, stale); err != nil {
			return nil, err
		}
		if c, err = s.propose(ctx, d, c.commit.Message); err != nil {
			return nil, err
		}
		if result, changes, err = s.inspect(ctx, d, c); err != nil {
			return nil, err
		}
	}
	squash := s.Work.Def.Land == plan.Squash && !s.Work.InPlace() && !s.Work.Def.OpenPR && len(changes) > 0
	folded, err := s.checkHistory(ctx, c)
	if err != nil {
		return nil, err
	}
	message, changed, err := s.runHooks(ctx, d, c, squash)
	if err != nil {
		return nil, err
	}
	refolded, err := s.runPrePush(ctx, d, c)
	if err == nil && (folded || changed || refolded) {
		result, _, err = s.inspect(ctx, d, c)
	}
	if err != nil {
		return nil, err
	}
	result.Message, result.InTree, result.Warnings = message, c.Tip, append(result.Warnings, s.warnings...)
	return result, s.accept(ctx, d, c)
}

// CommitStep commits what a step has left in the tree. The gates wait until the task is finished.
func (s *Sealer) CommitStep(ctx context.Context, message string) (git.Hash, error) {
	d, err := s.draft(ctx)
	if err != nil {
		return "", err
	}
	defer d.Close()
	c, err := s.propose(ctx, d, message)
	if err != nil {
		return "", err
	}
	if _, _, err := Judge(ctx, s.Work, c.Work, nil); err != nil {
		return "", err
	}
	// A step's commit never lands as it is if the task is squashed.
	if s.Work.Def.Land != plan.Squash || s.Work.InPlace() || s.Work.Def.OpenPR {
		if _, _, err := s.runHooks(ctx, d, c, false); err != nil {
			return "", err
		}
	}
	return c.Tip, s.accept(ctx, d, c)
}

// draft looks at the tree, and refuses one that the agent has left in the middle of something.
func (s *Sealer) draft(ctx context.Context) (*worktree.Draft, error) {
	if err := s.Tree.Recover(); err != nil {
		return nil, err
	}
	if s.Tree.Rebasing() {
		return nil, job.Fail("a rebase was left unfinished in its worktree; continue or abort it")
	}
	d, err := s.Tree.Draft(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.checkDraft(ctx, d); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (s *Sealer) checkDraft(ctx context.Context, d *worktree.Draft) error {
	switch {
	case s.Unprompted && len(d.Unmerged) > 0:
		return gate.Unresolved(d.Unmerged)
	case len(d.Untouched) > 0:
		return gate.Unresolved(d.Untouched)
	case len(d.Unpublished) > 0:
		return job.Fail("it changed %s, a repository of its own, whose new commits or files would be lost; undo that, or push them first", words.Some(d.Unpublished))
	}
	branch, err := s.Tree.Ref(git.Heads + s.Work.Branch)
	if err != nil || branch == "" {
		return err
	}
	// An agent may go on from its branch under another name, but not leave the branch's commits behind.
	if kept, err := s.Work.Repo.Contains(ctx, d.Parents[0], branch); kept || err != nil {
		return err
	}
	return job.Fail("the agent left the branch %s and its commits behind; switch back to it", s.Work.Branch)
}

// proposal is the work as it would be with the draft committed.
type proposal struct {
	work.Work
	// own has the task's own commits, newest first.
	own []git.Commit
	// commit is the one that Bloom makes. Its tree is empty if the agent has committed everything itself.
	commit git.Commit
	// folded is the tip of the commits that were folded into that one, if any were.
	folded git.Hash
}

func (s *Sealer) propose(ctx context.Context, d *worktree.Draft, message string) (*proposal, error) {
	parents := slices.Compact(slices.Clone(d.Parents)) // A merge that is open may have HEAD for its other side.
	c := &proposal{Work: work.Work{Base: s.Tree.State.Base, Tip: d.Parents[0]}, commit: git.Commit{Tree: d.Files, Parents: parents, Message: message}}
	if err := s.commit(ctx, c); err != nil {
		return nil, err
	}
	if s.Required != "" {
		if merged, err := s.Work.Repo.Contains(ctx, c.Tip, s.Required); err != nil {
			return nil, err
		} else if !merged {
			return nil, lacks(s.Required)
		}
	}
	if slices.ContainsFunc(c.own, work.IsSnapshot) {
		if err := s.fold(ctx, c, work.IsSnapshot); err != nil {
			return nil, err
		}
	}
	return c, s.sign(ctx, c)
}

func lacks(commit git.Hash) error {
	return job.Fail("its branch lacks commit %s; a merge was abandoned or history was rewritten, so merge that commit again", commit.Short())
}

// commit makes the proposal's commit, if it has one, and works out what is the task's own.
func (s *Sealer) commit(ctx context.Context, c *proposal) (err error) {
	if c.commit.Tree != "" {
		if c.Tip, err = s.Work.Repo.Commit(ctx, c.commit); err != nil {
			return err
		}
	}
	c.Work, c.own, err = s.Upstream.Own(ctx, work.Work{Base: s.Tree.State.Base, Tip: c.Tip})
	if errors.Is(err, work.ErrBaseLost) {
		return lacks(s.Tree.State.Base)
	}
	return err
}

// fold makes one commit of everything from the first unfit commit on. The hooks then see what that holds.
func (s *Sealer) fold(ctx context.Context, c *proposal, unfit func(git.Commit) bool) (err error) {
	tainted, parents := map[git.Hash]bool{}, []git.Hash{c.Base}
	for _, commit := range slices.Backward(c.own) {
		tainted[commit.Hash] = unfit(commit) || slices.ContainsFunc(commit.Parents, func(parent git.Hash) bool { return tainted[parent] })
		if !tainted[commit.Hash] {
			parents = append([]git.Hash{commit.Hash}, parents...)
		}
	}
	c.folded, c.commit.Tree = cmp.Or(c.folded, c.Tip), c.own[0].Tree
	if c.commit.Parents, err = s.Work.Repo.Independent(ctx, parents...); err != nil {
		return err
	}
	return s.commit(ctx, c)
}

// accept makes the proposal the tree's own history.
func (s *Sealer) accept(ctx context.Context, d *worktree.Draft, c *proposal) error {
	if c.folded != "" {
		if _, err := s.Work.KeepPrivately(ctx, c.folded); err != nil {
			return err
		}
	}
	w := c.Work
	if s.Progress.PullRequest != nil { // Until its pull request has been followed, a newer base may be one that people have removed.
		w.Base = s.Tree.State.Base
	}
	return errors.Join(d.Stage(), s.Tree.Committed(w))
}

// staleSubmodules returns the submodules that the work would put back to where they were checked out. That
// happens when an agent merges an update of one, and then commits everything without checking that out.
func (s *Sealer) staleSubmodules(changes []git.Change) (stale []string) {
	for _, change := range changes {
		untouched := change.Mode == git.SubmoduleMode && change.Old != "" && change.New == s.Tree.State.Submodules[change.Path]
		if untouched && s.Tree.State.Inherited[change.Path] == change.New {
			stale = append(stale, change.Path)
		}
	}
	return stale
}
