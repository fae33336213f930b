package project

import (
	"context"
	"errors"

	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/prs"
)

// Forge returns the forge that hosts a repository. The configuration's forge is
// that of the workspace's own, and of any other whose address does not tell.
func (w *Workspace) Forge(ctx context.Context, repo *repos.Repo) (*prs.Client, error) {
	url := repo.RemoteURL(ctx, repo.Origin())
	if repo != w.Home {
		forge, err := prs.Open(ctx, url, prs.Settings{})
		if _, unknown := errors.AsType[*prs.UnknownHostError](err); !unknown {
			return forge, err
		}
	}
	return prs.Open(ctx, url, prs.Settings{Kind: prs.Kind(w.Config.Forge.Kind), APIURL: w.Config.Forge.APIURL})
}
