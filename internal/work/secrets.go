package work

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/redact"
	"github.com/bloom/action/internal/work/secrets"
)

// copies returns the names of what the task's `copy` takes from the user's checkout. A folder ends in a slash.
func (t *Task) copies(ctx context.Context) []string {
	if len(t.Def.Copy) == 0 {
		return nil
	}
	names, _ := plan.MatchCopies(t.Repo.SourceDir(ctx), t.Def.Copy) // Copying reports what is wrong with them.
	return names
}

// CopiedFiles returns the variable through which the task's processes learn the secrets in its copied files.
func (t *Task) CopiedFiles(ctx context.Context) string {
	const most = 200
	var files []string
	for _, name := range t.copies(ctx) {
		path := filepath.Join(t.Repo.SourceDir(ctx), name)
		if info, err := os.Stat(path); err == nil && info.Mode().Type() == os.ModeNamedPipe { // A named pipe can be read only once, so the work tree's copy is read.
			path = filepath.Join(t.Repo.WorktreeDir(t.Key), name)
		}
		entries, notFolder := os.ReadDir(path + "/.")
		if notFolder != nil {
			files = append(files, path)
		}
		for _, entry := range entries {
			if !entry.IsDir() && len(files) < most && filepath.Base(path) != "node_modules" {
				files = append(files, filepath.Join(path, entry.Name()))
			}
		}
	}
	return redact.FilesVariable + "=" + strings.Join(files, string(os.PathListSeparator))
}

// Redactor knows the secrets of this process's environment, and those of the task's copied files.
func (t *Task) Redactor(ctx context.Context) *redact.Redactor {
	return redact.FromEnv(append(os.Environ(), t.CopiedFiles(ctx)))
}

// SecretsCheck returns the check for the task's commits on top of base.
func (t *Task) SecretsCheck(ctx context.Context, base git.Hash) (*secrets.Check, error) {
	pushed, err := t.RemoteTip(t.Branch)
	return &secrets.Check{
		Repo: t.Repo.Repo, Known: t.Redactor(ctx), Allow: t.Def.Secrets.Allow, Protect: t.Def.Protect, Copied: t.copies(ctx), Public: []git.Hash{base, pushed},
	}, err
}

// Unpushed returns those of the commits, which are newest first, that the task's branch on the remote lacks.
func (t *Task) Unpushed(ctx context.Context, commits []git.Commit) ([]git.Commit, error) {
	pushed, err := t.RemoteTip(t.Branch)
	if err != nil || pushed == "" || len(commits) == 0 {
		return commits, err
	}
	beyond, err := t.Repo.Beyond(ctx, []git.Hash{commits[0].Hash}, []git.Hash{pushed})
	var unpushed []git.Commit
	for _, commit := range commits {
		if beyond[commit.Hash] {
			unpushed = append(unpushed, commit)
		}
	}
	return unpushed, err
}

// SecretsIn returns what keeps the task's own commits, on top of base, from being pushed.
func (t *Task) SecretsIn(ctx context.Context, base git.Hash, own []git.Commit) ([]secrets.Finding, error) {
	unpushed, err := t.Unpushed(ctx, own)
	if err != nil || len(unpushed) == 0 {
		return nil, err
	}
	check, err := t.SecretsCheck(ctx, base)
	if err != nil {
		return nil, err
	}
	return check.History(ctx, unpushed)
}

// Pushes reports whether Bloom itself sends the task's work to a remote.
func (t *Task) Pushes() bool {
	return t.Repo.Store.Shared() || t.Def.OpenPR || t.Board.Git.PushToRemote
}

// mayPushUnsealed reports whether work that has not been sealed may leave this clone. The user's own scanners judge it only at sealing.
func (t *Task) mayPushUnsealed(ctx context.Context, u *Upstream, w Work) (bool, error) {
	if w.Base == w.Tip {
		return true, nil
	}
	upstream, err := u.tips(ctx)
	if err != nil {
		return false, err
	}
	own, err := t.Repo.Log(ctx, []git.Hash{w.Tip}, append(upstream, w.Base))
	if err != nil || len(own) > 0 && t.Pushes() && t.HasScanner != nil && t.HasScanner(ctx) {
		return false, err
	}
	found, err := t.SecretsIn(ctx, w.Base, own)
	return len(found) == 0, err
}

// withheldRef takes the place of this clone's work ref while the task's work must not be pushed.
func (t *Task) withheldRef() string { return PrivateRefs + t.Key.WorkPrefix() + "withheld" }

// Withheld returns the task's newest work in this clone if that must not be pushed, and otherwise "".
func (t *Task) Withheld() (git.Hash, error) { return t.Repo.Ref(t.withheldRef()) }

// SaveUnsealed is [Task.Save] for work that no gate has seen. If that must not be pushed, it is kept in this clone alone.
func (t *Task) SaveUnsealed(ctx context.Context, u *Upstream, w Work, ops ...gitstate.Op) error {
	allowed, err := t.mayPushUnsealed(ctx, u, w)
	if err != nil {
		return err
	}
	if allowed {
		return t.Save(ctx, w.Tip, ops...)
	}
	if err := t.keepReplaced(ctx, w.Tip); err != nil {
		return err
	}
	if err := t.withhold(ctx, w.Tip); err != nil {
		return err
	}
	return t.Runner.State.Do(ctx, ops...)
}

// withhold moves the withheld ref to commit, or deletes it if that is empty.
func (t *Task) withhold(ctx context.Context, commit git.Hash) error {
	earlier, err := t.Withheld()
	if err != nil || earlier == commit {
		return err
	}
	return t.Repo.UpdateRefs(ctx, nil, git.RefUpdate{Name: t.withheldRef(), Old: earlier, New: commit})
}
