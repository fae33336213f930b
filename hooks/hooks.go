// Package hooks installs Bloom's git hooks beside whatever hooks a repository has.
//
// In a clone, pre-commit validates staged prompts and plans, while post-commit,
// post-merge and reference-transaction start an advance in the background. In a
// bare repository post-receive does.
//
// Hooks that were there before keep running, and no file outside the git
// directory changes. A hook in .git/hooks moves to .git/hooks.before-bloom. If
// hooks live elsewhere, through core.hooksPath or a link, that folder may be
// tracked, shared or generated; core.hooksPath then points to .git/bloom-hooks,
// whose scripts pass every hook on to it.
package hooks

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/bloom/action/internal/system/git"
)

const (
	hooksPathKey = "core.hooksPath"
	// previousPathKey keeps the repository's own core.hooksPath while Bloom's replaces it.
	previousPathKey = "bloom.previousHooksPath"
	runAgentsKey    = "bloom.runAgents"
)

// Options configure [Install].
type Options struct {
	// Executable is the bloom binary. Should it vanish, the hooks look on PATH.
	Executable string
	// RunAgents lets hooks start agents. False leaves that setting as it is.
	RunAgents bool
}

// Status says which of Bloom's hooks git will run.
type Status struct {
	// Dir is the folder that git takes hooks from.
	Dir       string `json:"dir"`
	Hooks     []Hook `json:"hooks"`
	RunAgents bool   `json:"run_agents"`
	// Stranded are the user's hooks that lie in a folder of Bloom's, and that git does not run.
	Stranded []string `json:"stranded,omitempty"`
}

// A Hook is one that Bloom needs.
type Hook struct {
	Name      string `json:"name"`
	Installed bool   `json:"installed"`
	// Chained is the hook from before Bloom that also runs, if there is one.
	Chained string `json:"chained,omitempty"`
}

// Installed reports whether git will run all of Bloom's hooks.
func (s Status) Installed() bool {
	return !slices.ContainsFunc(s.Hooks, func(h Hook) bool { return !h.Installed })
}

// site is a repository's hook folders.
type site struct {
	repo *git.Repo
	// standard is git's default folder, and saved holds the hooks moved out of it.
	standard, saved string
	// forwarding is Bloom's own folder, and forwarded says that git uses it.
	forwarding string
	forwarded  bool
	// elsewhere is the user's folder as configured, or "" if they use a plain standard one.
	elsewhere string
}

func survey(ctx context.Context, dir string) (*site, error) {
	repo, err := git.Open(dir)
	if err != nil {
		return nil, err
	}
	s := &site{
		repo:       repo,
		standard:   filepath.Join(repo.CommonDir, "hooks"),
		saved:      filepath.Join(repo.CommonDir, savedName),
		forwarding: filepath.Join(repo.CommonDir, forwardingName),
	}
	paths, err := repo.HooksPaths(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := os.Readlink(s.standard); err == nil {
		s.elsewhere = s.standard
	}
	for _, path := range paths {
		if s.forwarded = filepath.Base(path) == forwardingName; s.forwarded {
			s.forwarding = path
		} else {
			s.elsewhere = path
		}
	}
	if s.forwarded {
		if previous, err := repo.Run(ctx, "config", "--local", "--type=path", "--get", previousPathKey); err == nil {
			s.elsewhere = previous
		}
	}
	return s, nil
}

func (s *site) needed() []string {
	if s.repo.Bare() {
		return []string{postReceive}
	}
	return []string{preCommit, postCommit, postMerge, referenceTransaction}
}

// resolve makes a hooks path absolute the way git does.
func (s *site) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.repo.Dir(), path)
}

// Install adds Bloom's hooks to the repository that holds dir, or brings them up to date.
// Where that would lose a hook of the user's, or run one twice, it changes nothing and says what to do.
func Install(ctx context.Context, dir string, options Options) (Status, error) {
	s, err := survey(ctx, dir)
	if err == nil {
		err = s.checkUntouched()
	}
	if err != nil {
		return Status{}, err
	}
	if s.elsewhere == "" && !s.forwarded {
		err = s.installInPlace(options.Executable)
	} else {
		err = s.installForwarding(ctx, options.Executable)
	}
	if err == nil && options.RunAgents {
		_, err = s.repo.Run(ctx, "config", "--local", runAgentsKey, "true")
	}
	if err != nil {
		return Status{}, err
	}
	status, err := Inspect(ctx, dir)
	if err == nil && !status.Installed() {
		err = fmt.Errorf("git still takes hooks from %s; `git config --show-origin %s` shows the setting that overrides the repository's", status.Dir, hooksPathKey)
	}
	return status, err
}

// Uninstall removes Bloom's hooks and settings, and puts back what was there before.
// It changes nothing if one of them was edited, or renamed and wrapped.
func Uninstall(ctx context.Context, dir string) error {
	s, err := survey(ctx, dir)
	if err == nil {
		err = s.checkUntouched()
	}
	if err != nil {
		return err
	}
	return errors.Join(s.removeForwarding(ctx), s.removeInPlace(), s.unset(ctx, runAgentsKey))
}

// Inspect returns the state of Bloom's hooks in the repository that holds dir.
func Inspect(ctx context.Context, dir string) (Status, error) {
	s, err := survey(ctx, dir)
	if err != nil {
		return Status{}, err
	}
	status, previous := Status{Dir: s.standard, RunAgents: runsAgents(ctx, s.repo), Stranded: s.stranded()}, s.saved
	if s.forwarded {
		status.Dir, previous = s.forwarding, s.resolve(s.forwardTo())
	} else if s.elsewhere != "" {
		status.Dir = s.resolve(s.elsewhere)
	}
	for _, name := range s.needed() {
		path := filepath.Join(status.Dir, name)
		hook := Hook{Name: name, Installed: isOurs(path) && isExecutable(path)}
		if chained := filepath.Join(previous, name); hook.Installed && isExecutable(chained) {
			hook.Chained = chained
		}
		status.Hooks = append(status.Hooks, hook)
	}
	return status, nil
}

// RunsAgents reports whether the repository that holds dir has opted in to hooks that start agents.
func RunsAgents(ctx context.Context, dir string) bool {
	repo, err := git.Open(dir)
	return err == nil && runsAgents(ctx, repo)
}

func runsAgents(ctx context.Context, repo *git.Repo) bool {
	value, _ := repo.Run(ctx, "config", "--local", "--type=bool", "--get", runAgentsKey)
	allowed, _ := strconv.ParseBool(value)
	return allowed
}

func (s *site) unset(ctx context.Context, key string) error {
	if _, err := s.repo.Run(ctx, "config", "--local", "--get", key); err != nil {
		return nil
	}
	_, err := s.repo.Run(ctx, "config", "--local", "--unset-all", key)
	return err
}

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() && info.Mode()&0o111 != 0
}
