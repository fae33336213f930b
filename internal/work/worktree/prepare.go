package worktree

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
)

// Prepare gives a tree what a checkout lacks: its submodules, what the post-checkout hook makes, and the task's
// `copy` and `setup`. Whatever that changes is no part of the task's work. It returns what a person should know.
//
// If setup fails, the error is a [*CommandError], and the tree is ready in every other way.
func (t *Tree) Prepare(ctx context.Context, task *plan.Task, sh *Shell) (warnings []ledger.Warning, err error) {
	fresh := !t.State.Prepared
	// A merge that an earlier attempt left open may have its markers in the files that setup reads.
	needsSetup := len(task.Setup) > 0 && !t.Unfinished() && (t.State.Services || len(task.Teardown) > 0 || !slices.Equal(t.State.Setup, task.Setup))
	// Line-end rules and filters can make git see a change in a file that it has just checked out.
	mayChange := needsSetup || fresh && (len(task.Copy) > 0 || sh.Hooks && t.Hooks.Has(ctx, "post-checkout") || exists(filepath.Join(t.Top, ".gitattributes")))
	var before map[string]string
	if mayChange && (t.State.Prepared || t.State.HasWork || t.Unfinished()) {
		if before, _, err = t.changedPaths(ctx); err != nil {
			return nil, err
		}
	}

	if fresh {
		if warnings, err = t.afterCheckout(ctx, sh); err != nil {
			return nil, err
		}
	}
	copyWarnings, err := t.copyFiles(ctx, task.Copy)
	if err != nil {
		return nil, err
	}
	sh.teardown = append(sh.teardown, task.Teardown...)
	setupErr := sh.register(ctx, t, needsSetup)
	if needsSetup && setupErr == nil {
		t.State.Setup = nil
		setupErr = t.watchGit(func() (err error) {
			t.State.Services, err = sh.setUp(ctx, task.Setup)
			return err
		})
		if setupErr == nil {
			t.State.Setup = task.Setup
		}
	}
	if mayChange && t.State.Branch != "" { // Nothing is ever committed in a tree that has no branch.
		if err := t.takeBaseline(context.WithoutCancel(ctx), before); err != nil {
			return nil, err
		}
	}
	if fresh {
		t.State.Prepared, t.State.PreparedAt = true, time.Now()
	}
	return append(warnings, copyWarnings...), cmp.Or(t.SaveState(), setupErr)
}

func (t *Tree) afterCheckout(ctx context.Context, sh *Shell) ([]ledger.Warning, error) {
	if err := t.UpdateSubmodules(ctx); err != nil || !sh.Hooks {
		return nil, err
	}
	head, err := t.Head(ctx)
	if err != nil {
		return nil, err
	}
	err = t.watchGit(func() error {
		return t.Hooks.Run(ctx, sh, "post-checkout", strings.Repeat("0", len(head)), string(head), "1")
	})
	if failure, failed := errors.AsType[*CommandError](err); failed { // Git does not undo a checkout for that either.
		return []ledger.Warning{{Kind: "hook", Text: failure.Error()}}, nil
	}
	return nil, err
}

// changedPaths returns a digest of each path that differs from HEAD or is untracked, and the ignored paths.
func (t *Tree) changedPaths(ctx context.Context) (changed map[string]string, ignored []string, err error) {
	entries, err := t.status(ctx, nil)
	changed = map[string]string{}
	for _, entry := range entries {
		if entry.ignored {
			ignored = append(ignored, entry.path)
		} else {
			changed[entry.path] = t.digest(entry.path) + entry.submodule
		}
	}
	return changed, ignored, err
}

// takeBaseline notes what has changed since before. Before is nil in a tree that no agent has worked in.
func (t *Tree) takeBaseline(ctx context.Context, before map[string]string) (err error) {
	changed, ignored, err := t.changedPaths(ctx)
	if err != nil {
		return err
	}
	if t.State.BaselineHead, err = t.Head(ctx); err != nil {
		return err
	}
	if t.State.Baseline == nil {
		t.State.Baseline = map[string]string{}
	}
	var excluded strings.Builder
	for path, digest := range changed {
		// A file that the agent had changed stays its work, even if setup has changed it again.
		if _, byAgent := before[path]; byAgent && t.State.Baseline[path] != before[path] {
			continue
		}
		t.State.Baseline[path] = digest
		if !strings.Contains(path, "\n") {
			excluded.WriteString("\n/" + globCharacters.ReplaceAllString(path, `\$0`))
		}
	}
	if !t.State.Prepared {
		t.State.Ignored = ignored
	}
	// Excluding the paths keeps an agent's `git add --all` from taking them.
	earlier, err := t.gitFiles().ReadFile("info/exclude")
	if err != nil && !os.IsNotExist(err) {
		return err
	}
	return t.gitFiles().WriteFile("info/exclude", append(earlier, excluded.String()+"\n"...), 0o644)
}

var globCharacters = regexp.MustCompile(`[\\*?\[ ]`)
