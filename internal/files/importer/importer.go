// Package importer turns the task lists of other tools into plans.
//
// Each format has a reader, which yields entries: pieces of work of a size for one
// agent. One builder makes tasks of them, so that every plan is valid in the same way.
package importer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"gopkg.in/yaml.v3"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/text/textfile"
	"github.com/bloom/action/internal/text/words"
)

// Limits, well above what real lists hold. Below them, the cost of an import is linear.
const (
	maxBytes        = 16 << 20
	maxItems        = 100_000
	maxDependencies = 1_000_000
	maxLines        = 200_000
	maxDepth        = 50
)

// Plan is an imported list.
type Plan struct {
	// Format names the tool, and Source the file or folder that was read.
	Format string       `json:"format" yaml:"-"`
	Source string       `json:"source" yaml:"-"`
	Title  string       `json:"title,omitempty" yaml:"title,omitempty"`
	Tasks  []*plan.Task `json:"tasks" yaml:"tasks"`
	// Read counts the items in the source: its tasks, subtasks and checkboxes, with those that were left out.
	Read int `json:"items_read" yaml:"-"`
	// LeftOut names everything in the source that the plan does not have.
	LeftOut []string `json:"left_out,omitempty" yaml:"-"`
}

const tasksPerWrite = 100

// WriteYAML writes the plan as a tasks.yaml.
func (p *Plan) WriteYAML(w io.Writer) error {
	if _, err := fmt.Fprintf(w, "# Imported from %s (%s).\n", words.Line(p.Source, 200), p.Format); err != nil {
		return err
	}
	// The encoder holds a whole document in memory, many times over, so the tasks are written in parts.
	part, repeated := Plan{Title: p.Title}, ""
	for part.Tasks = range slices.Chunk(p.Tasks, tasksPerWrite) {
		var text strings.Builder
		encoder := yaml.NewEncoder(&text)
		encoder.SetIndent(2)
		if err := errors.Join(encoder.Encode(part), encoder.Close()); err != nil {
			return err
		}
		if _, err := io.WriteString(w, strings.TrimPrefix(text.String(), repeated)); err != nil {
			return err
		}
		part.Title, repeated = "", "tasks:\n"
	}
	return nil
}

// Summary says how much was read, and what became of it.
func (p *Plan) Summary() string {
	count := map[plan.Status]int{}
	for _, t := range p.Tasks {
		count[t.Status]++
	}
	return fmt.Sprintf("Read %s from %s, and made %s: %d to do, %d blocked, %d done", words.Count(p.Read, "item", "items"), p.Format,
		words.Count(len(p.Tasks), "task", "tasks"), count[""], count[plan.Blocked], count[plan.Done])
}

// usualPlaces are where the tools keep their lists, from a project's root or from a folder on the way there.
var usualPlaces = []string{
	"tasks.md", "specs/*/tasks.md", ".kiro/specs/*/tasks.md", "openspec/changes/*/tasks.md", "changes/*/tasks.md",
	"tasks.json", "tasks/tasks.json", ".taskmaster/tasks/tasks.json",
	"issues.jsonl", "beads.jsonl", ".beads/issues.jsonl", ".beads/beads.jsonl",
	"prd.json", "ralph/prd.json", ".ralph/prd.json", "scripts/ralph/prd.json",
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
	l, err := read(&source{FS: files}, name)
	if err != nil {
		return nil, err
	}
	if len(l.entries) == 0 {
		return nil, fmt.Errorf("%s has no tasks, when read as a list of %s", name, l.format)
	}
	tasks, err := l.build()
	if err != nil {
		return nil, fmt.Errorf("%s: %w; split the list", name, err)
	}
	return &Plan{Format: l.format, Source: name, Title: words.Line(l.title, 120), Tasks: tasks, Read: l.read, LeftOut: l.leftOut}, nil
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
		return "", fmt.Errorf("%s holds no list of spec-kit, OpenSpec, Kiro, Task Master, Beads, Backlog.md or ralph; name its file", dir)
	case 1:
		return found[0], nil
	}
	return "", fmt.Errorf("%s holds several lists; name one of them:\n  %s", dir, strings.Join(found, "\n  "))
}

func read(files *source, name string) (*list, error) {
	if root := backlogRoot(files, name); root != "" {
		return readBacklog(files, root)
	}
	text, err := files.text(name)
	if err != nil {
		return nil, err
	}
	switch strings.ToLower(path.Ext(name)) {
	case ".jsonl":
		return readBeads(name, text)
	case ".json":
		return readJSON(files, name, text)
	case ".md", ".markdown":
		return readMarkdown(files, name, text)
	}
	return nil, fmt.Errorf("%s is no list that Bloom can read; those end in .md, .json or .jsonl", name)
}

// readJSON reads a ralph loop's list or Task Master's. Their ids are numbers or strings at will, which gjson reads alike.
func readJSON(files *source, name string, text []byte) (*list, error) {
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
		line := 1
		if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
			line += bytes.Count(text[:min(int(bad.Offset), len(text))], []byte("\n"))
		}
		return nil, fmt.Errorf("%s:%d: this is not JSON: %w", name, line, err)
	}
	// Every item is an object. Counting them here refuses a list before it fills the memory.
	if bytes.Count(text, []byte("{")) > 2*maxItems {
		return nil, fmt.Errorf("%s: %w; split the list", name, errTooManyItems)
	}
	document := gjson.ParseBytes(text)
	if stories := ralphStories(document); stories != nil {
		return readRalph(name, document, stories), nil
	}
	return readTaskMaster(files, name, document), nil
}

// source is the files of one list, which together may have maxBytes.
type source struct {
	fs.FS
	used int64
}

func (s *source) text(name string) ([]byte, error) {
	info, err := fs.Stat(s, name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	if s.used += info.Size(); s.used > maxBytes {
		return nil, fmt.Errorf("%s: the list is larger than %d MiB; split it, or take out what is finished", name, maxBytes>>20)
	}
	data, err := fs.ReadFile(s, name)
	if err != nil {
		return nil, err
	}
	text, err := textfile.Decode(data)
	if bad, ok := errors.AsType[*textfile.EncodingError](err); ok {
		return nil, fmt.Errorf("%s:%d: %w", name, bad.Line, err)
	}
	return text, err
}

// Stat does not open the file, which would wait for ever if it were a named pipe.
func (s *source) Stat(name string) (fs.FileInfo, error) { return fs.Stat(s.FS, name) }

// lazyPattern compiles a pattern when it is first used. All of this package's together would cost every command a millisecond.
func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
