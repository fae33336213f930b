package orchestrator

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// doneTrailer, on a commit that Bloom did not land, finishes the task that it names.
const doneTrailer = "Bloom-Done"

// hands watches the branches on which people can finish tasks.
type hands struct {
	source gitstate.Hash
	// tasks has those that each branch can finish, and seen its tip when it was last looked at.
	tasks map[destination][]int
	seen  map[destination]git.Hash
}

// noticeHandwork finishes the tasks that people have finished through git.
func (r *runner) noticeHandwork(ctx context.Context, s *situation, _ *agenda) (bool, error) {
	if r.hands.source != s.board.Adoption.Source {
		r.hands = r.watchBranches(ctx, s.board)
	}
	for to, tasks := range r.hands.tasks {
		tip, err := to.repo.Store.Branch(to.target)
		if err != nil {
			return false, err
		}
		// While this runner moves a branch, it is about to say where to.
		if l := r.lanes[to]; tip == r.hands.seen[to] || tip == "" || l != nil && len(l.landing) > 0 {
			continue
		}
		finished, err := r.finishedOn(ctx, s.board, to, tip, tasks)
		if err != nil {
			return false, err
		}
		changed, settled, err := r.finishByHand(ctx, s.board, finished)
		if settled {
			r.hands.seen[to] = tip
		}
		if changed || err != nil {
			return changed, err
		}
	}
	return false, nil
}

// skipOwn spares the search of commits that this runner has just landed on what it had searched already.
func (h *hands) skipOwn(to destination, from, tip git.Hash) {
	if seen, watched := h.seen[to]; watched && seen == from {
		h.seen[to] = tip
	}
}

func (r *runner) watchBranches(ctx context.Context, board *ledger.Board) hands {
	h := hands{source: board.Adoption.Source, tasks: map[destination][]int{}, seen: map[destination]git.Hash{}}
	mainlines := map[*repos.Repo]string{}
	for i := range board.Len() {
		t := board.Task(i)
		repo, err := r.project.Repo(ctx, t.Repo)
		if err != nil {
			continue
		}
		if mainlines[repo] == "" {
			mainlines[repo] = repo.Mainline(ctx, board.Adoption.Mainline)
		}
		main := mainlines[repo]
		for _, branch := range slices.Compact([]string{main, t.Target(board.Adoption.ID, main)}) {
			h.tasks[destination{repo, branch}] = append(h.tasks[destination{repo, branch}], i)
		}
	}
	return h
}

// finishByHand records each finish. It says whether any was new, and whether none has to be tried again.
func (r *runner) finishByHand(ctx context.Context, board *ledger.Board, finished []*ledger.FinishByHand) (changed, settled bool, err error) {
	settled = true
	for _, op := range finished {
		before, err := r.project.ProgressOf(op.Key)
		if err != nil {
			return changed, false, err
		}
		if slices.Contains(before.Counted, op.Commit) {
			continue
		}
		if before.Offered() && before.Commit == op.Commit {
			merged, err := r.noticeMerge(ctx, board, op.Task, before)
			if changed, settled = changed || merged, settled && merged; err != nil {
				return changed, false, err
			}
			continue
		}
		if err := r.project.Store().Do(ctx, op); gitstate.IsRefusal(err) {
			settled = false
			continue
		} else if err != nil {
			return changed, false, err
		}
		if i, _ := board.Find(op.Task); before.Status != plan.Done {
			r.completed(board.Task(i), before, &ledger.Landed{Target: op.Target, Commit: op.Commit, ByHand: true})
		}
		changed = true
	}
	return changed, settled, nil
}

func (r *runner) finishedOn(ctx context.Context, board *ledger.Board, to destination, tip git.Hash, tasks []int) ([]*ledger.FinishByHand, error) {
	span := []string{string(tip)}
	if seen := r.hands.seen[to]; seen != "" {
		span = append(span, "^"+string(seen))
	}
	if to.repo != r.project.Home {
		span = append(span, "--since="+board.Adoption.Since.Add(-time.Second).Format(time.RFC3339))
	} else if board.Adoption.After != "" {
		span = append(span, "^"+string(board.Adoption.After))
	}
	finished, err := r.trailered(ctx, board, to, span, tasks)
	if err != nil {
		return nil, err
	}
	merged, err := r.mergedBranches(ctx, board, to, span, tasks)
	return append(finished, merged...), err
}

// trailered finds the tasks that a commit's trailer says are done.
func (r *runner) trailered(ctx context.Context, board *ledger.Board, to destination, span []string, tasks []int) (finished []*ledger.FinishByHand, err error) {
	trailers, err := to.repo.Trailers(ctx, doneTrailer, span...)
	if err != nil || len(trailers) == 0 {
		return nil, err
	}
	byAgents, err := r.agentCommits(ctx, to.repo, span)
	for _, trailer := range slices.Backward(trailers) {
		for _, i := range namedTasks(board, trailer.Value) {
			if !byAgents[trailer.Commit] && slices.Contains(tasks, i) {
				finished = append(finished, &ledger.FinishByHand{Key: board.Key(i), Target: to.target, Commit: trailer.Commit})
			}
		}
	}
	return finished, err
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

// agentCommits returns the commits in span that Bloom landed. An agent must not finish other tasks by naming them.
func (r *runner) agentCommits(ctx context.Context, repo *repos.Repo, span []string) (map[git.Hash]bool, error) {
	commits, err := landedCommits(ctx, repo, span)
	if err != nil {
		return nil, err
	}
	add := func(tip, base git.Hash) error { return addCommits(ctx, repo, commits, tip, base) }
	// Work that stayed on its branch, or went by pull request, has no merge commit of Bloom's.
	board, err := r.project.Board(ctx)
	for i := 0; err == nil && i < board.Len(); i++ {
		if t := board.Task(i); t.OpenPR || t.Branch != "" && cmp.Or(t.MergeInto, t.Branch) == t.Branch {
			var p *ledger.Progress
			if p, err = board.Progress(i); err == nil && p.Landed != nil && p.Landed.Squashed {
				err = add(p.Landed.Commit, p.Landed.Commit+"^")
			} else if err == nil && p.Base != "" && (p.Landed == nil || !p.Landed.ByHand) && (p.Commit != "" || p.Claim != nil) {
				err = add(cmp.Or(p.Commit, git.Hash(git.Heads+p.Branch)), p.Base)
			}
		}
	}
	return commits, err
}

// landedCommits returns the commits in span that have Bloom's trailer, and those that they merged.
func landedCommits(ctx context.Context, repo *repos.Repo, span []string) (map[git.Hash]bool, error) {
	landings, err := repo.Trailers(ctx, ledger.TaskTrailer, span...)
	commits := map[git.Hash]bool{}
	for _, landed := range landings {
		if err == nil {
			err = addCommits(ctx, repo, commits, landed.Commit, landed.Commit+"^")
		}
	}
	return commits, err
}

func addCommits(ctx context.Context, repo *repos.Repo, commits map[git.Hash]bool, tip, base git.Hash) error {
	found, err := repo.Commits(ctx, string(tip), "^"+string(base))
	for _, commit := range found {
		commits[commit] = true
	}
	return err
}
