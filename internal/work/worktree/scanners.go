package worktree

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/redact"
	"github.com/bloom/action/internal/text/textfile"
)

// passedFile, in a tree's git directory, lists the git trees that the pre-commit hook has let through.
const passedFile = "bloom-passed"

// refusedFile, in a tree's git directory, has the end of what the scanningHooks printed when they refused something of the agent's.
const refusedFile = "bloom-refused"

var scanningHooks = []string{"pre-commit", "prepare-commit-msg", "commit-msg", "pre-push"}

// scanningScript runs a hook for the agent's git, and keeps the output of a refusal. A pipe would wait for whatever the hook has left running.
const scanningScript = `#!/bin/sh
refused=%s
%s "$@" >"$refused.$$" 2>&1
code=$?
cat "$refused.$$" >&2
[ "$code" = 0 ] || tail -c 16384 "$refused.$$" >>"$refused"
rm -f "$refused.$$"
[ "$code" = 0 ] || exit "$code"
`

// Refused reports whether a hook has refused the agent a commit or a push since it was last asked. It remembers what the hook has quoted.
func (h Hooks) Refused(key ledger.Key) (bool, error) {
	files := h.tree.gitFiles()
	output, err := files.ReadFile(refusedFile)
	if err != nil {
		return false, nil //nolint:nilerr // The file is missing until a hook refuses.
	}
	return true, cmp.Or(h.Remember(key, string(output)), files.RemoveAll(refusedFile))
}

// Remember keeps what a hook's output quotes, so that it is masked in whatever the task's agent says later, in any tree of this clone.
func (h Hooks) Remember(key ledger.Key, output string) error {
	earlier, _ := os.ReadFile(h.quotedFile(key)) // The file is missing until a hook refuses.
	return textfile.Replace(h.quotedFile(key), []byte(strings.Join(redact.Quoted(string(earlier)+"\n"+output), "\n")), 0o600)
}

func (h Hooks) quotedFile(key ledger.Key) string {
	return h.tree.Origin.HookOutputFile(key) + "+quoted"
}

// Refusals returns the variable through which a task's processes learn what to mask because a hook has quoted it.
func (h Hooks) Refusals(key ledger.Key) string {
	return redact.RefusalsVariable + "=" + h.quotedFile(key) + ":" + h.tree.gitFile(refusedFile)
}

// HasScanner reports whether the user has a pre-commit or a pre-push hook of their own. Either may be what keeps their secrets off the remote.
func (p *Pool) HasScanner(ctx context.Context, origin *repos.Repo) bool {
	s, err := p.settingsOf(ctx, origin)
	if err != nil {
		return true
	}
	checkout := cmp.Or(origin.SourceDir(ctx), origin.Dir())
	dir := s.hooksDir(origin, checkout)
	return slices.Contains(s.hookEvents, "pre-commit") || usersHook(checkout, dir, "pre-commit") != "" || usersHook(checkout, dir, "pre-push") != ""
}

// usersHook returns the file that holds the user's own hook of that name, or "". It
// looks past the scripts that only pass a call on, which husky and Bloom install, and past Git LFS's.
func usersHook(checkout, dir, name string) string {
	hook := filepath.Join(dir, name)
	if !isHook(hook) {
		return ""
	}
	script, _ := os.ReadFile(hook) // A hook that cannot be read cannot run either.
	if filepath.Base(dir) == "_" && !strings.Contains(string(script), "git lfs") {
		if script, _ = os.ReadFile(filepath.Join(filepath.Dir(dir), name)); script == nil {
			return ""
		}
	}
	for line := range strings.Lines(string(script)) {
		line = strings.TrimSpace(line)
		if previous, isBlooms := strings.CutPrefix(line, "previous="); isBlooms {
			previous = filepath.Dir(strings.NewReplacer(`"${0%/*}"`, dir, `'\''`, "'", "'", "").Replace(previous))
			if !filepath.IsAbs(previous) {
				previous = filepath.Join(checkout, previous)
			}
			if previous != dir {
				return usersHook(checkout, previous, name)
			}
		}
		if line != "" && line[0] != '#' && !strings.HasPrefix(line, "command -v git-lfs ") && !strings.HasPrefix(line, "git lfs "+name) {
			return hook
		}
	}
	return ""
}

// RunPrePush asks the user's pre-push hook, if they have one, about a push that takes a branch from one commit to another.
// A refusal is a [*CommandError].
func (h Hooks) RunPrePush(ctx context.Context, sh *Shell, branch string, from, to git.Hash) error {
	hook, t := h.PrePush(ctx), h.tree
	if hook == "" {
		return nil
	}
	remote, ref := t.Origin.Origin(), git.Heads+branch
	return sh.logged(CommandError{Purpose: "pre-push"}, func(output io.Writer) (int, error) {
		// Before git 2.40, `git hook run` cannot give a hook any input. The shell runs one that names no interpreter, as git does.
		spec := sh.spec(output, "sh", "-c", `"$0" "$@"`, hook, remote, redact.WithoutLogin(t.Origin.RemoteURL(ctx, remote)))
		spec.Dir, spec.Stdin = t.Top, strings.NewReader(ref+" "+string(to)+" "+ref+" "+string(from)+"\n")
		spec.Env = append(spec.Env, "GIT_LFS_SKIP_PUSH=1") // Bloom uploads the large files when it pushes.
		return t.Confinement.Run(ctx, spec)
	})
}

// PrePush returns the file of the user's own pre-push hook, or "".
func (h Hooks) PrePush(ctx context.Context) string {
	s, err := h.tree.pool.settingsOf(ctx, h.tree.Origin)
	if err != nil {
		return ""
	}
	return usersHook(h.tree.Origin.SourceDir(ctx), h.dir(ctx, s), "pre-push")
}

// Bypassed reports whether the agent has made any of the commits without the pre-commit hook, as `git commit --no-verify` does.
// It cannot tell once a hook manager has installed hooks in the tree itself.
func (h Hooks) Bypassed(ctx context.Context, commits []git.Commit) bool {
	t := h.tree
	if script, _ := t.gitFiles().ReadFile("hooks/pre-commit"); !strings.Contains(string(script), passedFile) {
		return false
	}
	passed, _ := t.gitFiles().ReadFile(passedFile) // The file is missing until a commit has passed.
	authored := t.Authored()
	if !slices.ContainsFunc(commits, func(c git.Commit) bool {
		return slices.Contains(authored, c.Hash) && !strings.Contains(string(passed), string(c.Tree))
	}) {
		return false
	}
	chosen, _ := t.Run(ctx, "config", "--local", "core.hooksPath") // Git fails if the key is not set.
	return chosen == "" || chosen == t.gitFile("hooks") || chosen == os.DevNull
}
