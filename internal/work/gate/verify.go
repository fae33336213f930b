package gate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work/job"
	"github.com/bloom/action/internal/work/worktree"
)

// Verifier runs the verify that some tasks share, in a tree that holds only a commit and what their `copy` and `setup` make.
// It is the one way to run verify. The caller closes it.
type Verifier struct {
	Pool  *worktree.Pool
	Repo  *repos.Repo
	Tasks []*plan.Task
	Shell worktree.Shell
	// Passes, if set, spares the runs that have passed before.
	Passes *Passes
	// Varying has the paths in which the commits of later runs may differ. Those runs share one tree, unless setup may have seen such a path.
	Varying []string
	// Announce, if set, is told what each further run is for.
	Announce func(what string)
	// Waiting, if set, is told now and then of a run that takes long.
	Waiting func(what string)

	tree     *worktree.Tree
	sh       *worktree.Shell
	prepared *worktree.Prepared
	output   lastLine
	// commandFailed says that the last run ended because a verify command did, and not for a timeout or its setup.
	commandFailed bool
}

// Once is [Verifier.Run] for a verifier that has no other commit to try.
func (v *Verifier) Once(ctx context.Context, commit git.Hash) (*job.Ending, error) {
	defer v.Close(ctx)
	return v.Run(ctx, commit)
}

// Run returns why a commit fails, or nil. An error means that it could not be tried.
func (v *Verifier) Run(ctx context.Context, commit git.Hash) (*job.Ending, error) {
	pass, err := v.Passes.find(ctx, v, commit)
	if err != nil {
		return nil, err
	} else if pass.known {
		fmt.Fprintln(v.Shell.Log, "[bloom] verify has passed on these files before")
		return nil, nil
	}
	limit := v.Tasks[0].TimeLimit()
	running, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	stopTelling := v.tellOfWaiting(running, limit)
	if err = v.prepare(running, commit); err == nil {
		err = v.sh.Run(running, "verify", v.Tasks[0].Verify)
	}
	stopTelling()
	fullDisk := v.Repo.FullDisk()
	failure, failed := errors.AsType[*worktree.CommandError](err)
	ending, refused := errors.AsType[*job.Ending](err)
	v.commandFailed = failed && failure.Purpose == "verify" && !refused && running.Err() == nil
	if err != nil && ctx.Err() == nil {
		pass.forget()
	}
	switch {
	case err == nil:
		pass.remember()
		return nil, nil
	case ctx.Err() != nil:
		return nil, err
	case fullDisk != "" || failed && strings.Contains(strings.ToLower(failure.Output), "no space left on device"):
		return nil, fmt.Errorf("the disk that holds %s filled up during verify; make room there", cmp.Or(fullDisk, v.Repo.WorktreesDir()))
	case refused:
		return ending, nil
	case failed:
		ending = job.FailWith(briefing.VerifyFailed, failure.Summary(), failure.Output)
		ending.Reason = failure.Error()
		return ending, nil
	case running.Err() != nil:
		return job.FailWith(briefing.VerifyFailed, fmt.Sprintf("verify timed out after %v", limit), ""), nil
	}
	return nil, err
}

// tellOfWaiting says, at ever longer intervals, what a run last printed. Where no log is shown, only that tells slow tests from ones that never end.
func (v *Verifier) tellOfWaiting(ctx context.Context, limit time.Duration) (stop func()) {
	if v.Waiting == nil {
		return func() {}
	}
	interval, ticks := min(30*time.Second, limit/4), 0
	return job.Every(ctx, interval, func(context.Context) {
		if ticks++; ticks&(ticks-1) == 0 && time.Duration(ticks)*interval < limit { // The count is a power of two.
			v.Waiting(fmt.Sprintf("still waiting for `%s` after %v of at most %v; its last line is %q",
				strings.Join(v.Tasks[0].Verify, "; "), time.Duration(ticks)*interval, limit, v.output.last()))
		}
	})
}

// lastLine remembers the last line of text that is written to it. It is safe for concurrent use.
type lastLine struct{ line atomic.Value }

func (l *lastLine) Write(p []byte) (int, error) {
	if text := bytes.TrimSpace(p); len(text) > 0 {
		l.line.Store(string(text[bytes.LastIndexByte(text, '\n')+1:]))
	}
	return len(p), nil
}

func (l *lastLine) last() string {
	line, _ := l.line.Load().(string)
	return words.Line(line, 120)
}

// Prepare returns a tree that is ready for verify on a commit, and the variables of its commands. It lasts until the next run.
func (v *Verifier) Prepare(ctx context.Context, commit git.Hash) (*worktree.Tree, []string, error) {
	if err := v.prepare(ctx, commit); err != nil {
		return nil, nil, err
	}
	return v.tree, v.sh.Env, nil
}

func (v *Verifier) prepare(ctx context.Context, commit git.Hash) (err error) {
	if v.prepared != nil && v.prepared.Switch(ctx, commit) {
		return nil
	}
	v.Close(ctx)
	if v.tree, err = v.Pool.New(ctx, v.Repo, worktree.Checkout{Commit: commit, Sandbox: v.Shell.Sandbox, Guard: v.Shell.Guard}); err != nil {
		return err
	}
	shell := v.Shell
	shell.Log = io.MultiWriter(&v.output, shell.Log)
	shell.Env = append(withoutCheckout(shell.Env, v.Repo.SourceDir(ctx), v.tree.Top, shell.Log), "CI=true")
	if v.sh, err = v.Pool.NewShell(shell); err != nil {
		return err
	}
	prepare := func() error {
		for _, t := range distinctSetups(v.Tasks) {
			if _, err := v.tree.Prepare(ctx, t, v.sh); err != nil { // Setup's warnings are dropped, since the task's attempt has shown them.
				return err
			}
		}
		return nil
	}
	if task := v.Tasks[0]; len(v.Varying) == 0 || len(task.Setup) == 0 || len(task.Teardown) > 0 {
		return prepare()
	}
	v.prepared, err = v.tree.PrepareToSwitch(ctx, commit, v.Varying, prepare)
	return err
}

// distinctSetups returns one task for each way in which the tasks prepare a tree.
func distinctSetups(tasks []*plan.Task) (distinct []*plan.Task) {
	for _, t := range tasks {
		same := func(other *plan.Task) bool {
			return slices.Equal(other.Copy, t.Copy) && slices.Equal(other.Setup, t.Setup) && slices.Equal(other.Teardown, t.Teardown)
		}
		if !slices.ContainsFunc(distinct, same) {
			distinct = append(distinct, t)
		}
	}
	return distinct
}

func (v *Verifier) announce(what string) {
	if fmt.Fprintln(v.Shell.Log, "[bloom]", what); v.Announce != nil {
		v.Announce(what)
	}
}

// Close runs teardown, and gives the tree back.
func (v *Verifier) Close(ctx context.Context) {
	if v.sh != nil {
		if err := v.sh.Close(ctx); err != nil {
			fmt.Fprintf(v.Shell.Log, "[bloom] %v\n", err)
		}
	}
	if v.tree != nil {
		_ = v.Pool.Release(v.tree) // The tree holds no work, and `bloom gc` removes what is left.
	}
	v.tree, v.sh, v.prepared = nil, nil, nil
}

// NamesTask reports whether a file of a commit may make verify depend on which task it runs for. Plans are
// left out, since their verify commands are looked at directly, and so is prose.
func NamesTask(ctx context.Context, repo *git.Repo, commit git.Hash, planFile string) (bool, error) {
	args := []string{"grep", "--quiet", "--fixed-strings", "BLOOM_TASK", string(commit), "--", ":(top,exclude,literal)" + planFile, ":(top,exclude)*.md"}
	for _, name := range append(plan.FileNames(), config.FileName) {
		args = append(args, ":(top,exclude,glob)**/"+name)
	}
	_, err := repo.Exec(ctx, git.Call{Args: args, Env: []string{"GIT_LITERAL_PATHSPECS=0"}, Dir: cmp.Or(repo.Top, repo.GitDir)})
	if git.ExitedWith(err, 1) {
		return false, nil
	}
	return err == nil, err
}
