// Package project finds the repository, configuration and plan that a command
// is about. Its subpackages do the work of commands on what it has found.
package project

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/bloom/action/dynprompt"
	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/files/yamlfile"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/redact"
)

// Options say where to look and how to behave. The zero value is the current folder.
type Options struct {
	Dir string
	// File is the plan's file, relative to Dir, or the id of a plan or job. By default it is the nearest tasks.yaml.
	File string
	// NoSync keeps commands off the network.
	NoSync bool
	// Attended lets git prompt for credentials.
	Attended bool
	// DefaultBranchOnly takes the plan and the agents' definitions from the default
	// branch, whatever is checked out. A bare repository always does.
	DefaultBranchOnly bool
	// GitEnv is added to the environment of git commands that reach a remote.
	GitEnv []string
	// Warn is told what a person should know and what does not stop the command.
	Warn func(message string)
}

// Workspace is the repository that holds the state, with its configuration.
type Workspace struct {
	Home *repos.Repo
	// Root is the user's work tree, or "" in a bare repository.
	Root   string
	Config config.Workspace
	User   config.User
	// ConfigWarnings are the harmless problems of both configuration files.
	ConfigWarnings yamlfile.Problems
	Caller
	warner

	options Options
	dir     string
	catalog catalog
	records sync.Map // plan id → *ledger.Records
	user    func() standpoint
	secrets func() *redact.Redactor
	agents  func() (*agent.Registry, error)
	opened  openRepos
	remote  remoteState
}

// Project is one plan in a workspace. It is safe for concurrent use.
type Project struct {
	*Workspace

	mu   sync.Mutex
	file string
	// id is the plan that was asked for, until it has been found. file is then only what else that name could mean.
	id string
	// folder is where the search for a plan begins, if that is not where the command was aimed.
	folder string
	// flag is the -f that means this plan where the user stands.
	flag     string
	findFlag sync.Once
	board    *ledger.Board
	// seen is the commit of the state that board shows.
	seen gitstate.Hash
}

// Open finds the workspace. Its plan is looked for only when it is first needed.
func Open(ctx context.Context, options Options) (*Project, error) {
	w := &Workspace{Caller: callerFromEnv(), warner: warner{tell: options.Warn}, options: options}
	w.opened.byName = map[string]*repos.Repo{}
	w.secrets = sync.OnceValue(func() *redact.Redactor { return redact.FromEnv(os.Environ()) })
	w.agents = sync.OnceValues(func() (*agent.Registry, error) { return w.loadAgents(context.WithoutCancel(ctx)) })
	repo, file, err := w.locate()
	if err != nil {
		return nil, err
	}
	if err := w.loadConfig(ctx, repo); err != nil {
		return nil, err
	}
	remote := w.Config.Remote
	if w.Root == "" {
		remote = "" // A bare repository is the remote.
	}
	w.Home = w.newRepo("", repo, remote)
	w.user = sync.OnceValue(w.findUser)
	return &Project{Workspace: w, file: file, id: options.id()}, nil
}

// Close ends the git processes that the workspace keeps open.
func (w *Workspace) Close() {
	w.Home.Store.Close()
	for _, repo := range w.opened.byName {
		repo.Store.Close()
	}
}

// Store is the store that holds the plan's state.
func (w *Workspace) Store() *gitstate.Store { return w.Home.Store }

// Redact hides the secrets of this process's environment in text that is about to be stored.
func (w *Workspace) Redact(text string) string {
	if os.Getenv(redact.RefusalsVariable) != "" { // A hook may quote a secret while an agent's MCP server runs.
		return redact.FromEnv(os.Environ()).String(text)
	}
	return w.secrets().String(text)
}

// operations are the kinds that sync may have to replay.
func operations() []gitstate.Op { return slices.Concat(ledger.Operations(), dynprompt.Operations()) }

func (w *Workspace) loadConfig(ctx context.Context, repo *git.Repo) error {
	var data []byte
	var err error
	if w.Root == "" {
		data, err = w.newRepo("", repo, "").OnDefaultBranch(ctx, config.FileName)
	}
	// The main work tree's file comes first, so that every worktree sees the same state.
	for _, root := range []string{repo.MainTop(), w.Root} {
		if root != "" && data == nil && err == nil {
			data, err = config.ReadOptional(filepath.Join(root, config.FileName))
		}
	}
	user, userErr := config.ReadOptional(config.UserFile())
	if errors.Is(userErr, os.ErrPermission) {
		w.Warnf("%v", userErr)
	} else if err = errors.Join(err, userErr); err != nil {
		return err
	}
	var problems, userProblems yamlfile.Problems
	w.Config, problems = config.ParseWorkspace(config.FileName, data)
	w.User, userProblems = config.ParseUser(config.UserFile(), user)
	w.ConfigWarnings = slices.Concat(problems, userProblems)
	if err := w.ConfigWarnings.Err(); err != nil {
		return err
	}
	for _, problem := range w.ConfigWarnings {
		w.Warnf("%s:%d: %s", problem.File, problem.Line, problem.Message)
	}
	return nil
}
