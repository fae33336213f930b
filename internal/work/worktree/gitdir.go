package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/system/git"
)

// NoPushHelper is the remote helper that every push of an agent's is sent to. It only says that Bloom does the pushing.
const NoPushHelper = "bloom-does-the-pushing"

// refCopies, in a tree's git directory, has the refs as they were copied from the user's repository.
const refCopies = "bloom-refs"

// settings is the user's git configuration, as a tree needs it.
type settings struct {
	// own has what a folder outside the user's repository would not get by itself.
	own []git.Setting
	// global has the lines of the global files, with what they include.
	global []git.Setting
	// hooksPath is core.hooksPath, and hookEvents has the hooks that the configuration itself defines.
	hooksPath  string
	hookEvents []string

	sandbox sandboxSettings
	// submoduleStores is worked out only when a sandbox needs it.
	submoduleStores func() ([]string, error)
}

// notCopied are the starts of the keys that describe the user's own folder, or that Bloom sets.
var notCopied = []string{
	"core.bare", "core.worktree", "core.repositoryformatversion", "core.hookspath", "core.sparsecheckout",
	"extensions.", "include.", "includeif.", "maintenance.", "submodule.", "index.",
}

// privateSettings keep a tree's index and objects in the plain form that Bloom takes them out in.
var privateSettings = []git.Setting{
	{Key: "core.bare", Value: "false"}, {Key: "core.logallrefupdates", Value: "true"}, {Key: "core.sparsecheckout", Value: "false"},
	{Key: "core.splitindex", Value: "false"}, {Key: "core.fsmonitor", Value: "false"}, {Key: "core.ignorestat", Value: "false"},
	{Key: "index.version", Value: "2"}, {Key: "gc.auto", Value: "0"}, {Key: "maintenance.auto", Value: "false"},
}

func (p *Pool) settingsOf(ctx context.Context, origin *repos.Repo) (*settings, error) {
	p.mu.Lock()
	if p.settings[origin] == nil {
		p.settings[origin] = sync.OnceValues(func() (*settings, error) { return readSettings(context.WithoutCancel(ctx), origin) })
	}
	read := p.settings[origin]
	p.mu.Unlock()
	return read()
}

func readSettings(ctx context.Context, origin *repos.Repo) (*settings, error) {
	inside, insideErr := origin.Settings(ctx, false)
	outside, outsideErr := origin.Settings(ctx, true)
	if err := errors.Join(insideErr, outsideErr); err != nil {
		return nil, err
	}
	s := &settings{sandbox: settingsForSandbox(inside)}
	s.submoduleStores = sync.OnceValues(func() ([]string, error) {
		if origin.SourceDir(ctx) == "" {
			return nil, nil
		}
		users, err := git.Open(origin.SourceDir(ctx))
		if err != nil {
			return nil, err
		}
		return storesOfSubmodules(ctx, users)
	})
	s.global = slices.DeleteFunc(slices.Clone(outside), func(setting git.Setting) bool {
		return setting.Scope != "global" || strings.HasPrefix(setting.Key, "include")
	})
	var overridden []string
	var replacedHooks string
	for _, setting := range inside {
		switch key := setting.Key; {
		case key == "core.hookspath":
			s.hooksPath = setting.Value
		case key == "bloom.previoushookspath" && !filepath.IsAbs(setting.Value):
			replacedHooks = setting.Value
		case strings.HasPrefix(key, "hook.") && strings.HasSuffix(key, ".event"):
			s.hookEvents = append(s.hookEvents, setting.Value)
		case key == "extensions.partialclone":
			setting.Key, setting.Value = "remote."+setting.Value+".promisor", "true"
		case strings.HasPrefix(key, "remote.") && strings.HasSuffix(key, "url") && isRelativePath(origin.Dir(), setting.Value):
			setting.Value = filepath.Join(origin.Dir(), setting.Value)
		}
		// A global line that comes after an includeIf must still win over it.
		everywhere := slices.Contains(outside, setting) && !slices.Contains(overridden, setting.Key)
		if !everywhere && !slices.ContainsFunc(notCopied, func(start string) bool { return strings.HasPrefix(setting.Key, start) }) {
			s.own, overridden = append(s.own, setting), append(overridden, setting.Key)
		}
	}
	if strings.HasPrefix(s.hooksPath, "~") {
		paths, err := origin.HooksPaths(ctx)
		if err != nil {
			return nil, err
		}
		s.hooksPath = paths[len(paths)-1]
	}
	// Bloom's hooks call the user's by that relative path, which leads nowhere in a tree if the folder is ignored.
	if replacedHooks != "" && !strings.HasPrefix(replacedHooks, "~") && filepath.Base(s.hooksPath) == "bloom-hooks" {
		s.hooksPath = replacedHooks
	}
	if origin.SigningError() != nil { // The agent's commits would wait for the same person.
		s.own = append(s.own, git.Setting{Key: "commit.gpgsign", Value: "false"})
	}
	return s, nil
}

func isRelativePath(dir, url string) bool {
	return !filepath.IsAbs(url) && exists(filepath.Join(dir, url))
}

// initGitDir writes the tree's git directory. Doing so by hand, and not with `git clone`, takes no process.
func (t *Tree) initGitDir(ctx context.Context, checkout Checkout) error {
	for _, dir := range []string{"objects/info", "objects/pack", "refs/heads", "refs/tags", "info", "hooks"} {
		if err := os.MkdirAll(t.gitFile(dir), 0o777); err != nil {
			return err
		}
	}
	common := t.Origin.CommonDir
	errs := []error{
		os.WriteFile(t.gitFile("objects/info/alternates"), []byte(filepath.Join(common, "objects")+"\n"), 0o644),
		os.WriteFile(t.gitFile(repos.OriginFile), []byte(cmp.Or(t.Origin.MainTop(), common)), 0o644),
		t.SetHead(checkout.Commit), t.Refresh(ctx, checkout.MayPush),
	}
	for _, name := range []string{"info/attributes", "info/exclude"} {
		errs = append(errs, t.copyFromOrigin(name))
	}
	if checkout.Exclude != "" {
		users, _ := os.ReadFile(t.gitFile("info/exclude")) // The user need not have one.
		errs = append(errs, t.gitFiles().WriteFile("info/exclude", fmt.Appendf(users, "\n%s\n", checkout.Exclude), 0o644))
	}
	// git-crypt and transcrypt keep their keys and scripts in the git directory.
	for _, name := range []string{"git-crypt", "crypt"} {
		if exists(filepath.Join(common, name)) {
			errs = append(errs, os.CopyFS(t.gitFile(name), os.DirFS(filepath.Join(common, name))), os.Chmod(t.gitFile(name), 0o700))
		}
	}
	return errors.Join(errs...)
}

// copyFromOrigin makes a file of the git directory a copy of the user's, or removes it if they have none.
func (t *Tree) copyFromOrigin(name string) error {
	content, err := os.ReadFile(filepath.Join(t.Origin.CommonDir, name))
	if os.IsNotExist(err) {
		return t.gitFiles().RemoveAll(name)
	} else if err != nil {
		return err
	}
	return t.gitFiles().WriteFile(name, content, 0o644)
}

// Refresh gives the tree the user's configuration, hooks and refs as they are now. What the agent has set in git's configuration goes.
func (t *Tree) Refresh(ctx context.Context, mayPush bool) error {
	s, err := t.pool.settingsOf(ctx, t.Origin)
	if err != nil {
		return err
	}
	own := s.own
	if t.State.Sandboxed() {
		own = s.sandbox.config
	}
	config := slices.Concat([]git.Setting{{Key: "core.repositoryformatversion", Value: "0"}}, own, privateSettings)
	if s.hooksPath != "" { // A global one would apply here too.
		config = append(config, git.Setting{Key: "core.hookspath", Value: t.gitFile("hooks")})
	}
	if t.State.Guard != nil {
		config = append(config, unsigned...)
		if err := t.gitFiles().WriteFile(globalConfig, git.FormatSettings(slices.Concat(s.global, unsigned)), 0o600); err != nil {
			return err
		}
	}
	if !mayPush {
		config = withoutPushes(config)
	}
	return errors.Join(
		t.gitFiles().WriteFile("config", git.FormatSettings(config), 0o600),
		t.copyFromOrigin("shallow"),
		t.Hooks.forward(t.Hooks.dir(ctx, s)), t.copyRefs())
}

func withoutPushes(config []git.Setting) []git.Setting {
	const nowhere = NoPushHelper + "::"
	config = slices.DeleteFunc(config, func(s git.Setting) bool { return strings.HasSuffix(s.Key, ".pushurl") })
	for _, setting := range config {
		// A remote's own push address wins over any rewriting of addresses that the user has set up.
		if remote, isURL := strings.CutSuffix(setting.Key, ".url"); isURL && strings.HasPrefix(remote, "remote.") {
			config = append(config, git.Setting{Key: remote + ".pushurl", Value: nowhere})
		}
	}
	return append(config, git.Setting{Key: "url." + nowhere + ".pushinsteadof", Value: ""})
}
