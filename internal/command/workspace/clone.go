package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/system/flock"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/redact"
	"github.com/bloom/action/internal/text/suggest"
)

const (
	origin      = "origin"
	originHeads = "refs/remotes/" + origin + "/"
)

// Repos are the repositories that a workspace lists. Each is a bare clone in
// repos/NAME, with a worktree for people beside it, named after its branch.
type Repos struct{ *project.Workspace }

// Repo describes one of them.
type Repo struct {
	Name          string `json:"name"`
	URL           string `json:"url"`
	Cloned        bool   `json:"cloned"`
	DefaultBranch string `json:"default_branch,omitempty"`
	// Path is the default branch's worktree, if it has one.
	Path string `json:"path,omitempty"`
}

// List describes them all.
func (r Repos) List() []Repo {
	list := []Repo{}
	for _, listed := range r.Config.Repos {
		list = append(list, r.describe(listed))
	}
	return list
}

func (r Repos) describe(listed config.Repo) Repo {
	described := Repo{Name: listed.Name, URL: redact.WithoutLogin(listed.URL)}
	if repo := r.clone(listed.Name); repo != nil {
		described.Cloned, described.DefaultBranch = true, defaultBranch(repo)
		if checkout := repo.CheckoutOf(described.DefaultBranch); checkout != nil {
			described.Path = checkout.Path
		}
	}
	return described
}

func defaultBranch(repo *git.Repo) string { return cmp.Or(repo.RemoteHead(origin), repo.MainBranch()) }

func (r Repos) folder(name string) string { return filepath.Dir(repos.CloneDir(r.Top(), name)) }

// clone opens a repository's bare clone, or returns nil if there is none.
func (r Repos) clone(name string) *git.Repo {
	repo, err := git.Open(repos.CloneDir(r.Top(), name))
	if err != nil || !repo.Bare() { // Open looks upwards, and may find the workspace.
		return nil
	}
	repo.Env, repo.Attended = r.Home.Env, r.Home.Attended
	return repo
}

func (r Repos) find(name string) (config.Repo, error) {
	var names []string
	for _, listed := range r.Config.Repos {
		if listed.Name == name {
			return listed, nil
		}
		names = append(names, listed.Name)
	}
	return config.Repo{}, fmt.Errorf("unknown repo %q%s", name, cmp.Or(suggest.Hint(name, names), "; `bloom repo list` shows those there are"))
}

func (r Repos) open(name string) (*git.Repo, error) {
	if _, err := r.find(name); err != nil {
		return nil, err
	}
	if repo := r.clone(name); repo != nil {
		return repo, nil
	}
	return nil, fmt.Errorf("the repo %s is not cloned yet; run `bloom setup`", name)
}

// Clone clones a repository and lists it, and reports whether there was anything to do.
// A relative path starts from dir. Without a name, it takes the source's.
func (r Repos) Clone(ctx context.Context, source, dir, name string) (Repo, bool, error) {
	address, err := resolve(source, dir, r.User.GitProtocol)
	if err != nil {
		return Repo{}, false, err
	}
	name = cmp.Or(name, nameOf(address))
	if listed, err := r.find(name); err == nil {
		if known, _ := resolve(listed.URL, r.Top(), r.User.GitProtocol); redact.WithoutLogin(known) != redact.WithoutLogin(address) {
			return Repo{}, false, fmt.Errorf("there is already another repo called %s; give this one a name with --name", name)
		}
	}
	return r.add(ctx, config.Repo{Name: name, URL: redact.WithoutLogin(address)}, func(repo *git.Repo) error { return fill(ctx, repo, address) })
}

// Create starts a repository with one empty commit and lists it. The address, if any, becomes its remote.
func (r Repos) Create(ctx context.Context, name, source, dir string) (_ Repo, created bool, err error) {
	if listed, err := r.find(name); err == nil && listed.URL != "" && r.clone(name) == nil {
		return Repo{}, false, fmt.Errorf("the repo %s is listed already; `bloom setup` clones it", name)
	}
	var address string
	if source != "" {
		if address, err = resolve(source, dir, r.User.GitProtocol); err != nil {
			return Repo{}, false, err
		}
	}
	return r.add(ctx, config.Repo{Name: name, URL: redact.WithoutLogin(address)}, func(repo *git.Repo) error {
		if address != "" {
			if _, err := repo.Run(ctx, "remote", "add", "--", origin, address); err != nil {
				return err
			}
		}
		return startBranch(ctx, repo)
	})
}

func (r Repos) add(ctx context.Context, entry config.Repo, prepare func(*git.Repo) error) (_ Repo, changed bool, err error) {
	if err := checkName(entry.Name); err != nil {
		return Repo{}, false, err
	}
	if r.Root == "" {
		return Repo{}, false, errors.New("a bare repository cannot hold clones; use a clone of it")
	}
	if repo := r.clone(entry.Name); repo == nil {
		if changed, err = true, r.build(ctx, entry.Name, prepare); err != nil {
			return Repo{}, false, err
		}
	} else if _, unlisted := r.find(entry.Name); unlisted != nil && redact.WithoutLogin(repo.RemoteURL(ctx, origin)) != entry.URL {
		return Repo{}, false, fmt.Errorf("%s holds another repository; move it away, or choose another name", r.folder(entry.Name))
	}
	if listed, err := r.find(entry.Name); err == nil {
		return r.describe(listed), changed, nil
	}
	return r.describe(entry), true, r.editConfig(ctx, func(root string) error { return config.AddRepo(root, entry) })
}

func (r Repos) editConfig(ctx context.Context, edit func(root string) error) error {
	lock, err := flock.Acquire(ctx, r.Home.DataDir("config.flock"))
	if err != nil {
		return err
	}
	defer lock.Release()
	return edit(r.Top())
}

// build makes the clone under another name first, so that a failure leaves nothing that looks like one.
func (r Repos) build(ctx context.Context, name string, prepare func(*git.Repo) error) error {
	if err := cmp.Or(r.ignore(ctx, name), os.MkdirAll(r.folder(name), 0o777)); err != nil {
		return err
	}
	defer os.Remove(r.folder(name)) // only if it is empty
	scratch, err := os.MkdirTemp(r.folder(name), ".cloning-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	repo, err := git.Init(ctx, filepath.Join(scratch, "clone"), true)
	if err != nil {
		return err
	}
	repo.Env, repo.Attended = r.Home.Env, r.Home.Attended
	if err := prepare(repo); err != nil {
		return err
	}
	if err := os.Rename(repo.GitDir, repos.CloneDir(r.Top(), name)); err != nil {
		return err
	}
	_, err = r.addWorktree(ctx, r.clone(name), name, defaultBranch(r.clone(name)), "")
	return err
}

// ignore keeps a clone out of the workspace's commits, and changes no tracked file to do so.
func (r Repos) ignore(ctx context.Context, name string) error {
	pattern := "/" + repos.ReposDir + "/"
	if tracked, _ := r.Home.Run(ctx, "ls-files", "--", filepath.Join(r.Root, repos.ReposDir)); tracked != "" {
		pattern += name + "/"
	}
	file := filepath.Join(r.Home.CommonDir, "info", "exclude")
	old, err := config.ReadOptional(file)
	if err != nil || strings.Contains("\n"+string(old), "\n"+pattern+"\n") {
		return err
	}
	return cmp.Or(os.MkdirAll(filepath.Dir(file), 0o777), os.WriteFile(file, fmt.Appendf(old, "\n%s\n", pattern), 0o644))
}

// fill is `git clone --bare`, but for keeping the remote's branches apart from the clone's own.
func fill(ctx context.Context, repo *git.Repo, address string) error {
	if _, err := repo.Run(ctx, "remote", "add", "--", origin, address); err != nil {
		return err
	}
	if err := fetch(ctx, repo); err != nil {
		return fmt.Errorf("cannot clone %s: %w", redact.WithoutLogin(address), err)
	}
	branches, err := repo.Refs(originHeads)
	if err != nil || len(branches) == 0 {
		return cmp.Or(err, startBranch(ctx, repo))
	}
	for _, branch := range []string{repo.AskRemoteHead(ctx, origin), "main", "master", "trunk"} {
		if branches[originHeads+branch] != "" {
			_, headErr := repo.Run(ctx, "symbolic-ref", "HEAD", git.Heads+branch)
			_, err := repo.Run(ctx, "symbolic-ref", originHeads+"HEAD", originHeads+branch)
			return cmp.Or(headErr, err)
		}
	}
	return fmt.Errorf("%s has no default branch; choose one there", redact.WithoutLogin(address))
}

func fetch(ctx context.Context, repo *git.Repo) error {
	_, err := repo.Network(ctx, "fetch", "--quiet", "--prune", "--no-prune-tags", origin, "+"+git.Heads+"*:"+originHeads+"*")
	return err
}

// startBranch gives an empty repository a commit, which worktrees and merges need.
func startBranch(ctx context.Context, repo *git.Repo) error {
	tree, err := repo.Run(ctx, "mktree")
	if err != nil {
		return err
	}
	commit, err := repo.Commit(ctx, git.Commit{Tree: git.Hash(tree), Message: "Start the repository"})
	if err != nil {
		return err
	}
	_, err = repo.Run(ctx, "update-ref", "HEAD", string(commit))
	return err
}
