package workspace

import (
	"context"
	"errors"
	"fmt"

	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/system/git"
)

// Synced says how bringing one repository up to date went.
type Synced struct {
	Name    string `json:"name"`
	Outcome string `json:"outcome"`
	Failed  bool   `json:"failed"`
}

// Sync clones the named repositories, or all, where they are missing, and else
// fetches and fast-forwards their default branches. One failure does not stop the rest.
func (r Repos) Sync(ctx context.Context, names ...string) ([]Synced, error) {
	chosen := r.Config.Repos
	if len(names) > 0 {
		chosen = nil
	}
	for _, name := range names {
		listed, err := r.find(name)
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, listed)
	}
	results := []Synced{}
	for _, listed := range chosen {
		outcome, err := r.sync(ctx, listed)
		if err != nil {
			outcome = r.Redact(err.Error())
		}
		results = append(results, Synced{listed.Name, outcome, err != nil})
	}
	return results, ctx.Err()
}

func (r Repos) sync(ctx context.Context, listed config.Repo) (string, error) {
	repo := r.clone(listed.Name)
	switch {
	case repo == nil && listed.URL == "":
		return "", errors.New("it has no url in " + config.FileName + ", so only the workspace that created it has it")
	case repo == nil:
		_, _, err := r.Clone(ctx, listed.URL, r.Top(), listed.Name)
		return "cloned", err
	case repo.RemoteURL(ctx, origin) == "":
		return "has no remote", nil
	}
	if err := fetch(ctx, repo); err != nil {
		return "", err
	}
	return fastForward(ctx, repo, defaultBranch(repo))
}

func fastForward(ctx context.Context, repo *git.Repo, branch string) (string, error) {
	ours, ourErr := repo.Ref(git.Heads + branch)
	theirs, err := repo.Ref(originHeads + branch)
	if err = errors.Join(ourErr, err); err != nil || ours == theirs || ours == "" {
		return "up to date", err
	}
	switch base, err := repo.MergeBase(ctx, ours, theirs); {
	case err != nil:
		return "", err
	case theirs == "", base == theirs:
		return branch + " has commits that are not pushed", nil
	case base != ours:
		return "", fmt.Errorf("%s and %s/%[1]s have diverged; merge them in its worktree", branch, origin)
	}
	if checkout := repo.CheckoutOf(branch); checkout == nil {
		_, err = repo.Run(ctx, "update-ref", git.Heads+branch, string(theirs), string(ours))
	} else if tree := repo.FindWorktree(checkout.Path); tree == nil || checkout.Rebasing {
		err = fmt.Errorf("%s is busy in %s", branch, checkout.Path)
	} else {
		err = tree.FastForward(ctx, theirs)
	}
	return fmt.Sprintf("%s moved from %s to %s", branch, ours.Short(), theirs.Short()), err
}
