package manual

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/exchange"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/system/proc"
	"github.com/bloom/action/internal/text/textfile"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/machine"
	"github.com/bloom/action/internal/work/seal"
)

// Person is somebody who works on one task by hand.
type Person struct {
	env  machine.Env
	task *work.Task
}

// For returns the person who has the task with an id. It is nil if the task has no work that could be checked out, as a checkpoint has none.
func For(ctx context.Context, p *project.Project, id string) (*Person, error) {
	board, err := p.Board(ctx)
	if err != nil {
		return nil, err
	}
	i, err := board.Lookup(id)
	if err != nil || board.Task(i).Checkpoint || p.Root == "" {
		return nil, err
	}
	env := machine.NewEnv(p, "", func(event.Event) {})
	env.Clone = p.CloneID()
	task, err := env.Work(ctx, board, i)
	return &Person{env, task}, err
}

func (h *Person) path() string { return h.task.Repo.CheckoutDir(h.task.Key) }

// AwaitAgent returns once the runner that held the task has stopped its agent and saved the work, or is gone.
func (h *Person) AwaitAgent(ctx context.Context, claim *ledger.Held) error {
	p := h.env.Project
	for {
		progress, progressErr := p.ProgressOf(h.task.Key)
		leases, err := p.Leases()
		if err = cmp.Or(progressErr, err); err != nil {
			return err
		}
		last := progress.LastAttempt()
		if last.ID != claim.Attempt || last.Outcome != ledger.Superseded || last.Saved || !leases.Expiry(claim).After(h.env.Now()) {
			return proc.EndTagged(claim.Attempt)
		}
		wait := 50 * time.Millisecond
		if last.Clone != h.env.Clone {
			wait = time.Second
			if err := exchange.Pull(ctx, p); err != nil || p.Offline() || p.NoSync() {
				return cmp.Or(err, errors.New("its agent runs elsewhere, and cannot be stopped without the remote"))
			}
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(wait):
		}
	}
}

// CheckOut puts the task's newest work in a linked worktree of the user's own repository, and returns its path. That is "" if there is no commit
// to start from. The agent's own tree would not do, since an editor would obey the git settings and the ignored files that the agent has left there.
func (h *Person) CheckOut(ctx context.Context) (string, error) {
	defer h.env.Pool.Close()
	repo := h.task.Repo
	tip, err := h.newestWork(ctx)
	if tip == "" {
		return "", err
	}
	if existing := repo.FindWorktree(h.path()); existing != nil {
		return h.path(), h.update(ctx, existing, tip)
	}
	if earlier, err := repo.Ref(git.Heads + repos.CheckoutBranch(h.task.Key)); err != nil {
		return "", err
	} else if earlier != "" { // The branch of a deleted checkout is about to move, so its commits are kept first.
		if _, err := h.task.KeepPrivately(ctx, earlier); err != nil {
			return "", err
		}
	}
	_, err = repo.AddWorktree(ctx, h.path(), repos.CheckoutBranch(h.task.Key), tip)
	return h.path(), cmp.Or(err, h.noteHandedBack(tip))
}

// update brings a checkout from an earlier time up to date, unless it has work that has not been handed back.
func (h *Person) update(ctx context.Context, checkout *git.Worktree, tip git.Hash) error {
	if changed, err := h.hasNewWork(ctx, checkout); changed || err != nil {
		return err
	}
	_, err := checkout.Run(ctx, "checkout", "--quiet", "-B", repos.CheckoutBranch(h.task.Key), string(tip))
	return cmp.Or(err, h.noteHandedBack(tip))
}

// noteFile holds the commit up to which the task has the checkout's work.
func (h *Person) noteFile() string { return h.task.Repo.BranchNote(repos.CheckoutBranch(h.task.Key)) }

func (h *Person) noteHandedBack(tip git.Hash) error {
	return textfile.Replace(h.noteFile(), []byte(tip), 0o644)
}

func (h *Person) hasNewWork(ctx context.Context, checkout *git.Worktree) (bool, error) {
	head, headErr := checkout.Head(ctx)
	clean, err := checkout.Clean(ctx)
	noted, _ := os.ReadFile(h.noteFile()) // Without the note, all that it has counts as new.
	return !clean || string(head) != string(noted), cmp.Or(headErr, err)
}

// newestWork returns the commit that an agent would go on from, with whatever its tree has beyond that.
func (h *Person) newestWork(ctx context.Context) (git.Hash, error) {
	if unborn, err := h.task.Repo.Unborn(ctx); unborn || err != nil {
		return "", err
	}
	p, err := h.env.Progress(h.task.Key)
	if err != nil {
		return "", err
	}
	u, err := h.task.Upstream(ctx, p)
	if err != nil {
		return "", err
	}
	tree, current, err := h.env.Tree(ctx, h.task, p)
	if err != nil {
		return "", err
	}
	start, err := h.task.Start(ctx, u, p, current)
	if err != nil || !start.InTree {
		return start.Tip, err
	}
	defer tree.Confinement.Stop()
	files, err := tree.Snapshot(ctx, "Keep the unfinished work of "+h.task.Def.Label())
	if err != nil {
		return "", err
	}
	saved, err := h.task.Continued(ctx, p, files)
	if saved && start.Tip != "" {
		return start.Tip, err
	}
	return files, err
}

// HandBack commits what is left in the person's checkout, as they would, and moves the task's branch there. With no checkout, it does nothing.
func (h *Person) HandBack(ctx context.Context, message string) error {
	repo, checkout := h.task.Repo, h.task.Repo.FindWorktree(h.path())
	if checkout == nil {
		return nil
	}
	if changed, err := h.hasNewWork(ctx, checkout); !changed || err != nil {
		return err
	}
	if err := h.commit(ctx, checkout, cmp.Or(message, h.task.Def.Label())); err != nil {
		return err
	}
	head, headErr := checkout.Head(ctx)
	branch, untouched, err := h.task.LocalBranch()
	if err = cmp.Or(headErr, err); err != nil {
		return err
	}
	noted, _ := os.ReadFile(h.noteFile())
	if has, err := repo.Contains(ctx, head, branch); !has && !untouched && string(branch) != string(noted) {
		return cmp.Or(err, fmt.Errorf("both %s and %s have new commits; run `git merge %[1]s` in the second, and try again", h.task.Branch, h.path()))
	}
	if other := repo.UsersCheckout(h.task.Branch); other != nil {
		return fmt.Errorf("the work in %s cannot go on %s, which is checked out in %s; switch to another branch there", h.path(), h.task.Branch, other.Path)
	}
	if err := repo.UpdateRefs(ctx, nil, git.RefUpdate{Name: git.Heads + h.task.Branch, Old: branch, New: head}); err != nil {
		return err
	}
	p, err := h.env.Progress(h.task.Key)
	if err == nil && p.Base == "" && h.task.Derived { // An agent would otherwise take the branch for one that is left over.
		begun := work.Work{Base: git.Hash(noted), Tip: head}
		err = h.env.Project.Do(ctx, &ledger.SaveWork{Holder: ledger.Holder{Key: h.task.Key}, Work: begun, Clone: h.env.Clone, Branch: h.task.Branch})
	}
	if err != nil {
		return err
	}
	return h.noteHandedBack(head)
}

func (h *Person) commit(ctx context.Context, checkout *git.Worktree, message string) error {
	if clean, err := checkout.Clean(ctx); clean || err != nil {
		return err
	}
	if unmerged, err := checkout.Run(ctx, "ls-files", "--unmerged"); unmerged != "" || err != nil {
		return cmp.Or(err, fmt.Errorf("a merge is unfinished in %s; finish it, and try again", h.path()))
	}
	for _, args := range [][]string{{"add", "--all"}, {"commit", "--quiet", "--message", message}} {
		cmd := exec.CommandContext(ctx, "git", args...) // Bloom's own git commands run no hooks, and this commit is the person's.
		cmd.Dir, cmd.Env = h.path(), append(os.Environ(), h.task.Repo.IdentityEnv()...)
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("the changes in %s cannot be committed; commit them yourself, and try again:\n%s", h.path(), bytes.TrimSpace(output))
		}
	}
	return nil
}

// CheckLandable returns why the task's work cannot land, as far as that is known without running anything. It warns of an edit to a file that steers Bloom.
func (h *Person) CheckLandable(ctx context.Context) error {
	defer h.env.Pool.Close()
	task := h.task
	p, err := h.env.Progress(task.Key)
	if err != nil || p.Claim != nil || p.Offered() { // Claimed work is still changing, and offered work is for the forge to land.
		return err
	}
	u, err := task.Upstream(ctx, p)
	if err != nil {
		return err
	}
	tree, start, err := findWork(ctx, h.env, task, u, p)
	if tree != nil {
		defer tree.Confinement.Stop()
	}
	if err == nil && start.InTree {
		if len(tree.MergeHeads()) > 0 {
			return fmt.Errorf("a merge is unfinished in %s; finish it, and try again", tree.Top)
		}
		start.Tip, err = tree.Snapshot(ctx, "Compare")
	}
	if err != nil || u.Onto.Tip == "" {
		return err
	}
	w, _, err := u.Own(ctx, start.Work)
	if err != nil {
		return nil //nolint:nilerr // Landing has the words for work whose base is lost.
	}
	if _, conflicts, err := task.Repo.MergeTree(ctx, u.Onto.Tip, w.Tip); len(conflicts) > 0 || err != nil {
		return cmp.Or(err, fmt.Errorf("%s conflicts with %s in %s; merge that into your work, or let an agent do so with %s",
			task.Key.Task, u.Onto.Name, words.Some(conflicts), task.Command("reset")))
	}
	if _, _, err := seal.Judge(ctx, task, w, nil); err != nil {
		return err
	}
	steering, steeringErr := h.env.SteeringFiles()
	changes, err := task.Repo.ChangedPaths(ctx, w.Base, w.Tip)
	for _, change := range changes {
		if task.Repo == h.env.Project.Home && plan.Matches(steering, change.Path) {
			text := "its work changes " + change.Path + ", which steers Bloom; that change lands and ships with it"
			h.env.Project.Warnf("%s: %s", task.Key.Task, text)
			err = cmp.Or(err, h.env.Warn(ctx, task.Key, "steering", text))
		}
	}
	return cmp.Or(steeringErr, err)
}
