package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/text/shellquote"
)

// Hooks runs the user's git hooks in one tree.
type Hooks struct{ tree *Tree }

// Has reports whether the user has a git hook of that name.
func (h Hooks) Has(ctx context.Context, name string) bool {
	s, err := h.tree.pool.settingsOf(ctx, h.tree.Origin) // The tree could not have been made if this failed.
	return err == nil && (slices.Contains(s.hookEvents, name) || isHook(filepath.Join(h.dir(ctx, s), name)))
}

// dir is where git finds the user's hooks.
func (h Hooks) dir(ctx context.Context, s *settings) string {
	return s.hooksDir(h.tree.Origin, cmp.Or(h.tree.Origin.SourceDir(ctx), h.tree.Top))
}

// Run runs one of the user's hooks in the tree, if they have it. A refusal is a [*CommandError].
// It takes the hook from their repository, so it does not matter what the agent has done to the tree's.
func (h Hooks) Run(ctx context.Context, sh *Shell, name string, args ...string) error {
	t := h.tree
	s, err := t.pool.settingsOf(ctx, t.Origin)
	if err != nil || !h.Has(ctx, name) {
		return err
	}
	return sh.logged(CommandError{Purpose: name}, func(output io.Writer) (int, error) {
		spec := sh.spec(output, append([]string{"git", "-c", "core.hooksPath=" + h.dir(ctx, s), "hook", "run", name, "--"}, args...)...)
		spec.Dir, spec.Env = t.Top, append(spec.Env, "GIT_EDITOR=:")
		if name != "post-checkout" {
			spec.Env = append(spec.Env, "GIT_INDEX_FILE="+t.gitFile("index"))
		}
		return t.Confinement.Run(ctx, spec)
	})
}

// RunOnMessage runs prepare-commit-msg and then commit-msg on a message, and returns it as they have left it.
// A hook that lacks a tool is passed over, and skipped is told. A refusal is a [*CommandError], and comes with the message that was refused.
func (h Hooks) RunOnMessage(ctx context.Context, sh *Shell, message string, skipped func(*CommandError)) (_ string, err error) {
	for _, hook := range []string{"prepare-commit-msg", "commit-msg"} {
		message, err = h.runOnMessage(ctx, sh, hook, message)
		if failure, failed := errors.AsType[*CommandError](err); failed && failure.LacksTool() {
			skipped(failure)
		} else if err != nil {
			return message, err
		}
	}
	return message, nil
}

// runOnMessage runs prepare-commit-msg or commit-msg on a message, and returns the message as the hook has left it.
func (h Hooks) runOnMessage(ctx context.Context, sh *Shell, name, message string) (string, error) {
	if !h.Has(ctx, name) {
		return message, nil
	}
	const file = "COMMIT_EDITMSG"
	t := h.tree
	args := []string{t.gitFile(file)}
	if name == "prepare-commit-msg" {
		args = append(args, "message")
	}
	if err := t.gitFiles().WriteFile(file, []byte(message+"\n"), 0o644); err != nil {
		return message, err
	}
	if err := h.Run(ctx, sh, name, args...); err != nil {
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

// hooksDir is where git finds the user's hooks. A relative path counts from their checkout,
// since hook managers generate ignored files there that a new tree would lack.
func (s *settings) hooksDir(origin *repos.Repo, checkout string) string {
	switch {
	case s.hooksPath == "":
		return filepath.Join(origin.CommonDir, "hooks")
	case filepath.IsAbs(s.hooksPath):
		return s.hooksPath
	}
	return filepath.Join(checkout, s.hooksPath)
}

func isHook(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 && !strings.Contains(filepath.Base(path), ".")
}

// forward has the agent's git run the user's hooks. Whatever installs hooks in the tree then replaces only these scripts.
func (h Hooks) forward(dir string) error {
	entries, _ := os.ReadDir(dir) // Without the folder there are no hooks.
	for _, entry := range entries {
		if hook := filepath.Join(dir, entry.Name()); isHook(hook) {
			script := "#!/bin/sh\nexec " + shellquote.Quote(hook) + " \"$@\"\n"
			if slices.Contains(scanningHooks, entry.Name()) {
				script = fmt.Sprintf(scanningScript, shellquote.Quote(h.tree.gitFile(refusedFile)), shellquote.Quote(hook))
			}
			if entry.Name() == "pre-commit" {
				script += "git write-tree >>" + shellquote.Quote(h.tree.gitFile(passedFile)) + " || true\n"
			}
			if err := h.tree.gitFiles().WriteFile("hooks/"+entry.Name(), []byte(script), 0o755); err != nil {
				return err
			}
		}
	}
	return nil
}

// files returns what the user's hooks need in order to run: their folders, and the scripts that they are links to.
func (h Hooks) files(ctx context.Context, s *settings) (paths []string) {
	t := h.tree
	dirs := []string{h.dir(ctx, s)}
	own, _ := fs.Glob(os.DirFS(t.Origin.CommonDir), "*hooks*") // Besides git's, these are where `bloom hooks install` keeps the user's.
	for _, name := range own {
		dirs = append(dirs, filepath.Join(t.Origin.CommonDir, name))
	}
	if filepath.IsAbs(s.sandbox.previousHooks) {
		dirs = append(dirs, s.sandbox.previousHooks)
	}
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // Without the folder there are no hooks.
		for _, entry := range entries {
			if hook := filepath.Join(dir, entry.Name()); isHook(hook) && t.safeToFollow(ctx, hook) {
				paths = append(paths, hook)
			}
		}
		if filepath.Base(dir) == "_" { // Husky's hooks call the scripts in the folder above theirs.
			dir = filepath.Dir(dir)
		}
		if dir != t.Origin.SourceDir(ctx) && t.safeToFollow(ctx, dir) {
			paths = append(paths, dir)
		}
	}
	return paths
}
