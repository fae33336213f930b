package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/sandbox"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/system/proc"
	"github.com/bloom/action/internal/text/words"
)

// sandboxDir, in a tree's git directory, marks the tree as sandboxed and holds its state. The sandbox
// cannot change it, so whoever finds the tree later knows not to run git there without one.
const sandboxDir = "bloom-sandbox"

// lazyBox starts a sandbox when a command first needs it, and again after it has been stopped.
type lazyBox struct {
	pool   *Pool
	policy func(context.Context) (sandbox.Policy, error)

	mu      sync.Mutex
	box     *sandbox.Box
	refused []string
}

func (l *lazyBox) get(ctx context.Context) (*sandbox.Box, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.box != nil {
		return l.box, nil
	}
	policy, err := l.policy(ctx)
	if err != nil {
		return nil, err
	}
	if l.box, err = sandbox.Start(ctx, policy); err != nil {
		return nil, err
	}
	l.pool.boxes.Store(l, true)
	return l.box, nil
}

// Run implements [proc.Launcher].
func (l *lazyBox) Run(ctx context.Context, spec proc.Spec) (int, error) {
	box, err := l.get(ctx)
	if err != nil {
		return -1, err
	}
	return box.Run(ctx, spec)
}

// stop ends every process in the sandbox, and returns the hosts that it has refused so far.
func (l *lazyBox) stop() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.box != nil {
		l.box.Close()
		l.pool.boxes.Delete(l)
		l.refused, l.box = append(l.refused, l.box.Refused()...), nil
	}
	return slices.Compact(slices.Sorted(slices.Values(l.refused)))
}

// ProveSandbox finds out, once, whether this machine has a sandbox that holds. If not, the error says what to do.
func (p *Pool) ProveSandbox(ctx context.Context) error {
	p.proof.Do(func() { p.proofErr = sandbox.Prove(context.WithoutCancel(ctx), agent.Bloom()) })
	return p.proofErr
}

// Refusals stops the sandbox, and returns a warning if it has refused any host.
func (c *Confinement) Refusals() (warning ledger.Warning, found bool) {
	t := c.tree
	refused := c.box.stop()
	if len(refused) == 0 {
		return warning, false
	}
	var written []string
	for _, host := range slices.Concat(t.State.Sandbox.Hosts, refused) {
		if strings.ContainsAny(host, "*[") {
			host = strconv.Quote(host)
		}
		written = append(written, host)
	}
	text := fmt.Sprintf("the sandbox refused %s; to allow that, put `sandbox: {hosts: [%s]}` in the plan", words.Some(refused), strings.Join(written, ", "))
	return ledger.Warning{Kind: "sandbox", Text: text}, true
}

// borrowed returns what an agent needs of the user's repository, in the sandbox and under the guard alike: its objects, its hooks, and Bloom's helpers.
func (c *Confinement) borrowed(ctx context.Context, s *settings) ([]string, error) {
	t := c.tree
	submodules, err := s.submoduleStores()
	return slices.Concat(objectStores(t.Origin.CommonDir), submodules, t.Hooks.files(ctx, s), s.sandbox.files, []string{t.pool.helpersDir}), err
}

// sandboxPolicy says what the tree's sandbox can reach.
func (c *Confinement) sandboxPolicy(ctx context.Context) (sandbox.Policy, error) {
	t := c.tree
	s, err := t.pool.settingsOf(ctx, t.Origin)
	if err != nil {
		return sandbox.Policy{}, err
	}
	borrowed, err := c.borrowed(ctx, s)
	if err = errors.Join(err, t.restoreLink()); err != nil {
		return sandbox.Policy{}, err
	}
	// What judges the work keeps its downloads apart from the agents', who could otherwise change them.
	asked, home, cache := t.State.Sandbox, t.State.Home, "agent-cache"
	if home == "" {
		home, cache = t.gitFile(sandboxDir+"/home"), "check-cache"
	}
	policy := sandbox.Policy{
		Bloom: agent.Bloom(), Home: home, Cache: filepath.Join(t.Origin.SandboxesDir(), cache), Hosts: asked.Hosts, Env: asked.Env,
		Read:    borrowed,
		Write:   []string{t.Top, t.GitDir},
		Fixed:   []string{filepath.Join(t.Top, ".git"), t.gitFile(repos.OriginFile), t.gitFile(sandboxDir)},
		Private: append(repos.Homes(), t.Origin.Dir(), t.Origin.CommonDir, t.pool.workspaceDir),
	}
	for _, path := range asked.Read {
		policy.Read = append(policy.Read, sandbox.ExpandHome(path))
	}
	for _, path := range asked.Write {
		policy.Write = append(policy.Write, sandbox.ExpandHome(path))
	}
	return policy, nil
}

// objectStores returns the folders that hold a repository's objects and large files, those that it borrows included.
func objectStores(gitDir string) []string {
	stores := []string{filepath.Join(gitDir, "objects")}
	const maxAlternates = 50
	for i := 0; i < len(stores) && i < maxAlternates; i++ {
		borrowed, _ := os.ReadFile(filepath.Join(stores[i], "info", "alternates")) // Most repositories borrow nothing.
		for line := range strings.Lines(string(borrowed)) {
			if line = strings.TrimSpace(line); filepath.IsAbs(line) {
				stores = append(stores, line)
			} else if line != "" && line[0] != '#' {
				stores = append(stores, filepath.Join(stores[i], line))
			}
		}
	}
	return append(stores, filepath.Join(gitDir, "lfs", "objects"))
}

// storesOfSubmodules returns what a clone needs of the user's submodules. Their configuration, which may hold a password, is no part of it.
func storesOfSubmodules(ctx context.Context, parent *git.Repo) (stores []string, err error) {
	submodules, err := submodulesOf(ctx, parent)
	if err != nil {
		return nil, err
	}
	for _, s := range submodules {
		theirs, err := s.open(parent)
		if err != nil {
			return nil, err
		}
		// A committed link in a submodule's place could lead to any of the user's repositories.
		if theirs == nil || theirs.Top != filepath.Join(parent.Top, s.path) {
			continue
		}
		inner, err := storesOfSubmodules(ctx, theirs)
		if err != nil {
			return nil, err
		}
		stores = slices.Concat(stores, inner, objectStores(theirs.CommonDir))
		for _, name := range []string{"HEAD", "refs", "packed-refs", "shallow"} {
			stores = append(stores, filepath.Join(theirs.CommonDir, name))
		}
	}
	return stores, nil
}

// safeToFollow reports whether the way to path passes no link that git tracks. An agent's work could have landed such a link.
func (t *Tree) safeToFollow(ctx context.Context, path string) bool {
	source := t.Origin.SourceDir(ctx)
	name, err := filepath.Rel(source, path)
	if source == "" || err != nil || !filepath.IsLocal(name) {
		return true
	}
	for ; name != "."; name = filepath.Dir(name) {
		if _, notLink := os.Readlink(filepath.Join(source, name)); notLink != nil {
			continue
		}
		tracked, err := t.Origin.Exec(ctx, git.Call{Args: []string{"ls-files", "--", name}, Dir: source})
		if err != nil || tracked != "" {
			return t.isTracked(ctx, source, filepath.Join(source, name))
		}
	}
	return true
}

// isTracked reports whether path leads to something that git tracks in the checkout, which an agent can read anyway.
func (t *Tree) isTracked(ctx context.Context, checkout, path string) bool {
	resolved, err := filepath.EvalSymlinks(path)
	if info, statErr := os.Stat(path); err != nil || statErr != nil || info.IsDir() {
		return false
	}
	tracked, err := t.Origin.Exec(ctx, git.Call{Args: []string{"ls-files", "--", resolved}, Dir: checkout})
	return err == nil && tracked != ""
}

// fetchFiles gets the files of a commit that this clone has left on its remote, since a confined tree has no credentials to do so.
// If that fails, the checkout says what it lacks.
func (t *Tree) fetchFiles(ctx context.Context, commit git.Hash) {
	if !t.State.Confined() {
		return
	}
	s, err := t.pool.settingsOf(ctx, t.Origin)
	if err == nil && s.sandbox.partial {
		_, _ = t.Origin.Network(ctx, "diff", "--shortstat", "--no-ext-diff", "--no-textconv", string(git.EmptyTree), string(commit))
	}
	if exists(filepath.Join(t.Origin.CommonDir, "lfs")) && t.Origin.RemoteURL(ctx, t.Origin.Origin()) != "" {
		_, _ = t.Origin.Network(ctx, "lfs", "fetch", t.Origin.Origin(), string(commit))
	}
}
