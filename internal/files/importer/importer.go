// Package importer turns the task lists of other tools into plans.
//
// Each format has a reader, which yields entries: pieces of work of a size for one
// agent. One builder makes tasks of them, so that every plan is valid in the same way.
package importer

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/text/textfile"
	"github.com/bloom/action/internal/text/words"
)

// Plan is an imported list.
type Plan struct {
	// Format names the tool, and Source the file or folder that was read.
	Format string       `json:"format" yaml:"-"`
	Source string       `json:"source" yaml:"-"`
	Title  string       `json:"title,omitempty" yaml:"title,omitempty"`
	Tasks  []*plan.Task `json:"tasks" yaml:"tasks"`
	// LeftOut names everything in the source that the plan does not have.
	LeftOut []string `json:"left_out,omitempty" yaml:"-"`
}

// WriteYAML writes the plan as a tasks.yaml.
func (p *Plan) WriteYAML(w io.Writer) error {
	if _, err := fmt.Fprintf(w, "# Imported from %s (%s).\n", words.Line(p.Source, 200), p.Format); err != nil {
		return err
	}
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	if err := encoder.Encode(p); err != nil {
		return err
	}
	return encoder.Close()
}

// usualPlaces are where the tools keep their lists, from a project's root or from a folder on the way there.
var usualPlaces = []string{
	"tasks.md", "specs/*/tasks.md", ".kiro/specs/*/tasks.md", "openspec/changes/*/tasks.md", "changes/*/tasks.md",
	"tasks.json", "tasks/tasks.json", ".taskmaster/tasks/tasks.json",
	"issues.jsonl", "beads.jsonl", ".beads/issues.jsonl", ".beads/beads.jsonl",
	"backlog/tasks", ".backlog/tasks",
}

// Import reads the list in a file, or the one list that a folder holds. The
// tasks point at their specifications by their names in files.
func Import(files fs.FS, name string) (*Plan, error) {
	info, err := fs.Stat(files, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no file or folder %s", name)
	} else if err != nil {
		return nil, err
	}
	if info.IsDir() && backlogRoot(files, name) == "" {
		if name, err = findList(files, name); err != nil {
			return nil, err
		}
	}
	l, err := read(files, name)
	if err != nil {
		return nil, err
	}
	if len(l.entries) == 0 {
		return nil, fmt.Errorf("%s has no tasks, when read as a list of %s", name, l.format)
	}
	tasks := l.build()
	return &Plan{Format: l.format, Source: name, Title: l.title, Tasks: tasks, LeftOut: l.leftOut}, nil
}

func findList(files fs.FS, dir string) (string, error) {
	below, err := fs.Sub(files, dir)
	if err != nil {
		return "", err
	}
	var found []string
	for _, pattern := range usualPlaces {
		matches, _ := fs.Glob(below, pattern) // The patterns are valid.
		for _, match := range matches {
			found = append(found, path.Join(dir, match))
		}
	}
	slices.Sort(found)
	switch len(found) {
	case 0:
		return "", fmt.Errorf("%s holds no list of spec-kit, OpenSpec, Kiro, Task Master, Beads or Backlog.md; name its file", dir)
	case 1:
		return found[0], nil
	}
	return "", fmt.Errorf("%s holds several lists; name one of them:\n  %s", dir, strings.Join(found, "\n  "))
}

func read(files fs.FS, name string) (*list, error) {
	if root := backlogRoot(files, name); root != "" {
		return readBacklog(files, root)
	}
	text, err := readText(files, name)
	if err != nil {
		return nil, err
	}
	switch strings.ToLower(path.Ext(name)) {
	case ".jsonl":
		return readBeads(name, text)
	case ".json":
		return readTaskMaster(files, name, text)
	case ".md", ".markdown":
		return readChecklist(files, name, text), nil
	}
	return nil, fmt.Errorf("%s is no list that Bloom can read; those end in .md, .json or .jsonl", name)
}

func readText(files fs.FS, name string) ([]byte, error) {
	data, err := fs.ReadFile(files, name)
	if err != nil {
		return nil, err
	}
	text, err := textfile.Decode(data)
	if bad, ok := errors.AsType[*textfile.EncodingError](err); ok {
		return nil, fmt.Errorf("%s:%d: %w", name, bad.Line, err)
	}
	return text, err
}
