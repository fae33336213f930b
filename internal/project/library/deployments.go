package library

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/bloom/action/dynprompt"
	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/slug"
	"github.com/bloom/action/internal/text/textfile"
	"github.com/bloom/action/prompts"
)

// workspacesDir holds a file with the path of each workspace that this clone has
// deployed to. Paths mean nothing on other machines, so they stay off the ref.
const workspacesDir = "prompt-workspaces"

// A Deployment is a prompt and the file that it was deployed as.
type Deployment struct {
	Entry
	Path string `json:"path"`
}

// Deploy writes a prompt into workspace, or with "" into the repository's work
// tree, and returns the file's path.
func (l Library) Deploy(repo *git.Repo, prompt Prompt, workspace string) (string, error) {
	if workspace == "" {
		if workspace = repo.Top; repo.Bare() {
			return "", errors.New("a bare repository has no work tree; name a workspace to deploy to")
		}
	}
	workspace, err := filepath.Abs(workspace)
	if err != nil {
		return "", err
	}
	if prompt.Source != Dynamic {
		if _, builtIn := prompts.Static(prompt.ID); !builtIn {
			return "", fmt.Errorf("prompt %q is a file in %s already; copy it, or store it as a dynamic prompt", prompt.ID, dynprompt.DeployDir)
		}
		return dynprompt.DeployStatic(prompt.ID, workspace)
	}
	path, err := prompt.Deploy(l.Records, workspace)
	if err != nil {
		return "", err
	}
	return path, textfile.Replace(repo.DataDir(workspacesDir, slug.Hash(workspace)), []byte(workspace), 0o644)
}

// Stale lists the plan's prompts that are due to be archived.
func (l Library) Stale() ([]Entry, error) {
	entries, err := l.Dynamic()
	return slices.DeleteFunc(entries, func(e Entry) bool { return e.Stale == "" }), err
}

// Archiving returns the operations that archive entries.
func (l Library) Archiving(entries []Entry) []gitstate.Op {
	ops := make([]gitstate.Op, len(entries))
	for i, entry := range entries {
		ops[i] = dynprompt.NewArchive(entry.Version, l.Plan, l.Now)
	}
	return ops
}

// Withdraw removes the deployed copies of a plan's archived prompts, whoever
// archived them. It returns their paths, and those of edited copies, which stay.
func Withdraw(repo *git.Repo, records gitstate.Reader, planID string) (removed, kept []string, err error) {
	versions, err := dynprompt.List(records, planID)
	versions = slices.DeleteFunc(versions, func(v dynprompt.Version) bool { return !v.Archived })
	if len(versions) == 0 {
		return nil, nil, err
	}
	for _, workspace := range workspaces(repo) {
		for _, v := range versions {
			path := filepath.Join(workspace, v.DeployPath())
			switch withdrawn, failure := v.Withdraw(records, workspace); {
			case withdrawn:
				removed = append(removed, path)
			case errors.Is(failure, dynprompt.ErrNotOurs):
				kept = append(kept, path)
			default:
				err = errors.Join(err, failure)
			}
		}
	}
	return removed, kept, err
}

// Refresh brings the deployed copies of a plan's prompts up to their latest versions and values. It returns
// the paths of the copies that are out of date and stay so, because somebody has edited them.
func Refresh(repo *git.Repo, records gitstate.Reader, planID string) (edited []string, err error) {
	versions, err := dynprompt.List(records, planID)
	if len(versions) == 0 {
		return nil, err
	}
	for _, workspace := range workspaces(repo) {
		for _, v := range versions {
			path := filepath.Join(workspace, v.DeployPath())
			info, missing := os.Lstat(path)
			if v.Archived || missing != nil || !info.Mode().IsRegular() {
				continue
			}
			existing, readErr := os.ReadFile(path)
			latest, fillErr := v.Filled(records)
			failure := errors.Join(readErr, fillErr)
			if failure == nil && !bytes.Equal(existing, latest) {
				_, failure = v.Deploy(records, workspace)
			}
			if errors.Is(failure, dynprompt.ErrNotOurs) {
				edited = append(edited, path)
			} else {
				err = errors.Join(err, failure)
			}
		}
	}
	return edited, err
}

func workspaces(repo *git.Repo) []string {
	var found []string
	if !repo.Bare() {
		found = append(found, repo.Top)
	}
	entries, _ := os.ReadDir(repo.DataDir(workspacesDir))
	for _, entry := range entries {
		path, err := os.ReadFile(repo.DataDir(workspacesDir, entry.Name()))
		if err == nil && filepath.IsAbs(string(path)) && !slices.Contains(found, string(path)) {
			found = append(found, string(path))
		}
	}
	return found
}
