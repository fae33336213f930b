package manual

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/shellquote"
	"github.com/bloom/action/internal/text/slug"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/machine"
)

// search looks at what a branch has gained since it was at an earlier commit.
type search struct {
	env   machine.Env
	board *ledger.Board
	branch
	tip, since git.Hash
	tasks      []int
}

// span returns the arguments of `git log` that select the new commits.
func (s search) span() []string {
	span, adoption := []string{string(s.tip)}, s.board.Adoption
	if s.since != "" {
		span = append(span, "^"+string(s.since))
	}
	if s.repo != s.env.Project.Home {
		return append(span, "--since="+adoption.Since.Add(-time.Second).Format(time.RFC3339))
	}
	if adoption.After != "" {
		span = append(span, "^"+string(adoption.After))
	}
	return span
}

func (s search) finished(ctx context.Context) ([]*ledger.FinishByHand, error) {
	if s.tip == "" {
		return nil, nil
	}
	byTrailer, err := s.trailers(ctx)
	if err != nil {
		return nil, err
	}
	byMerge, err := s.merges(ctx)
	return append(byTrailer, byMerge...), err
}

// trailers finds the tasks that a commit's trailer says are done.
func (s search) trailers(ctx context.Context) (finished []*ledger.FinishByHand, err error) {
	trailers, err := s.repo.Trailers(ctx, ledger.DoneTrailer, s.span()...)
	if err != nil || len(trailers) == 0 {
		return nil, err
	}
	byAgents, err := s.agentCommits(ctx)
	if err != nil {
		return nil, err
	}
	for _, trailer := range slices.Backward(trailers) {
		for _, i := range namedTasks(s.board, trailer.Value) {
			if !byAgents[trailer.Commit] && slices.Contains(s.tasks, i) {
				finished = append(finished, &ledger.FinishByHand{Key: s.board.Key(i), Target: s.name, Commit: trailer.Commit, Trailer: slug.Hash(trailer.Authorship)})
			}
		}
	}
	return finished, nil
}

// namedTasks reads a trailer's value: one id, which may hold anything, or else several.
func namedTasks(board *ledger.Board, value string) (tasks []int) {
	find := func(name string) (int, bool) {
		if i, found := board.Find(name); found {
			return i, true
		}
		id, ours := strings.CutPrefix(name, board.Adoption.ID+"/")
		i, found := board.Find(id)
		return i, ours && found
	}
	if i, found := find(value); found {
		return []int{i}
	}
	for name := range strings.SplitSeq(value, ",") {
		if i, found := find(strings.TrimSpace(name)); found {
			tasks = append(tasks, i)
		}
	}
	return tasks
}

// agentCommits returns the new commits that agents made. An agent must not finish other tasks by naming them.
func (s search) agentCommits(ctx context.Context) (map[git.Hash]bool, error) {
	commits, err := s.landedCommits(ctx)
	for i := 0; err == nil && i < s.board.Len(); i++ {
		var p *ledger.Progress
		if p, err = s.board.Progress(i); err != nil {
			break
		}
		for _, commit := range p.Escaped {
			commits[commit] = true
		}
		// Work that stayed on its branch, or went by pull request, has no merge commit of Bloom's.
		t := s.board.Task(i)
		switch inPlace := t.Branch != "" && cmp.Or(t.MergeInto, t.Branch) == t.Branch; {
		case !t.OpenPR && !inPlace:
		case p.Landed != nil && p.Landed.Squashed:
			err = s.addCommits(ctx, commits, p.Landed.Commit, p.Landed.Commit+"^")
		case p.Base != "" && (p.Landed == nil || !p.Landed.ByHand) && (p.Commit != "" || p.Claim != nil):
			err = s.addCommits(ctx, commits, cmp.Or(p.Commit, git.Hash(git.Heads+p.Branch)), p.Base)
		}
	}
	return commits, err
}

// landedCommits returns the new commits that have Bloom's trailer, and those that they merged.
func (s search) landedCommits(ctx context.Context, options ...string) (map[git.Hash]bool, error) {
	landings, err := s.repo.Trailers(ctx, ledger.TaskTrailer, append(options, s.span()...)...)
	commits := map[git.Hash]bool{}
	for _, landed := range landings {
		if err == nil {
			err = s.addCommits(ctx, commits, landed.Commit, landed.Commit+"^")
		}
	}
	return commits, err
}

func (s search) addCommits(ctx context.Context, commits map[git.Hash]bool, tip, base git.Hash) error {
	found, err := s.repo.Commits(ctx, string(tip), "^"+string(base))
	for _, commit := range found {
		commits[commit] = true
	}
	return err
}

// merges finds the tasks whose branches a person has merged.
func (s search) merges(ctx context.Context) (finished []*ledger.FinishByHand, err error) {
	heads, err := s.heads()
	if err != nil || len(heads) == 0 {
		return nil, err
	}
	arrived, err := s.repo.Commits(ctx, s.span()...)
	heads = slices.DeleteFunc(heads, func(h head) bool { return !slices.Contains(arrived, h.commit) })
	if err != nil || len(heads) == 0 {
		return nil, err
	}
	trunk, trunkErr := s.repo.Commits(ctx, append([]string{"--first-parent"}, s.span()...)...)
	landed, landedErr := s.landedCommits(ctx, "--merges")
	if err := errors.Join(trunkErr, landedErr); err != nil {
		return nil, err
	}
	for _, h := range heads {
		if landed[h.commit] && !h.sealed { // The commit came with another task's landing, so no person has merged it.
			continue
		}
		// A branch that was only made from the target, or brought up to it, has no work of its own.
		hasWork := h.sealed || h.saved || !slices.Contains(trunk, h.commit)
		if !hasWork {
			if hasWork, err = s.repo.CommittedOn(ctx, h.branch, h.commit); err != nil {
				return nil, err
			}
		}
		if hasWork {
			finished = append(finished, &ledger.FinishByHand{Key: s.board.Key(h.task), Target: s.name, Commit: h.commit})
		}
	}
	return finished, nil
}

// head is where an unfinished task's work has got to.
type head struct {
	task   int
	branch string
	commit git.Hash
	// sealed and saved say that the commit is known to be the work of the task's agent.
	sealed, saved bool
	begun         bool
}

func (s search) heads() (heads []head, err error) {
	unfinished, results := map[string]int{}, map[git.Hash]bool{}
	for _, i := range s.tasks {
		t, status := s.board.Task(i), s.board.Status(i)
		if t.Branch == "" && (status == plan.Done || status == plan.Todo && !s.board.Recorded(i)) {
			continue
		}
		p, err := s.board.Progress(i)
		if err != nil {
			return nil, err
		}
		if p.Status == plan.Done {
			results[p.Commit] = true
			continue
		}
		h := head{task: i, branch: cmp.Or(p.Branch, t.Branch), commit: p.Commit, sealed: p.Commit != "", begun: p.Branch != ""}
		unfinished[h.branch]++
		if h.branch == "" || h.branch == s.name || p.Claim != nil {
			continue
		}
		if err := s.findTip(&h, p); err != nil {
			return nil, err
		}
		if h.commit != "" && h.commit != p.Base && (p.BaseIsExact() || h.commit != p.Found.Tip) && !slices.Contains(p.Escaped, h.commit) {
			heads = append(heads, h)
		}
	}
	// On a branch that tasks share, commits belong to the one that has begun.
	return slices.DeleteFunc(heads, func(h head) bool { return results[h.commit] || unfinished[h.branch] > 1 && !h.begun }), nil
}

func (s search) findTip(h *head, p *ledger.Progress) error {
	if h.sealed {
		return nil
	}
	key := s.board.Key(h.task)
	tip, tipErr := s.repo.Tip(h.branch)
	saved, savedErr := s.repo.Store.Work(key.WorkPrefix())
	// A branch is often deleted as it is merged.
	h.commit = cmp.Or(tip, saved[key.WorkName(p.WorkClone)])
	h.saved = h.commit == saved[key.WorkName(p.WorkClone)] && p.BaseIsExact()
	return errors.Join(tipErr, savedErr)
}

// warnOfLostWork warns about the done tasks whose work went when the branch was reset or deleted. It reports whether any warning is new.
func (s search) warnOfLostWork(ctx context.Context) (warned bool, err error) {
	if err := work.Observe(ctx, s.repo, s.name, s.tip); err != nil {
		return false, err
	}
	if lost, err := work.LostCommits(s.repo, s.name); err != nil || !lost && s.tip != "" {
		return false, err
	}
	round, err := s.board.Round()
	if err != nil {
		return false, err
	}
	var candidates []*ledger.Progress
	var commits []git.Hash
	for _, i := range s.tasks {
		if s.board.Status(i) != plan.Done {
			continue
		}
		p, err := s.board.Progress(i)
		if err != nil {
			return false, err
		}
		at := p.Landed
		known := slices.ContainsFunc(p.Warnings, func(w ledger.Warning) bool { return w.Kind == lostWork })
		if at != nil && at.Target == s.name && !at.NoChanges && !known && !round.Shipped(p) && (!at.Local || !s.repo.Store.Shared()) {
			candidates, commits = append(candidates, p), append(commits, at.Commit)
		}
	}
	missing, err := s.repo.Commits(ctx, revisions(commits, s.tip)...)
	for _, p := range candidates {
		if err != nil || !slices.Contains(missing, p.Landed.Commit) {
			continue
		}
		var kept bool
		if kept, err = work.StillLanded(ctx, s.repo, p); !kept && err == nil {
			warned = true
			text := fmt.Sprintf("it is done, but its work is no longer on %s or any other branch; `%s` runs it again", s.name, shellquote.Command("reset", p.ID))
			err = s.env.Warn(ctx, ledger.Key{Plan: s.board.Adoption.ID, Task: p.ID}, lostWork, text)
		}
	}
	return warned, err
}

const lostWork = "work_lost"

// revisions returns the arguments of `git rev-list` for what the commits have and tip lacks.
func revisions(commits []git.Hash, tip git.Hash) []string {
	args := []string{"--not", string(cmp.Or(tip, git.EmptyTree)), "--not"}
	for _, commit := range commits {
		args = append(args, string(commit))
	}
	return args
}
