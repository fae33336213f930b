package ship

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/remedy"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work"
)

// rebase replays the plan's branch onto the default branch, as one commit for each task and
// each commit of a person's. It refuses if that does not end with the files that are verified.
func (s *shipping) rebase(ctx context.Context, b *planBranch, verified git.Hash, shipped *ledger.Shipment) ([]gitstate.Op, error) {
	history, err := work.ReadFirstParents(ctx, b.Branch.Repo.Git, b.merged, b.upstream())
	if err != nil {
		return nil, err
	}
	history = withoutRejected(history)
	// A task that was amended gets one commit if its later changes can be moved up, and else several.
	for _, groups := range [][][]git.Commit{groupByTask(history, true), groupByTask(history, false)} {
		notes, err := s.replay(ctx, b, groups, shipped)
		if err != nil {
			return nil, err
		}
		if shipped.Commit == "" {
			continue
		}
		if tree, err := b.Branch.Repo.Git.TreeOf(ctx, shipped.Commit); tree == verified || err != nil {
			return notes, err
		}
	}
	return nil, fmt.Errorf("nothing has changed, since the tasks cannot be replayed one by one on %s to the same files, as happens after a conflict; %w",
		b.Default, remedy.Flag{Name: "--land squash", Advice: "use --land squash"})
}

// withoutRejected takes a history that is newest first, and returns the commits that still count, oldest first.
func withoutRejected(history []git.Commit) (kept []git.Commit) {
	rejected := map[string]bool{}
	for _, c := range history {
		tasks := c.Trailers(ledger.RejectedTrailer)
		if len(tasks) > 0 && c.Trailer(ledger.TaskTrailer) != "" { // An agent has taken the work out, and has changed later work for that.
			tasks = nil
		}
		for _, task := range tasks {
			rejected[task] = true
		}
		if len(tasks) == 0 && !rejected[c.Trailer(ledger.TaskTrailer)] && c.Trailer(land.CatchUpTrailer) == "" {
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
func (s *shipping) replay(ctx context.Context, b *planBranch, groups [][]git.Commit, shipped *ledger.Shipment) (notes []gitstate.Op, _ error) {
	repo, onto := b.Branch.Repo.Git, b.main
	shipped.Commit, shipped.Replayed = "", map[git.Hash]git.Hash{}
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
		made, note, err := s.describe(b, last)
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
		shipped.Replayed[onto] = last.Hash
		if note != "" {
			notes = append(notes, &gitstate.AddNote{Commit: onto, Text: note})
		}
	}
	shipped.Commit = onto
	return notes, nil
}

// describe returns the message and the note for the replay of a commit. A task's has its summary.
func (s *shipping) describe(b *planBranch, original git.Commit) (made git.Commit, note string, _ error) {
	made = git.Commit{Author: original.Author, Message: original.Message}
	for _, i := range b.tasks {
		key, t := s.board.Key(i), s.board.Task(i)
		if ledger.TrailerValue(key) != original.Trailer(ledger.TaskTrailer) {
			continue
		}
		p, err := s.board.Progress(i)
		if err != nil {
			return made, "", err
		}
		made.Message = git.WithTrailer(cmp.Or(p.Message, p.Summary, words.Line(t.Label(), 100)), key.Trailer())
		note = land.Note(key, t, p)
	}
	return made, note, nil
}
