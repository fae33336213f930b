// Package drafts keeps the comments on lines that a person has written and not yet sent.
// They are in the clone's git directory, a file each, so they outlast the page and never reach the remote.
package drafts

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/flock"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/slug"
	"github.com/bloom/action/internal/text/textfile"
	"github.com/bloom/action/internal/work/change"
)

// Draft is a comment for a task's agent.
type Draft struct {
	ID   string `json:"id"`
	Plan string `json:"plan"`
	Task string `json:"task"`
	// Round is the one that Task belongs to. A later round may give the same id to another task.
	Round int    `json:"round"`
	Repo  string `json:"repo,omitempty"`
	// Commit has the line: it is the tip of the diff that was read, or its base if the line was removed.
	Commit git.Hash `json:"commit"`
	change.Comment
	Created time.Time `json:"created,omitzero"`
	// At is where [Locate] has found the line. It is not stored.
	At *change.Place `json:"at,omitempty"`
	// RoundEnded says that the plan has begun a later round, so no task is left to send it to. It is not stored.
	RoundEnded bool `json:"round_ended,omitempty"`
}

// Store is the folder of a clone's drafts.
type Store string

// In returns the drafts of a repository.
func In(home *repos.Repo) Store { return Store(home.DataDir("drafts")) }

func (s Store) file(id string) string { return filepath.Join(string(s), slug.Hash(id)+".json") }

// All returns every plan's drafts, oldest first.
func (s Store) All() ([]Draft, error) {
	entries, err := os.ReadDir(string(s))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	all := []Draft{}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		draft, err := read(filepath.Join(string(s), entry.Name()))
		if err != nil {
			return nil, err
		}
		if draft != nil {
			all = append(all, *draft)
		}
	}
	slices.SortFunc(all, func(a, b Draft) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	return all, nil
}

// Of returns one plan's drafts, oldest first.
func (s Store) Of(board *ledger.Board) ([]Draft, error) {
	all, allErr := s.All()
	round, err := board.Round()
	if err = cmp.Or(allErr, err); err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(draft Draft) bool { return draft.Plan != board.Adoption.ID })
	for i := range all {
		all[i].RoundEnded = all[i].Round != round.Number()
	}
	return all, nil
}

// read returns nil if there is no such file.
func read(file string) (draft *Draft, _ error) {
	data, err := os.ReadFile(file)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	if err = cmp.Or(err, json.Unmarshal(data, &draft)); err != nil {
		return nil, fmt.Errorf("the draft in %s cannot be read (%w); move it away", file, err)
	}
	return draft, nil
}

// Save stores a draft, and returns it. previous is the text that its writer began from. If another
// tab has changed the text since, both are kept, and this one gets a new id. An empty draft is removed.
func (s Store) Save(ctx context.Context, draft Draft, previous string) (Draft, error) {
	if draft.ID == "" || draft.Path == "" || draft.Line < 1 || !git.IsHash(string(draft.Commit)) {
		return draft, errors.New("a draft needs an id, a commit, a path and a line")
	}
	if err := os.MkdirAll(string(s), 0o777); err != nil {
		return draft, err
	}
	lock, err := flock.Acquire(ctx, filepath.Join(string(s), "lock"))
	if err != nil {
		return draft, err
	}
	defer lock.Release()
	stored, err := read(s.file(draft.ID))
	if err != nil {
		return draft, err
	}
	draft.Created, draft.At, draft.RoundEnded = time.Now(), nil, false
	if stored != nil {
		draft.Created, draft.Round = stored.Created, stored.Round
		if stored.Text != previous && stored.Text != draft.Text {
			draft.ID, draft.Created = ledger.NewID("d-"), time.Now()
		}
	}
	if draft.Text == "" {
		return draft, s.Remove(draft.ID)
	}
	data, err := json.Marshal(draft)
	return draft, cmp.Or(err, textfile.Replace(s.file(draft.ID), data, 0o600))
}

// Check returns an error unless all the drafts are still there, so that none is sent twice.
func (s Store) Check(ids []string) error {
	for _, id := range ids {
		if draft, err := read(s.file(id)); draft == nil {
			return cmp.Or(err, errors.New("a comment has been sent or discarded in another tab; close this, and look at those that are left"))
		}
	}
	return nil
}

// Remove deletes drafts.
func (s Store) Remove(ids ...string) error {
	for _, id := range ids {
		if err := os.Remove(s.file(id)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Locate sets At for each draft whose line a diff still has. The others are outdated, as is one whose commit is gone.
func Locate(ctx context.Context, all []Draft, shown change.Change) {
	followers := map[[2]git.Hash]*change.Follower{}
	for i, draft := range all {
		if draft.Repo != shown.RepoName {
			continue
		}
		pair := [2]git.Hash{draft.Commit, shown.Tip}
		if draft.Removed {
			pair[1] = shown.Base
		}
		if followers[pair] == nil {
			follower, err := change.NewFollower(ctx, change.Change{Repo: shown.Repo, Base: pair[0], Tip: pair[1]})
			if err != nil {
				continue
			}
			followers[pair] = follower
		}
		all[i].At, _ = followers[pair].Follow(ctx, change.Place{Path: draft.Path, Line: draft.Line})
	}
}

// LocateInWork is [Locate] without a diff. It looks for each draft's line wherever the work of its task is now.
func LocateInWork(ctx context.Context, p *project.Project, board *ledger.Board, all []Draft) {
	for i, draft := range all {
		if now, err := workOf(ctx, p, board, draft); err == nil {
			Locate(ctx, all[i:i+1], now)
		}
	}
}

// workOf returns a change whose tip has the work of a draft's task: the task's own until it lands, then its target, and after a ship the default branch.
// Its base is the draft's commit, since a line that the task has removed cannot change any more.
func workOf(ctx context.Context, p *project.Project, board *ledger.Board, draft Draft) (now change.Change, err error) {
	round, err := board.Round()
	if err != nil {
		return now, err
	}
	// A repository can be named by its path, and a draft must not open any but the plan's.
	if draft.Repo != "" && !slices.Contains(board.Repos(), draft.Repo) {
		return now, errors.New("the plan has no repository " + draft.Repo)
	}
	now = change.Change{RepoName: draft.Repo, Base: draft.Commit}
	if now.Repo, err = p.Repo(ctx, draft.Repo); err != nil {
		return now, err
	}
	if i, found := board.Find(draft.Task); found && !draft.RoundEnded {
		switch progress, err := board.Progress(i); {
		case err != nil:
			return now, err
		case progress.Status != plan.Done:
			own, _ := change.OfTask(ctx, p, board, i) // Without a tip of its own, the default branch stands in.
			now.Tip = own.Tip
		case progress.Landed != nil && !round.Shipped(progress):
			now.Tip, _ = now.Repo.Store.Branch(progress.Landed.Target) // The same holds for a branch that is gone.
		}
	}
	if now.Tip == "" {
		now.Tip, err = now.Repo.DefaultTip(ctx)
	}
	return now, err
}
