package workspace

import (
	"context"

	"github.com/bloom/action/hooks"
	"github.com/bloom/action/internal/project"
)

// InstallHooks installs Bloom's git hooks in the repository at root, and reports whether any was missing.
func InstallHooks(ctx context.Context, root string) (bool, error) {
	before, err := hooks.Inspect(ctx, root)
	if err == nil {
		_, err = hooks.Install(ctx, root, hooks.Options{Executable: project.Executable()})
	}
	return err == nil && !before.Installed(), err
}

// SetUp says what [Setup] did.
type SetUp struct {
	HooksInstalled bool     `json:"hooks_installed"`
	Repos          []Synced `json:"repos"`
	// Remote is where the state came from, if it is shared.
	Remote string `json:"remote"`
}

// Setup gives a fresh clone of a workspace what git does not bring: the listed
// repositories, the state and, if wanted, the hooks.
func Setup(ctx context.Context, w *project.Workspace, withHooks bool) (done SetUp, err error) {
	if withHooks {
		if done.HooksInstalled, err = InstallHooks(ctx, w.Top()); err != nil {
			return done, err
		}
	}
	if done.Repos, err = (Repos{w}).Sync(ctx); err != nil {
		return done, err
	}
	w.Home.DefaultBranch(ctx) // so that it is fetched too
	if err = w.Store().Fetch(ctx); err == nil {
		done.Remote = w.Home.Remote
	}
	return done, err
}
