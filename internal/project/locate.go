package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// DefaultFile is the name under which plans are looked for.
const DefaultFile = "tasks.yaml"

// ErrNoPlan is returned when there is no plan to be found.
var ErrNoPlan = errors.New("there is no " + DefaultFile)

// ErrSeveralPlans is returned when the current folder does not say which plan is meant.
var ErrSeveralPlans = errors.New("there are several plans")

// locate finds the home repository and sets Root and dir. The file is relative
// to the repository's root, and is empty unless the options name one.
func (w *Workspace) locate() (repo *git.Repo, file string, err error) {
	dir := w.options.Dir
	if dir == "" && w.options.File == "" && w.Attempt.Attempt != "" {
		dir = os.Getenv("BLOOM_DIR")
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, "", err
	}
	if _, err := os.Stat(dir); err != nil {
		return nil, "", err
	}
	if file = w.options.File; file != "" {
		if !filepath.IsAbs(file) {
			file = filepath.Join(dir, file)
		}
		if info, err := os.Stat(file); err == nil && info.IsDir() {
			file = filepath.Join(file, FileIn(file))
		}
		dir = filepath.Dir(file)
	}
	existing, missing := repos.SplitExisting(dir)
	if repo, err = git.Open(existing); err != nil {
		return nil, "", err
	}
	within, _ := filepath.Rel(repo.Dir(), filepath.Join(existing, missing))
	// A task's work tree has an old copy of the plan, which must not count.
	if repo, err = repos.Origin(repo); err != nil {
		return nil, "", err
	}
	if outer := enclosingWorkspace(repo); outer != nil && (file == "" || w.options.id() != "") {
		repo, within = outer, "."
	}
	if w.Root, w.dir = repo.Top, filepath.ToSlash(within); file != "" {
		file = path.Join(w.dir, filepath.Base(file))
	}
	if name := path.Base(file); ledger.IsJobFile(name) { // A job has the same name in every folder.
		file = name
	}
	return repo, file, nil
}

// id returns File if that may be the id of a plan, because it is a plain word that names no plan's file.
func (o Options) id() string {
	named := filepath.Join(o.Dir, o.File)
	info, err := os.Stat(named)
	if strings.Contains(o.File, "/") || err == nil && (!info.IsDir() || exists(filepath.Join(named, FileIn(named)))) {
		return ""
	}
	return o.File
}

// findByID turns the project to the plan with its id, if there is one. The caller holds p.mu.
func (p *Project) findByID(adoptions []*ledger.Adoption) {
	if i := slices.IndexFunc(adoptions, func(a *ledger.Adoption) bool { return a.ID == p.id }); i >= 0 {
		p.file, p.id = adoptions[i].File, ""
		return
	}
	if p.Root == "" || path.Ext(p.id) == ".yaml" || ledger.IsJobFile(p.id) {
		return
	}
	for _, file := range PlansUnder(p.Root, nil) {
		content, _ := config.ReadOptional(p.Path(file)) // A file that cannot be read has no id of its own.
		if cmp.Or(plan.Parse(file, content).ID, DefaultPlanID(file)) == p.id {
			p.file, p.id = file, ""
			return
		}
	}
}

// enclosingWorkspace returns the workspace that keeps repo in its repos folder, or nil.
func enclosingWorkspace(repo *git.Repo) *git.Repo {
	root := filepath.Dir(filepath.Dir(filepath.Dir(repo.CommonDir)))
	if repo.CommonDir != repos.CloneDir(root, filepath.Base(filepath.Dir(repo.CommonDir))) {
		return nil
	}
	if _, err := os.Stat(filepath.Join(root, config.FileName)); err != nil {
		return nil
	}
	outer, _ := git.Open(root)
	return outer
}

// findFile picks the plan for the current folder: the nearest above it, or else the only one there is. With none it is "".
func (p *Project) findFile(adoptions []*ledger.Adoption) (string, error) {
	var files []string
	for _, adoption := range adoptions {
		if adoption.ID == os.Getenv("BLOOM_PLAN") {
			return adoption.File, nil
		}
		if !adoption.Withdrawn && adoption.Job == nil {
			files = append(files, adoption.File)
		}
	}
	for dir := cmp.Or(p.folder, p.dir); ; dir = path.Dir(dir) {
		for _, name := range plan.FileNames() {
			if file := path.Join(dir, name); p.Root != "" && exists(p.Path(file)) || slices.Contains(files, file) {
				return file, nil
			}
		}
		if dir == path.Dir(dir) {
			break
		}
	}
	if p.Root != "" {
		present := PlansUnder(p.Root, files)
		// Only with a remote can a plan be alive without its file.
		if p.Store().Shared() || len(present) == 0 {
			present = append(present, files...)
		}
		files = slices.Compact(slices.Sorted(slices.Values(present)))
	}
	switch len(files) {
	case 0:
		return "", nil
	case 1:
		return files[0], nil
	}
	return "", fmt.Errorf("%w; choose one with -f, or go to its folder: %s", ErrSeveralPlans, strings.Join(files, ", "))
}

// PlansUnder returns those of the known plans that are there, and any others up to two folders below root.
func PlansUnder(root string, known []string) []string {
	files := slices.DeleteFunc(slices.Clone(known), func(file string) bool { return !exists(filepath.Join(root, file)) })
	for _, name := range plan.FileNames() {
		for _, pattern := range []string{name, "*/" + name, "*/*/" + name} {
			found, _ := fs.Glob(os.DirFS(root), pattern)
			files = append(files, slices.DeleteFunc(found, func(file string) bool {
				if strings.HasPrefix(file, repos.ReposDir+"/") || strings.HasPrefix(file, "node_modules/") || slices.Contains(known, file) {
					return true
				}
				content, _ := config.ReadOptional(filepath.Join(root, file))
				return plan.Foreign(file, content)
			})...)
		}
	}
	return files
}

// FileIn is the name of the plan's file in a folder, or the one that it would get.
func FileIn(dir string) string {
	for _, name := range plan.FileNames() {
		if exists(filepath.Join(dir, name)) {
			return name
		}
	}
	return DefaultFile
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// DefaultPlanID is the id of a plan that sets no plan_id.
func DefaultPlanID(file string) string {
	if dir := path.Dir(file); dir != "." {
		return path.Base(dir)
	}
	return "default"
}
