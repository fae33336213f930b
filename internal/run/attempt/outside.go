package attempt

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/machine"
	"github.com/bloom/action/internal/work/worktree"
)

// outside watches what a turn does beyond its own branch. With the guard off nothing stops
// an agent from reaching the user's checkout or a target, but the user is told if it has.
type outside struct {
	env    machine.Env
	work   *work.Task
	tree   *worktree.Tree
	holder ledger.Holder
	script bool

	began time.Time
	// tips has the target and the default branch as they were, by ref.
	tips map[string]git.Hash
	// checkout is the user's, and mentioned has the paths in it that the agent's output names.
	checkout  string
	pattern   *regexp.Regexp
	mentioned map[string]bool
	// settings has the CLI's own settings files that the turn has changed. Those stay writable under the guard.
	settings []string
}

func (a *attempt) watchOutside(ctx context.Context) (*outside, error) {
	o := &outside{
		env: a.env, work: a.work, tree: a.place.tree, holder: a.spec.Holder, script: a.agent.IsShell(),
		began: time.Now(), checkout: a.work.Repo.SourceDir(ctx), mentioned: map[string]bool{},
	}
	// The commands in the prompt name the plan's file after -f, which is no sign of an edit.
	o.pattern = regexp.MustCompile(`(-f '?)?` + regexp.QuoteMeta(o.checkout) + `/([^\s'"]+)`)
	var err error
	o.tips, err = o.readTips(ctx)
	return o, err
}

// readTips returns the tips of the target and the default branch: in this clone, and on the remote as far as is known.
func (o *outside) readTips(ctx context.Context) (map[string]git.Hash, error) {
	repo, tips := o.work.Repo, map[string]git.Hash{}
	for _, branch := range []string{o.work.Target, repo.DefaultBranch(ctx)} {
		if branch == o.work.Branch {
			continue
		}
		var errs [3]error
		tips[branch+" local"], errs[0] = repo.Ref(git.Heads + branch)
		tips[branch+" shared"], errs[1] = repo.Store.Branch(branch)
		tips[branch+" pushed"], errs[2] = o.tree.Ref(repo.TrackingRef(branch))
		if err := errors.Join(errs[:]...); err != nil {
			return nil, err
		}
	}
	return tips, nil
}

func (o *outside) noteOutput(line string) {
	if o.script || o.checkout == "" || len(o.mentioned) > 1000 || !strings.Contains(line, o.checkout) {
		return
	}
	for _, match := range o.pattern.FindAllStringSubmatch(line, -1) {
		if match[1] == "" {
			o.mentioned[match[2]] = true
		}
	}
}

// report stores a warning for whatever the turn has done outside, and copies a script's branches and tags to the user's repository.
func (o *outside) report(ctx context.Context) error {
	if err := errors.Join(o.tree.Recover(), o.checkTargets(ctx)); err != nil {
		return err
	}
	if o.script {
		return o.copyRefsBack(ctx)
	}
	if len(o.settings) > 0 {
		const text = "%s changed during its agent's turn; look at that before you use the agent yourself, since its settings can run commands as you"
		if err := o.warn(ctx, "settings_changed", text, words.Some(o.settings)); err != nil {
			return err
		}
	}
	return o.checkCheckout(ctx)
}

func (o *outside) warn(ctx context.Context, kind, format string, args ...any) error {
	return o.env.Warn(ctx, o.holder.Key, kind, fmt.Sprintf(format, args...))
}

// checkTargets looks for the turn's own commits on the target and the default branch. No gate has seen those.
func (o *outside) checkTargets(ctx context.Context) error {
	authored := o.tree.Authored()
	now, err := o.readTips(ctx)
	if err != nil || len(authored) == 0 || maps.Equal(now, o.tips) {
		return err
	}
	if err := o.tree.Export(); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if now[name] == o.tips[name] {
			continue
		}
		gained, err := o.work.Repo.Beyond(ctx, []git.Hash{now[name]}, []git.Hash{o.tips[name], o.tree.State.Base})
		if err != nil {
			return err
		}
		escaped := slices.DeleteFunc(slices.Clone(authored), func(commit git.Hash) bool { return !gained[commit] })
		if len(escaped) == 0 {
			continue
		}
		branch, _, _ := strings.Cut(name, " ")
		err = errors.Join(
			o.env.State.Do(ctx, &ledger.Warn{Key: o.holder.Key, Escaped: escaped}),
			o.warn(ctx, "target_moved", "its own commits reached %s during its attempt, without passing its gates", branch))
		if err != nil {
			return err
		}
	}
	return nil
}

// checkCheckout looks for files of the user's checkout that changed during the turn. The user
// may be working there too, so it takes a sign that points at the agent: its output names the file.
func (o *outside) checkCheckout(ctx context.Context) error {
	var edited []string
	for name := range o.mentioned {
		if o.changedInTurn(name) {
			edited = append(edited, name)
		}
	}
	if len(edited) == 0 {
		return nil
	}
	slices.Sort(edited)
	return o.warn(ctx, "checkout_changed", "%s in your checkout changed while its agent was using that path; see `git status` in %s", words.Some(edited), o.checkout)
}

func (o *outside) changedInTurn(name string) bool {
	// A file's time comes from a coarser clock than the turn's.
	const slack = 20 * time.Millisecond
	info, err := os.Lstat(filepath.Join(o.checkout, name))
	return err == nil && !info.IsDir() && info.ModTime().After(o.began.Add(-slack)) && !strings.HasPrefix(name, ".git/")
}

// copyRefsBack gives the user's repository the branches and tags that a script has made or moved. A script is the user's own.
func (o *outside) copyRefsBack(ctx context.Context) error {
	changed, err := o.tree.ChangedRefs()
	if err != nil || len(changed) == 0 {
		return err
	}
	if err := o.tree.Export(); err != nil {
		return err
	}
	for _, ref := range changed {
		current, err := o.work.Repo.Ref(ref.Name)
		if err != nil {
			return err
		}
		if current == ref.New || strings.HasPrefix(ref.Name, "refs/remotes/") {
			continue
		}
		why := o.whyNotMoved(ctx, ref, current)
		if why == "" {
			o.env.Events.Info(o.holder.Task, "its script has changed "+strings.TrimPrefix(ref.Name, git.Heads)+" in your repository")
			err = o.work.Repo.UpdateRefs(ctx, nil, ref)
		} else {
			err = o.warn(ctx, "ref_not_moved", "its script moved %s, and Bloom has left yours as it was: %s", strings.TrimPrefix(ref.Name, git.Heads), why)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (o *outside) whyNotMoved(ctx context.Context, ref git.RefUpdate, current git.Hash) string {
	repo, board := o.work.Repo, o.work.Board
	branch, isBranch := strings.CutPrefix(ref.Name, git.Heads)
	switch {
	case o.tree.State.Sandboxed():
		return "the script ran in the sandbox"
	case current != ref.Old:
		return "it has moved since the script began"
	case !isBranch:
		return ""
	case branch == repo.DefaultBranch(ctx):
		return "it is the default branch"
	case strings.HasPrefix(branch, "bloom/") || strings.HasPrefix(branch, "bloom-refs/"):
		return "it is one of Bloom's own"
	case repo.CheckoutOf(branch) != nil:
		return "it is checked out"
	}
	for i := range board.Len() {
		if t := board.Task(i); t.Repo == o.work.Def.Repo && t.Target(board.Adoption.ID, "") == branch {
			return "it is the target of " + t.ID
		}
	}
	return ""
}
