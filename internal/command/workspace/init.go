// Package workspace sets a repository up for Bloom, and keeps the clones that its plans work in.
package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/bloom/action/dynprompt"
	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/textfile"
	"github.com/bloom/action/prompts"
)

const (
	// TemplatesDir holds a workspace's versions of the files that a project starts with.
	TemplatesDir = ".bloom/templates"
	// SchemaFile is the copy of the plan's JSON Schema that editors read.
	SchemaFile = ".bloom/tasks.schema.json"
)

// File is a file for [Init] to write, by its path from the root.
type File struct{ Path, Content string }

// InitOptions adjust [Init].
type InitOptions struct {
	Dir string
	// Prompts also writes the templates and the static prompts, which a new workspace gets in any case.
	Prompts bool
	// PullRequests makes the example plan land its tasks by stacked pull requests, if there is a remote.
	PullRequests bool
	// Extra files are written with the others, unless they exist.
	Extra []File
}

// Initialized says what [Init] did.
type Initialized struct {
	Root string `json:"root"`
	// New is set if the folder was made a repository. The files are then committed.
	New     bool     `json:"new"`
	Written []string `json:"written"`
	// Remote is the remote that the new configuration shares state through, if it names one.
	Remote string `json:"remote,omitempty"`
	// NotShared says why the repository's remote was left out of the new configuration.
	NotShared string `json:"not_shared,omitempty"`
}

// Init adds the files that are missing to the repository that holds the folder.
// A folder that is empty, or in no repository, becomes a workspace.
func Init(ctx context.Context, options InitOptions) (Initialized, error) {
	repo, isNew, err := findOrCreate(ctx, options.Dir)
	if err != nil {
		return Initialized{}, err
	}
	done := Initialized{Root: repo.Top, New: isNew, Written: []string{}}
	if !exists(filepath.Join(repo.Top, config.FileName)) {
		done.Remote = chooseRemote(ctx, repo)
		if err := repo.CheckPushAddress(ctx, done.Remote); err != nil {
			done.Remote, done.NotShared = "", err.Error()
		}
	}
	files := starterFiles(ctx, repo, isNew, done.Remote, options.PullRequests)
	if isNew || options.Prompts {
		files = append(files, PromptFiles()...)
	}
	if done.Written, err = WriteMissing(repo.Top, append(files, options.Extra...)); err == nil && isNew {
		err = repo.CommitFiles(ctx, "Start a Bloom workspace", done.Written...)
	}
	return done, err
}

// WriteMissing writes those of the files that the repository at root lacks, and returns their paths.
func WriteMissing(root string, files []File) ([]string, error) {
	written := []string{}
	for _, file := range files {
		full := filepath.Join(root, filepath.FromSlash(file.Path))
		if _, err := os.Lstat(full); err == nil {
			// The schema alone is Bloom's, and follows its version.
			if old, _ := os.ReadFile(full); file.Path != SchemaFile || string(old) == file.Content {
				continue
			}
		}
		if err := textfile.Replace(full, []byte(file.Content), 0o644); err != nil {
			return written, err
		}
		written = append(written, file.Path)
	}
	return written, nil
}

func findOrCreate(ctx context.Context, dir string) (repo *git.Repo, isNew bool, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, false, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, false, err
	}
	if len(entries) > 0 {
		root, err := project.FindRoot(project.Options{Dir: dir})
		if err == nil {
			if repo, err = git.Open(root); err == nil && repo.Bare() {
				err = fmt.Errorf("%s is a bare repository; run `bloom init` in a clone of it, and `bloom hooks install` here", root)
			}
		}
		if !errors.Is(err, git.ErrNoRepository) {
			return repo, false, err
		}
	}
	if home, _ := os.UserHomeDir(); dir == filepath.Clean(home) {
		return nil, false, errors.New("this is your home folder; name one for the workspace, as in `bloom init work`")
	}
	repo, err = git.Init(ctx, dir, false)
	return repo, true, err
}

func starterFiles(ctx context.Context, repo *git.Repo, isNew bool, remote string, pulls bool) []File {
	files := []File{{config.FileName, starterConfig(remote)}}
	if isNew {
		files = append(files, File{".gitignore", "/" + repos.ReposDir + "/\n"})
	} else if !exists(filepath.Join(repo.Top, config.FileName)) && !hasPlan(ctx, repo) {
		example, _ := prompts.Workspace(project.DefaultFile)
		if remote != "" && pulls {
			example, _ = prompts.Workspace("tasks.pulls.yaml")
		} else if remote != "" { // Trying Bloom out should not put a branch on the team's remote.
			example, _ = prompts.Workspace("tasks.shared.yaml")
		}
		files = append(files, File{project.DefaultFile, example})
	}
	return append(files, File{SchemaFile, plan.Schema})
}

// PromptFiles returns the templates of a project's documents, and the static prompts.
func PromptFiles() (files []File) {
	for _, name := range []string{"PRD.md", "plan.md", "CLAUDE.template.md"} {
		text, _ := prompts.Workspace(name)
		files = append(files, File{path.Join(TemplatesDir, name), text})
	}
	for _, name := range prompts.StaticNames() {
		text, _ := prompts.Static(name)
		files = append(files, File{path.Join(dynprompt.DeployDir, name+dynprompt.Extension), text})
	}
	return files
}

func starterConfig(remote string) string {
	const about = "# The remote that shares progress and branches. Without one, they stay in this clone.\n"
	if remote == "" {
		return about + "# remote: origin\n"
	}
	line, _ := yaml.Marshal(map[string]string{"remote": remote}) // Text always encodes.
	return about + string(line)
}

// chooseRemote picks origin, else the only remote, else the current branch's.
func chooseRemote(ctx context.Context, repo *git.Repo) string {
	out, _ := repo.Run(ctx, "remote")
	remotes := strings.Fields(out)
	if len(remotes) == 1 {
		return remotes[0]
	}
	for _, name := range []string{"origin", repo.Config(ctx, "branch."+cmp.Or(repo.CurrentBranch(), "main")+".remote")} {
		if slices.Contains(remotes, name) {
			return name
		}
	}
	return ""
}

// hasPlan reports whether the repository has a plan that is no job, in a file or on its refs.
func hasPlan(ctx context.Context, repo *git.Repo) bool {
	p, err := project.Open(ctx, project.Options{Dir: repo.Top, NoSync: true})
	if err != nil {
		return true // State that cannot be read is still there.
	}
	defer p.Close()
	outlines, err := p.Outlines()
	return err != nil || len(project.PlansUnder(repo.Top, nil)) > 0 || slices.ContainsFunc(outlines, func(o *project.Outline) bool { return o.Job == nil })
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
