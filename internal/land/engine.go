package land

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project/shipment"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/job"
)

// Repo is a repository as a transaction sees it.
type Repo struct {
	// Name is what tasks call it, and Default the branch that the plan's round ships to.
	Name, Default string
	Store         *gitstate.Store
	Git           Git
}

// Git is what the engine needs of a repository's history.
type Git interface {
	work.Git
	shipment.History
}

// SaveWork keeps a commit that no branch has, where every clone can fetch it.
func (r *Repo) SaveWork(ctx context.Context, name string, commit git.Hash) error {
	if err := r.Store.SaveWork(ctx, name, commit); err != nil {
		return err
	}
	return r.Store.Sync(ctx)
}

// Target returns one of the repository's branches.
func (r *Repo) Target(branch string) Target { return Target{r.Store, branch} }

// Host is the files and processes that work on a plan as a whole needs. [Machine] is the real one.
type Host interface {
	// Repo opens a repository by the name that tasks give it, with the plan's branches fetched.
	Repo(ctx context.Context, board *ledger.Board, name string) (*Repo, error)
	// Move returns the move of a branch from one commit to another.
	Move(ctx context.Context, repo *Repo, branch string, from, to git.Hash) (Move, error)
	// Verify runs the verify that some tasks share on a commit. It returns why that fails, or nil.
	Verify(ctx context.Context, board *ledger.Board, repo *Repo, commit git.Hash, tasks []*plan.Task) (*job.Ending, error)
	// CheckMessage returns a commit's message as the user's message hooks leave it, when run on the files of commit.
	CheckMessage(ctx context.Context, board *ledger.Board, repo *Repo, commit git.Hash, message string) (string, error)
	// StandIn returns nil unless a plan's branch, at tip, has commits that people have taken off the default branch, at main.
	StandIn(ctx context.Context, board *ledger.Board, branch Branch, tip, main git.Hash) (*StandIn, error)
	// CheckAgent returns why no agent could work on a task that Bloom adds, or nil.
	CheckAgent(board *ledger.Board) error
}

// Engine moves the branches of one plan as a whole: it is what rejecting, catching up and shipping have in common.
type Engine struct {
	*Manager
	Host Host
}

// Read returns the plan and its round as this clone has them now.
func (e *Engine) Read(ctx context.Context) (*ledger.Board, *ledger.Round, error) {
	board, err := e.Runner.Board(ctx)
	if err != nil {
		return nil, nil, err
	}
	round, err := board.Round()
	return board, round, err
}

// Branch names a branch of one of the plan's repositories.
type Branch struct {
	Repo *Repo
	Name string
}

// Target is the branch as a transaction knows it.
func (b Branch) Target() Target { return b.Repo.Target(b.Name) }

// Is reports whether two values stand for one branch.
func (b Branch) Is(other Branch) bool {
	return b.Repo != nil && other.Repo != nil && b.Target() == other.Target()
}

// Tip returns where the branch is, or "" if it does not exist.
func (b Branch) Tip() (git.Hash, error) { return b.Repo.Store.Branch(b.Name) }

func (b Branch) String() string { return strings.TrimSuffix(b.Name+" in "+b.Repo.Name, " in ") }

// maxRaces bounds how often a transaction starts over because a branch moved under it, or its lock was broken.
const maxRaces = 5

// Transact locks the branches, calls prepare to build and verify the moves, and makes them. If
// somebody else moves one of the branches first, all of that is done again from the new state.
func (e *Engine) Transact(ctx context.Context, branches []Branch, prepare func(context.Context) ([]Move, error)) (err error) {
	// All transactions lock in one order, so that no two wait for each other.
	branches = slices.SortedFunc(slices.Values(branches), func(a, b Branch) int {
		return cmp.Or(cmp.Compare(a.Repo.Name, b.Repo.Name), cmp.Compare(a.Name, b.Name))
	})
	for range maxRaces {
		if err = e.transact(ctx, branches, prepare); !errors.Is(err, gitstate.ErrBranchMoved) && !errors.Is(err, gitstate.ErrLockLost) {
			return err
		}
	}
	return gitstate.Refuse("somebody else has got there first %d times in a row; try again (%w)", maxRaces, err)
}

func (e *Engine) transact(ctx context.Context, branches []Branch, prepare func(context.Context) ([]Move, error)) error {
	txn := e.Begin("")
	defer txn.Abandon()
	moves, err := e.prepareLocked(ctx, txn, branches, prepare)
	ctx, cancel := job.WithGrace(ctx)
	defer cancel()
	if err == nil {
		err = txn.Commit(ctx, moves...)
	}
	if errors.Is(err, gitstate.ErrUnreachable) {
		return err
	}
	_ = txn.Unlock(ctx) // A lock that cannot be given up expires.
	if err != nil {
		_ = e.Recover(ctx) // If this fails too, the next run settles the move that has failed.
	}
	return err
}

func (e *Engine) prepareLocked(ctx context.Context, txn *Txn, branches []Branch, prepare func(context.Context) ([]Move, error)) (moves []Move, err error) {
	for _, branch := range branches {
		err := txn.Verify(ctx, func(ctx context.Context) error {
			return txn.Lock(ctx, branch.Target(), func(context.Context) error { return nil })
		})
		if err != nil {
			return nil, err
		}
	}
	err = txn.Verify(ctx, func(ctx context.Context) error {
		// Whoever had the locks before may have changed the state, or may have died before recording a move.
		if err := e.Runner.State.Fetch(ctx); err != nil {
			return err
		}
		for _, branch := range branches {
			if store := branch.Repo.Store; store != e.Runner.State {
				if err := store.Fetch(ctx); err != nil {
					return err
				}
			}
		}
		if err := e.Recover(ctx); err != nil {
			return err
		}
		moves, err = prepare(ctx)
		return err
	})
	return moves, err
}

// Move returns the move that a record describes.
func (e *Engine) Move(ctx context.Context, board *ledger.Board, repo *Repo, record ledger.Move) (Move, error) {
	record.Repo = repo.Name
	move, err := e.Host.Move(ctx, repo, record.Branch, record.From, record.To)
	if len(record.Reopens) > 0 || record.Shipment != nil {
		move.Record = &planMove{ledger.OnPlan{Plan: board.Adoption.ID}, record}
	}
	return move, err
}

// Targets returns, for each task of a board, the branch that it has landed on or else is to land on.
// A checkpoint has no repository there, and nor has a task whose repository cannot be opened here.
func (e *Engine) Targets(ctx context.Context, board *ledger.Board) (Targets, error) {
	targets, opened := make(Targets, board.Len()), map[string]*Repo{}
	for i := range targets {
		t := board.Task(i)
		if t.Checkpoint {
			continue
		}
		p, err := board.Progress(i)
		if err != nil {
			return nil, err
		}
		repo, known := opened[t.Repo]
		if !known {
			repo, err = e.Host.Repo(ctx, board, t.Repo)
			if opened[t.Repo] = repo; errors.Is(err, gitstate.ErrUnreachable) {
				return nil, err
			}
		}
		if repo != nil {
			targets[i] = Branch{repo, cmp.Or(cmp.Or(p.Landed, &ledger.Landed{}).Target, t.Target(board.Adoption.ID, repo.Default))}
		}
	}
	return targets, nil
}

// Targets has a branch for each task of a plan, in its order.
type Targets []Branch

// On returns the positions of the tasks whose target is a branch.
func (t Targets) On(branch Branch) (tasks []int) {
	for i, target := range t {
		if target.Is(branch) {
			tasks = append(tasks, i)
		}
	}
	return tasks
}
