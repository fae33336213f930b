package ship

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/review/target"
	"github.com/bloom/action/internal/run/mergequeue"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work"
)

// rebase replays the plan's branch onto the default branch, as one commit for each task and
// each commit of a person's. It refuses if that does not end with the files that are verified.
func (s *shipping) rebase(ctx context.Context, c *cargo, verified git.Hash, shipment *ledger.Shipment) ([]gitstate.Op, error) {
	history, err := target.FirstParents(ctx, c.own.Repo, c.caughtUp, c.main)
	if err != nil {
		return nil, err
	}
	history = withoutRejected(history)
	// A task that was amended gets one commit if its later changes can be moved up, and else several.
	for _, groups := range [][][]git.Commit{groupByTask(history, true), groupByTask(history, false)} {
		notes, err := s.replay(ctx, c, groups, shipment)
		if err != nil {
			return nil, err
		}
		if shipment.Commit == "" {
			continue
		}
		if tree, err := c.own.Repo.TreeOf(ctx, shipment.Commit); tree == verified || err != nil {
			return notes, err
		}
	}
	return nil, fmt.Errorf("nothing has changed, since the tasks cannot be replayed one by one on %s to the same files, as happens after a conflict; use --land squash", c.Default)
}

// withoutRejected takes a history that is newest first, and returns the commits that still count, oldest first.
func withoutRejected(history []git.Commit) (kept []git.Commit) {
	rejected := map[string]bool{}
	for _, c := range history {
		switch task := c.Trailer(ledger.RejectedTrailer); {
		case task != "":
			rejected[task] = true
		case !rejected[c.Trailer(ledger.TaskTrailer)] && c.Trailer(catchUpTrailer) == "":
			kept = append(kept, c)
		}
	}
	slices.Reverse(kept)
	return kept
}

// groupByTask puts a task's commits together: those that follow each other, or with gather all of them.
func groupByTask(history []git.Commit, gather bool) (groups [][]git.Commit) {
	latest := map[string]int{}
	for _, c := range history {
		task := c.Trailer(ledger.TaskTrailer)
		if i, seen := latest[task]; seen && task != "" && (gather || i == len(groups)-1) {
			groups[i] = append(groups[i], c)
			continue
		}
		latest[task], groups = len(groups), append(groups, []git.Commit{c})
	}
	return groups
}

// replay makes a commit of each group. It leaves the shipment without a commit if one conflicts.
func (s *shipping) replay(ctx context.Context, c *cargo, groups [][]git.Commit, shipment *ledger.Shipment) (notes []gitstate.Op, _ error) {
	repo, onto := c.own.Repo, c.main
	shipment.Commit, shipment.Replayed = "", map[git.Hash]git.Hash{}
	for _, group := range groups {
		tip := onto
		for _, commit := range group {
			next, conflict, err := work.Replay(ctx, repo, work.Work{Base: commit.Parents[0], Tip: commit.Hash}, tip, git.Commit{Scratch: true, Message: "Replay"})
			if err != nil || conflict != nil {
				return nil, err
			}
			tip = next
		}
		if tip == onto {
			continue
		}
		last := group[len(group)-1]
		made, note, err := s.describe(c, last)
		if err != nil {
			return nil, err
		}
		if made.Tree, err = repo.TreeOf(ctx, tip); err != nil {
			return nil, err
		}
		made.Parents = []git.Hash{onto}
		if onto, err = repo.Commit(ctx, made); err != nil {
			return nil, err
		}
		shipment.Replayed[onto] = last.Hash
		if note != "" {
			notes = append(notes, &gitstate.AddNote{Commit: onto, Text: note})
		}
	}
	shipment.Commit = onto
	return notes, nil
}

// describe returns the message and the note for the replay of a commit. A task's has its summary.
func (s *shipping) describe(c *cargo, original git.Commit) (made git.Commit, note string, _ error) {
	made = git.Commit{Author: original.Author, Message: original.Message}
	for _, i := range c.branch.Tasks {
		key, t := s.board.Key(i), s.board.Task(i)
		if ledger.TrailerValue(key) != original.Trailer(ledger.TaskTrailer) {
			continue
		}
		p, err := s.board.Progress(i)
		if err != nil {
			return made, "", err
		}
		made.Message = git.WithTrailer(cmp.Or(p.Message, p.Summary, words.Line(t.Label(), 100)), key.Trailer())
		note = mergequeue.Note(key, t, p)
	}
	return made, note, nil
}
