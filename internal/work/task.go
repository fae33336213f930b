package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/shellquote"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work/job"
)

// Task is one task's work in a real repository: where it is done, where it goes, and what it carries.
type Task struct {
	Runner job.Runner
	Repo   *repos.Repo
	Board  *ledger.Board
	Key    ledger.Key
	Def    *plan.Task
	// Branch has the work, and Target is where it ends up.
	Branch, Target string
	// Below is the unmerged work that the task is stacked on.
	Below []ledger.Lower
	// Default is the branch that the plan's round ships to.
	Default string
	// Derived says that Bloom named the branch, so that nobody else has work on it.
	Derived bool
	// HasScanner, if set, reports whether the user has a git hook that must see work before it is pushed.
	HasScanner func(context.Context) bool

	openRepo OpenRepo
	position int
	// bases are the branches to start from; the first that exists counts.
	bases []string
}

// OpenRepo opens the repository that a task names.
type OpenRepo func(ctx context.Context, name string) (*repos.Repo, error)

// Open returns the work of the i-th task of a board.
func Open(ctx context.Context, runner job.Runner, openRepo OpenRepo, board *ledger.Board, i int) (*Task, error) {
	t := &Task{Runner: runner, Board: board, Key: board.Key(i), Def: board.Task(i), openRepo: openRepo, position: i}
	p, err := board.Progress(i)
	if err != nil {
		return nil, err
	}
	if t.Repo, err = openRepo(ctx, t.Def.Repo); err != nil {
		return nil, err
	}
	t.Default = t.Repo.DefaultFor(ctx, &board.Adoption)
	main, derived := t.Default, plan.TaskBranch(t.Key.Plan, t.Key.Task)
	t.Branch, t.Target = cmp.Or(t.Def.Branch, derived), t.Def.Target(t.Key.Plan, main)
	t.bases = []string{t.Target, main}
	if t.Def.BaseBranch != "" {
		t.bases = []string{t.Def.BaseBranch}
	}
	// Bloom never moves the default branch, or one that is checked out, to unfinished work. It works beside it and lands there.
	if t.InPlace() && (t.Branch == main || p.Branch == derived || t.Repo.UsersCheckout(t.Branch) != nil) {
		t.Branch, t.bases = derived, append([]string{t.Target}, t.bases...)
	}
	t.Derived, t.Below = t.Branch == derived, board.Lowers(i)
	if pull := p.PullRequest; pull != nil && pull.Base != "" && !pull.Closed && t.Def.OpenPR {
		return t, t.Retarget(ctx, pull.Base)
	}
	return t, nil
}

// Position is the task's place on its board.
func (t *Task) Position() int { return t.position }

// InPlace reports whether the work stays on the branch where it is done.
func (t *Task) InPlace() bool { return t.Branch == t.Target }

// Onto returns the commit to land on: the target's tip or, if the target does not exist yet, the base branch's.
func (t *Task) Onto() (Piece, error) { return t.firstExisting(append([]string{t.Target}, t.bases...)) }

// Base returns the commit that a new branch of the task starts from.
func (t *Task) Base() (Piece, error) { return t.firstExisting(t.bases) }

func (t *Task) firstExisting(branches []string) (Piece, error) {
	for _, branch := range branches {
		if tip, err := t.Repo.Tip(branch); tip != "" || err != nil {
			return Piece{Name: branch, Work: Work{Tip: tip}}, err
		}
	}
	if t.Def.BaseBranch != "" {
		return Piece{}, job.Block("its base_branch %s does not exist", t.Def.BaseBranch)
	}
	return Piece{}, job.Block("%s has no branch %s to start from; make it, or set base_branch", t.Repo.Dir(), branches[len(branches)-1])
}

// Message returns the message for a commit that Bloom makes of the task's work: its summary, or else its title.
func (t *Task) Message(p *ledger.Progress) string {
	message := cmp.Or(p.Summary, words.Line(t.Def.Label(), 100))
	if t.InPlace() || t.Def.OpenPR { // No commit that Bloom makes at landing will say whose work it is.
		return git.WithTrailer(message, t.Key.Trailer())
	}
	return message
}

// Command words a bloom command on the task, for a message that tells a person what to type.
func (t *Task) Command(name string) string { return "`" + shellquote.Command(name, t.Key.Task) + "`" }

// Upstream returns what is beneath the task's work now.
func (t *Task) Upstream(ctx context.Context, p *ledger.Progress) (*Upstream, error) {
	u := &Upstream{Git: t.Repo, Branch: t.Branch, Message: cmp.Or(p.Message, t.Message(p)), Escaped: p.Escaped}
	var err error
	if u.Onto, err = t.Onto(); err != nil && p.Branch == "" {
		return nil, err
	}
	if t.InPlace() {
		// This clone's copy of the branch holds the task's own work, so only a remote's copy is upstream of it.
		u.Onto = Piece{Name: t.Target}
		if t.Repo.Store.Shared() {
			u.Onto.Tip, err = t.Repo.Store.Branch(t.Target)
		} else {
			err = nil
		}
	}
	if err != nil {
		return nil, err
	}
	dependencies, err := t.dependencies(ctx)
	if err != nil {
		return nil, err
	}
	if err := t.fetchTargetsOf(ctx, dependencies); err != nil {
		return nil, err
	}
	if u.Removed, err = t.removed(ctx, p, dependencies); err != nil {
		return nil, err
	}
	for _, add := range []func(context.Context, *Upstream, *ledger.Progress) error{t.addStack, t.addOthers, t.carryBase, t.carryFound} {
		if err := add(ctx, u, p); err != nil {
			return nil, err
		}
	}
	if merge := t.Def.Merge; merge != nil {
		u.Merges = merge.Commit
		u.Carried = append(u.Carried, Piece{Name: merge.From, Work: Work{Tip: merge.Commit}})
	}
	return u, t.carryDependencies(ctx, u, dependencies)
}

// addOthers adds what an agent may merge in without it becoming the task's own change.
func (t *Task) addOthers(_ context.Context, u *Upstream, _ *ledger.Progress) error {
	for _, branch := range []string{t.Default, t.Target} {
		if branch == t.Branch {
			continue
		}
		shared, sharedErr := t.Repo.Store.Branch(branch)
		local, localErr := t.Repo.Ref(git.Heads + branch)
		fetched, fetchedErr := t.Repo.Ref(t.Repo.TrackingRef(branch))
		if err := errors.Join(sharedErr, localErr, fetchedErr); err != nil {
			return err
		}
		u.Others = append(u.Others, shared, local, fetched)
	}
	return nil
}

func (t *Task) carryBase(ctx context.Context, u *Upstream, _ *ledger.Progress) error {
	name := t.Def.BaseBranch
	if name == "" || name == t.Branch {
		return nil
	}
	tip, err := t.Repo.Tip(name)
	if err != nil {
		return err
	}
	if t.InPlace() || t.bases[0] == t.Target { // The base branch only says where the target starts.
		u.Others = append(u.Others, tip)
		return nil
	}
	if tip != "" {
		u.Carried = append(u.Carried, Piece{Name: name, Work: Work{Tip: tip}})
	}
	// A base branch is often deleted once it has been merged. What the work has of it is then on the default branch.
	if exists, err := t.Repo.Store.Branch(name); exists != "" || err != nil {
		return err
	}
	p, err := t.Runner.Progress(t.Key)
	if err != nil {
		return err
	}
	main, err := t.Repo.Tip(t.Default)
	if err != nil {
		return err
	}
	merged, err := t.Repo.MergeBase(ctx, main, p.Base)
	if merged != "" {
		u.Carried = append(u.Carried, Piece{Name: name, Work: Work{Tip: merged}})
	}
	return err
}

// carryFound carries what the task's branch had before the task began, less what has landed or been removed since.
func (t *Task) carryFound(ctx context.Context, u *Upstream, p *ledger.Progress) error {
	found := p.Found
	if found.Base == found.Tip {
		return nil
	}
	found, _, err := u.Own(ctx, found)
	u.Carried = append(u.Carried, Piece{Name: t.Branch, Work: found})
	return err
}

// DeepenIfCutOff fetches a shallow clone's history if it hides what tip shares with the commits upstream of it.
func (t *Task) DeepenIfCutOff(ctx context.Context, u *Upstream, tip git.Hash) error {
	if !t.Repo.Shallow() {
		return nil
	}
	for _, piece := range append([]Piece{u.Onto}, u.Carried...) {
		shared, err := t.Repo.MergeBase(ctx, tip, piece.Tip)
		if err != nil {
			return err
		}
		if shared == "" && piece.Tip != "" {
			return t.Repo.Deepen(ctx)
		}
	}
	return nil
}

// CheckBranches returns what keeps git from making the task's branch or its target, before an agent is paid.
func (t *Task) CheckBranches() error {
	if checkout := t.Repo.UsersCheckout(t.Branch); checkout != nil {
		return fmt.Errorf("its branch %s is checked out in %s; switch to another there", t.Branch, checkout.Path)
	}
	return cmp.Or(t.Repo.CheckNewBranch(t.Branch), t.Repo.CheckNewBranch(t.Target))
}
