// Package git runs the user's git binary behind typed methods.
package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/bloom/action/internal/system/proc"
)

// Hash names an object in hexadecimal. The empty hash means "none".
type Hash string

// Short abbreviates the hash for people.
func (h Hash) Short() string { return string(h[:min(len(h), 8)]) }

// ErrNoRepository is returned by Open for a folder outside any repository.
var ErrNoRepository = errors.New("not inside a git repository")

// Repo is a repository, seen from one of its work trees if it has any.
type Repo struct {
	Top       string // root of the work tree; empty when bare
	GitDir    string
	CommonDir string
	// Env is added to the environment of commands that reach a remote, for credentials.
	Env []string
	// Attended lets git prompt for credentials on the terminal.
	Attended bool

	origin   string
	reftable bool
	// launcher is set in a task's own repository.
	launcher proc.Launcher

	// Git is asked for each of these once, when it is first needed.
	committer func() string
	identity  func() []string
	signer    *signer

	// A task's commits and changes are asked for when it is sealed, when it lands, and for the prompts of later tasks.
	changes *memo[Change]
	logs    *memo[Commit]
}

// Open finds the repository that holds dir. It starts no process in the usual
// layouts, since agents and hooks call Bloom constantly.
func Open(dir string) (*Repo, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	for at := dir; ; at = filepath.Dir(at) {
		if gitDir := dotGit(at); gitDir != "" {
			return newRepo(at, gitDir)
		}
		if isGitDir(at) {
			if filepath.Base(at) == ".git" {
				return newRepo(filepath.Dir(at), at)
			}
			return newRepo("", at)
		}
		if at == filepath.Dir(at) {
			return openFromEnvironment(dir)
		}
	}
}

func openFromEnvironment(dir string) (*Repo, error) {
	if os.Getenv("GIT_DIR") != "" {
		cmd := exec.Command("git", "rev-parse", "--show-toplevel", "--absolute-git-dir")
		cmd.Dir = dir
		if out, err := cmd.Output(); err == nil {
			top, gitDir, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
			return newRepo(top, gitDir)
		}
	}
	return nil, fmt.Errorf("%s is %w; run `git init` or `bloom init` first", dir, ErrNoRepository)
}

func dotGit(dir string) string {
	path := filepath.Join(dir, ".git")
	if isGitDir(path) {
		return path
	}
	if target, ok := strings.CutPrefix(readLine(path), "gitdir: "); ok && isGitDir(relativeTo(dir, target)) {
		return relativeTo(dir, target)
	}
	return ""
}

func isGitDir(dir string) bool {
	return exists(dir, "HEAD") && (exists(dir, "commondir") || exists(dir, "objects") && exists(dir, "refs"))
}

func newRepo(top, gitDir string) (*Repo, error) {
	r := &Repo{Top: top, GitDir: gitDir, CommonDir: gitDir, changes: &memo[Change]{}, logs: &memo[Commit]{}}
	if common := readLine(filepath.Join(gitDir, "commondir")); common != "" {
		r.CommonDir = relativeTo(gitDir, common)
	}
	config, _ := readRegular(filepath.Join(r.CommonDir, "config"))
	settings := strings.Join(strings.Fields(strings.ToLower(string(config))), "")
	if strings.Contains(settings, "objectformat=sha256") {
		return nil, fmt.Errorf("%s uses SHA-256 object names, and Bloom supports only SHA-1 repositories", r.Dir())
	}
	if r.GitDir == r.CommonDir && strings.Contains(settings, "bare=true") {
		r.Top = ""
	}
	r.origin = originIn(string(config))
	r.reftable = exists(r.CommonDir, "reftable")
	r.committer, r.identity, r.signer = sync.OnceValue(r.askCommitter), sync.OnceValue(r.fallbackIdentity), newSigner(r)
	return r, nil
}

// Origin is the name of the remote that the repository came from: its only one, or else "origin".
func (r *Repo) Origin() string { return cmp.Or(r.origin, "origin") }

func originIn(config string) string {
	sections := strings.Split("\n"+config, "\n[remote \"")
	if len(sections) != 2 {
		return ""
	}
	name, _, _ := strings.Cut(sections[1], `"`)
	return name
}

// Dir is the folder in which commands run.
func (r *Repo) Dir() string {
	if r.Top != "" {
		return r.Top
	}
	return r.GitDir
}

// Bare reports whether there is no work tree.
func (r *Repo) Bare() bool { return r.Top == "" }

// Shallow reports whether history has been cut off.
func (r *Repo) Shallow() bool { return exists(r.CommonDir, "shallow") }

// DataDir is where Bloom keeps this clone's disposable files: caches, logs and flocks.
func (r *Repo) DataDir(parts ...string) string {
	return filepath.Join(r.CommonDir, "bloom", filepath.Join(parts...))
}

// Config returns a setting, or "" when it is unset.
func (r *Repo) Config(ctx context.Context, key string) string {
	value, _ := r.Run(ctx, "config", "--get", key)
	return value
}

func exists(parts ...string) bool {
	_, err := os.Stat(filepath.Join(parts...))
	return err == nil
}

func readLine(path string) string {
	data, _ := readRegular(path)
	return strings.TrimRight(string(data), "\r\n")
}

// openRegular is [os.Open] that never waits on a pipe or a device, which an agent may have put in its git directory.
func openRegular(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return os.Open(path)
}

func readRegular(path string) ([]byte, error) {
	file, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

func relativeTo(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
