// Package planning takes a project from an idea to a valid plan, with the user's agent doing the writing.
package planning

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/bloom/action/internal/command/workspace"
	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/brief"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/text/suggest"
	"github.com/bloom/action/internal/text/textfile"
	"github.com/bloom/action/prompts"
)

const (
	prdFile  = "PRD.md"
	planFile = "plan.md"
)

// Folder is a project: a folder of a workspace with its documents and, in the end, its tasks.
type Folder struct {
	*project.Workspace
	// Tasks is the plan's file, from the workspace's root. It need not exist.
	Tasks string
}

// Dir is the folder's full path.
func (f Folder) Dir() string { return filepath.Dir(f.Path(f.Tasks)) }

// Name is the project's name.
func (f Folder) Name() string { return filepath.Base(f.Dir()) }

func (f Folder) file(name string) string { return filepath.Join(f.Dir(), name) }

func usable(w *project.Workspace) error {
	if w.Root == "" {
		return errors.New("a bare repository has no files to plan in; use a clone of it")
	}
	return nil
}

// Find returns the project that a command means: that of the named file, else the
// nearest at or above the current folder, else the only one, else the current folder itself.
func Find(p *project.Project, fileNamed bool) (Folder, error) {
	if err := usable(p.Workspace); err != nil {
		return Folder{}, err
	}
	if fileNamed {
		file, err := p.File()
		if extension := path.Ext(file); err == nil && (extension != ".yaml" && extension != ".yml" && !exists(p.Path(file)) || !exists(p.Path(path.Dir(file)))) {
			err = fmt.Errorf("there is no project or plan at %s%s", p.Path(file), cmp.Or(suggest.Hint(path.Base(file), projects(p.Root)), "; `bloom create` starts one"))
		}
		return Folder{p.Workspace, file}, err
	}
	in := func(dir string) Folder { return Folder{p.Workspace, path.Join(dir, project.FileIn(p.Path(dir)))} }
	for dir := p.Folder(); ; dir = path.Dir(dir) {
		// Tasks alone do not make the root a project: they may be the example.
		if f := in(dir); exists(f.file(prdFile)) || exists(f.file(planFile)) || dir != "." && exists(f.Path(f.Tasks)) {
			return f, nil
		}
		if dir == "." {
			break
		}
	}
	switch found := projects(p.Root); len(found) {
	case 0:
		return in(p.Folder()), nil
	case 1:
		return in(found[0]), nil
	default:
		return Folder{}, fmt.Errorf("there are several projects; go to the folder of one, or name it with -f: %s", strings.Join(found, ", "))
	}
}

// projects lists the folders at the root with a PRD. Beside a plan at the root, a lone docs/PRD.md is only a document.
func projects(root string) (dirs []string) {
	has := func(dir, name string) bool { return exists(filepath.Join(root, dir, name)) }
	planned := func(dir string) bool { return has(dir, project.FileIn(filepath.Join(root, dir))) }
	found, _ := fs.Glob(os.DirFS(root), "*/"+prdFile)
	for _, file := range found {
		if dir := path.Dir(file); dir != olderTemplatesDir && (has(dir, planFile) || planned(dir) || !planned(".")) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// Named returns the project with a name, which is a folder at the workspace's root. It need not exist.
func Named(w *project.Workspace, name string) (Folder, error) {
	if err := usable(w); err != nil {
		return Folder{}, err
	}
	name = strings.TrimRight(name, "/")
	if !filepath.IsLocal(name) || strings.IndexAny(name, ".-") == 0 || strings.ContainsAny(name, "/\\\n") || name == repos.ReposDir || name == olderTemplatesDir {
		return Folder{}, fmt.Errorf("%q cannot be a project's name; use one that a new folder can have, such as checkout", name)
	}
	return Folder{w, path.Join(name, project.FileIn(w.Path(name)))}, nil
}

// Create makes a project's folder at the workspace's root, and returns the documents that it lacked.
func Create(w *project.Workspace, name string) (f Folder, written []string, err error) {
	if f, err = Named(w, name); err != nil {
		return f, nil, err
	}
	written = []string{}
	for _, document := range brief.DocumentNames() {
		if exists(f.file(document)) {
			continue
		}
		text, err := f.template(document)
		if err == nil {
			err = textfile.Replace(f.file(document), text, 0o644)
		}
		if err != nil {
			return f, written, err
		}
		written = append(written, document)
	}
	return f, written, nil
}

// olderTemplatesDir is where workspaces of the TypeScript Bloom keep their templates.
const olderTemplatesDir = "template"

// template is what a document starts as: the workspace's version, or else Bloom's.
func (f Folder) template(document string) ([]byte, error) {
	if document == "CLAUDE.md" { // Under its own name, agents would take the template for instructions.
		document = "CLAUDE.template.md"
	}
	builtIn, _ := prompts.Workspace(document)
	text := []byte(builtIn)
	for _, dir := range []string{olderTemplatesDir, workspace.TemplatesDir} {
		own, err := config.ReadOptional(f.Path(path.Join(dir, document)))
		if err == nil && own != nil {
			text, err = textfile.Decode(own)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path.Join(dir, document), err)
		}
	}
	return bytes.ReplaceAll(text, []byte("{{PROJECT_NAME}}"), []byte(f.Name())), nil
}

// filledIn reports whether a document says more than its template.
func (f Folder) filledIn(document string) bool {
	content, _ := os.ReadFile(f.file(document))
	text, _ := textfile.Decode(content)
	template, _ := f.template(document)
	return !brief.Blank(cmp.Or(string(text), string(content))) && !bytes.Equal(text, template)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Planned reports whether plan.md has been written.
func (f Folder) Planned() bool { return f.filledIn(planFile) }
