package workspace

import (
	"context"

	"github.com/bloom/action/hooks"
	"github.com/bloom/action/internal/project"
)

// Hooks says how [SetUpHooks] left Bloom's git hooks.
type Hooks struct {
	// HooksInstalled is set if git runs them all, and HooksAdded if it did not before.
	HooksInstalled bool         `json:"hooks_installed"`
	HooksAdded     bool         `json:"-"`
	HooksStatus    hooks.Status `json:"-"`
}

// SetUpHooks looks at Bloom's git hooks in the repository at root, and installs them if wanted.
func SetUpHooks(ctx context.Context, root string, install bool) (Hooks, error) {
	before, err := hooks.Inspect(ctx, root)
	after := before
	if err == nil && install {
		after, err = hooks.Install(ctx, root, hooks.Options{Executable: project.Executable()})
	}
	if err != nil {
		return Hooks{}, err
	}
	return Hooks{HooksInstalled: after.Installed(), HooksAdded: after.Installed() && !before.Installed(), HooksStatus: after}, nil
}

// SetUp says what [Setup] did.
type SetUp struct {
	Hooks
	Repos []Synced `json:"repos"`
	// Remote is where the state came from, if it is shared.
	Remote string `json:"remote"`
}

// Setup gives a fresh clone of a workspace what git does not bring: the listed
// repositories, the state and, if wanted, the hooks.
func Setup(ctx context.Context, w *project.Workspace, withHooks bool) (done SetUp, err error) {
	if done.Hooks, err = SetUpHooks(ctx, w.Top(), withHooks); err != nil {
		return done, err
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
