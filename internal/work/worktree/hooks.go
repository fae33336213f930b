package worktree

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// HasHook reports whether the user has a git hook of that name.
func (t *Tree) HasHook(ctx context.Context, name string) bool {
	s, err := t.pool.settingsOf(ctx, t.Origin) // The tree could not have been made if this failed.
	return err == nil && (slices.Contains(s.hookEvents, name) || isHook(filepath.Join(t.hooksDir(ctx, s), name)))
}

// RunHook runs one of the user's hooks in the tree, if they have it. A refusal is a [*CommandError].
// It takes the hook from their repository, so it does not matter what the agent has done to the tree's.
func (t *Tree) RunHook(ctx context.Context, sh *Shell, name string, args ...string) error {
	s, err := t.pool.settingsOf(ctx, t.Origin)
	if err != nil || !t.HasHook(ctx, name) {
		return err
	}
	return sh.logged(CommandError{Purpose: name}, func(output io.Writer) (int, error) {
		spec := sh.spec(output, append([]string{"git", "-c", "core.hooksPath=" + t.hooksDir(ctx, s), "hook", "run", name, "--"}, args...)...)
		spec.Dir, spec.Env = t.Top, append(spec.Env, "GIT_EDITOR=:")
		if name != "post-checkout" {
			spec.Env = append(spec.Env, "GIT_INDEX_FILE="+t.gitFile("index"))
		}
		return t.Launcher().Run(ctx, spec)
	})
}

// RunMessageHooks runs prepare-commit-msg and then commit-msg on a message, and returns it as they have left it.
// A hook that lacks a tool is passed over, and skipped is told. A refusal is a [*CommandError], and comes with the message that was refused.
func (t *Tree) RunMessageHooks(ctx context.Context, sh *Shell, message string, skipped func(*CommandError)) (_ string, err error) {
	for _, hook := range []string{"prepare-commit-msg", "commit-msg"} {
		message, err = t.runMessageHook(ctx, sh, hook, message)
		if failure, failed := errors.AsType[*CommandError](err); failed && failure.LacksTool() {
			skipped(failure)
		} else if err != nil {
			return message, err
		}
	}
	return message, nil
}

// runMessageHook runs prepare-commit-msg or commit-msg on a message, and returns the message as the hook has left it.
func (t *Tree) runMessageHook(ctx context.Context, sh *Shell, name, message string) (string, error) {
	if !t.HasHook(ctx, name) {
		return message, nil
	}
	const file = "COMMIT_EDITMSG"
	args := []string{t.gitFile(file)}
	if name == "prepare-commit-msg" {
		args = append(args, "message")
	}
	if err := t.gitFiles().WriteFile(file, []byte(message+"\n"), 0o644); err != nil {
		return message, err
	}
	if err := t.RunHook(ctx, sh, name, args...); err != nil {
		return message, err
	}
	edited, err := t.gitFiles().ReadFile(file)
	return strings.TrimSpace(string(edited)), err
}

var missingTool = regexp.MustCompile(`(?i)command not found|: not found|cannot find module|ERR_MODULE_NOT_FOUND|npx canceled|could not determine executable`)

// LacksTool reports whether a hook has failed because a program that it needs is not there, and so has judged nothing.
func (e *CommandError) LacksTool() bool {
	return e.Code == 126 || e.Code == 127 || missingTool.MatchString(e.Output)
}
