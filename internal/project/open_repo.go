package project

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/system/gitdb"
	"github.com/bloom/action/internal/text/suggest"
)

// openRepos are the repositories beside Home that have been opened, by each name that tasks give them.
type openRepos struct {
	mu     sync.Mutex
	byName map[string]*repos.Repo
}

func (w *Workspace) newRepo(name string, repo *git.Repo, remote string) *repos.Repo {
	repo.Env, repo.Attended = w.options.GitEnv, w.options.Attended
	repo.OnSigningFailure(w.WarnOfUnsigned)
	return &repos.Repo{Repo: repo, Name: name, Remote: remote, Store: gitstate.New(gitdb.New(repo), gitstate.Options{
		BeforeUpgrade: w.CheckWritable,
		Remote:        remote, AsBranches: w.Config.Refs == config.BranchRefs && (remote != "" || w.Root == ""),
		FindActor: w.Actor, Operations: operations(), OnRefused: w.noteRefused, OnWorkRefused: w.noteRefusedWork,
	})}
}

// CheckRepo returns an error unless name is listed in the configuration or is a path.
// The repository need not have been cloned.
func (w *Workspace) CheckRepo(name string) error {
	_, _, err := w.repoDir(name)
	return err
}

func (w *Workspace) repoDir(name string) (dir string, listed bool, err error) {
	root := w.Top()
	var names []string
	for _, repo := range w.Config.Repos {
		names = append(names, repo.Name)
	}
	if slices.Contains(names, name) {
		return repos.CloneDir(root, name), true, nil
	}
	if dir = name; strings.HasPrefix(name, "~/") {
		home, _ := os.UserHomeDir()
		dir = filepath.Join(home, name[2:])
	} else if !filepath.IsAbs(name) {
		dir = filepath.Join(root, name)
	}
	if _, err := os.Stat(dir); err == nil || strings.Contains(name, "/") {
		return dir, false, nil
	}
	return "", false, fmt.Errorf("unknown repo %q%s", name, cmp.Or(suggest.Hint(name, names), "; list it under repos in "+config.FileName+", or give its path"))
}

// Repo opens the repository that a task names.
func (w *Workspace) Repo(ctx context.Context, name string) (*repos.Repo, error) {
	if name == "" {
		return w.Home, nil
	}
	w.opened.mu.Lock()
	defer w.opened.mu.Unlock()
	if repo, ok := w.opened.byName[name]; ok {
		return repo, nil
	}
	dir, listed, err := w.repoDir(name)
	if err != nil {
		return nil, err
	}
	opened, err := git.Open(dir)
	switch {
	case err != nil && listed:
		return nil, fmt.Errorf("the repo %s is not cloned yet; run `bloom setup`", name)
	case err != nil:
		return nil, fmt.Errorf("repo %s: %w", name, err)
	case opened.CommonDir == w.Home.CommonDir:
		return w.Home, nil
	}
	// One repository can be spelled in many ways, and must have one store and one set of locks.
	for _, known := range w.opened.byName {
		if known.CommonDir == opened.CommonDir {
			w.opened.byName[name] = known
			return known, nil
		}
	}
	remote := ""
	for _, candidate := range []string{w.Home.Remote, opened.Origin()} {
		if w.Home.Remote != "" && remote == "" && opened.RemoteURL(ctx, candidate) != "" {
			remote = candidate
		}
	}
	w.opened.byName[name] = w.newRepo(name, opened, remote)
	return w.opened.byName[name], nil
}

// OtherRepos returns the repositories beside Home that the configuration or the plan names and that are there to be opened.
func (p *Project) OtherRepos(ctx context.Context) []*repos.Repo {
	var names []string
	for _, listed := range p.Config.Repos {
		names = append(names, listed.Name)
	}
	if board, err := p.Board(ctx); err == nil {
		names = append(names, board.Repos()...)
	}
	slices.Sort(names)
	var repos []*repos.Repo
	for _, name := range slices.Compact(names) {
		if repo, err := p.Repo(ctx, name); err == nil && repo != p.Home {
			repos = append(repos, repo)
		}
	}
	return repos
}
