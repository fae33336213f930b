// Package library joins a plan's dynamic prompts with the static ones, and with
// the workspaces that this clone has deployed them to.
package library

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bloom/action/dynprompt"
	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/text/suggest"
	"github.com/bloom/action/prompts"
)

// A Library is the prompts that one plan can use.
type Library struct {
	// Records is refs/bloom/prompts.
	Records gitstate.Reader
	Plan    dynprompt.Plan
	// Files is the repository's content, or nil if there is none to read.
	Files fs.FS
	Now   time.Time
	// Inherited is the plan that a job takes its defaults from. The prompts that those name, and their variables, are found there too.
	Inherited string
}

// Source says where a prompt comes from. Of two with one id, the earlier source wins.
type Source string

// The sources.
const (
	Dynamic    Source = "dynamic"
	Repository Source = "repository"
	BuiltIn    Source = "built-in"
)

// An Entry describes a prompt. That of a static one has only an id and its frontmatter.
type Entry struct {
	dynprompt.Version
	Source Source `json:"source"`
	// Stale is the reason why a dynamic prompt should be archived.
	Stale string `json:"stale,omitempty"`
}

// State is "current", "stale" or "archived".
func (e Entry) State() string {
	switch {
	case e.Archived:
		return "archived"
	case e.Stale != "":
		return "stale"
	}
	return "current"
}

// A Prompt is an entry with its text.
type Prompt struct {
	Entry
	// Content is the whole file, with the archive's marker if it is archived.
	Content string          `json:"content"`
	File    *dynprompt.File `json:"-"`
}

// Describe returns the entry for a version of one of the plan's prompts.
func (l Library) Describe(v dynprompt.Version) Entry {
	entry := Entry{Version: v, Source: Dynamic}
	if !v.Archived {
		entry.Stale = v.Staleness(l.Plan, l.Now)
	}
	return entry
}

// Dynamic lists the plan's prompts at their latest versions.
func (l Library) Dynamic() ([]Entry, error) {
	versions, err := dynprompt.List(l.Records, l.Plan.ID)
	entries := make([]Entry, len(versions))
	for i, v := range versions {
		entries[i] = l.Describe(v)
	}
	return entries, err
}

// Static lists the repository's prompts and the built-in ones. A file with
// mistakes is listed by its id alone.
func (l Library) Static() []Entry {
	var entries []Entry
	for _, id := range l.staticIDs() {
		prompt, _ := l.static(id)
		if deployed := prompt.PlanID != "" && strings.HasPrefix(id, "plan-"); !deployed {
			entries = append(entries, prompt.Entry)
		}
	}
	return entries
}

func (l Library) staticIDs() []string {
	ids := prompts.StaticNames()
	if l.Files != nil {
		files, _ := fs.Glob(l.Files, dynprompt.DeployDir+"/*"+dynprompt.Extension) // The pattern is valid.
		for _, file := range files {
			ids = append(ids, strings.TrimSuffix(path.Base(file), dynprompt.Extension))
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Find returns the prompt called id: the given version of a dynamic one, or with
// version 0 its latest, or else a static one.
func (l Library) Find(id string, version int) (Prompt, error) {
	v, err := dynprompt.Get(l.Records, l.Plan.ID, id, version)
	if l.Inherited != "" && errors.Is(err, dynprompt.ErrNotFound) {
		v, err = dynprompt.Get(l.Records, l.Inherited, id, version)
	}
	if err == nil {
		return l.read(v)
	}
	if version != 0 || !errors.Is(err, dynprompt.ErrNotFound) {
		return Prompt{}, err
	}
	known := l.staticIDs()
	if slices.Contains(known, id) {
		return l.static(id)
	}
	dynamic, err := l.Dynamic()
	for _, entry := range dynamic {
		known = append(known, entry.ID)
	}
	return Prompt{}, cmp.Or(err, fmt.Errorf("%w %q in plan %q%s", dynprompt.ErrNotFound, id, l.Plan.ID, suggest.Hint(id, known)))
}

func (l Library) read(v dynprompt.Version) (Prompt, error) {
	file, err := v.File(l.Records)
	if err != nil {
		return Prompt{}, err
	}
	content, err := v.Marked(l.Records)
	return Prompt{Entry: l.Describe(v), Content: string(content), File: file}, err
}

func (l Library) static(id string) (prompt Prompt, err error) {
	name := path.Join(dynprompt.DeployDir, id+dynprompt.Extension)
	prompt.ID, prompt.Source = id, BuiltIn
	prompt.Content, _ = prompts.Static(id)
	if l.Files != nil {
		if content, err := fs.ReadFile(l.Files, name); err == nil && string(content) != prompt.Content {
			prompt.Content, prompt.Source = string(content), Repository
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return prompt, err
		}
	}
	if prompt.File, err = dynprompt.Parse(name, []byte(prompt.Content)); err == nil {
		prompt.Frontmatter = prompt.File.Frontmatter
	}
	return prompt, err
}

// ForTask returns the prompts that a task runs with: the one it names, if any,
// and then those that cover it, by id.
func (l Library) ForTask(task dynprompt.Task, named string) ([]Prompt, error) {
	var found []Prompt
	if named != "" {
		prompt, err := l.Find(named, 0)
		if err != nil {
			return nil, err
		}
		found = append(found, prompt)
	}
	versions, err := dynprompt.List(l.Records, l.Plan.ID)
	if err != nil {
		return nil, err
	}
	for _, v := range versions {
		if v.ID != named && v.AppliesTo(task, l.Plan, l.Now) {
			prompt, err := l.read(v)
			if err != nil {
				return nil, err
			}
			found = append(found, prompt)
		}
	}
	return found, nil
}

// Context returns the plan's variables.
func (l Library) Context() (map[string]string, error) {
	own, err := dynprompt.Context(l.Records, l.Plan.ID)
	if l.Inherited == "" || err != nil {
		return own, err
	}
	inherited, err := dynprompt.Context(l.Records, l.Inherited)
	values := map[string]string{}
	maps.Copy(values, inherited)
	maps.Copy(values, own)
	return values, err
}

// Value returns the value of a variable in the plan's context.
func (l Library) Value(name string) (string, error) {
	values, err := l.Context()
	if value, found := values[name]; found || err != nil {
		return value, err
	}
	return "", fmt.Errorf("the plan's context has no %q%s", name, suggest.Hint(name, slices.Collect(maps.Keys(values))))
}

// Label names the prompt, and the version of a dynamic one, as in "auth v2".
func (e Entry) Label() string {
	if e.Source != Dynamic {
		return e.ID
	}
	return fmt.Sprintf("%s v%d", e.ID, e.Version.Version)
}

// Briefing returns the prompt as part of the briefing for a task with the given title.
func (p Prompt) Briefing(title string) briefing.TaskPrompt {
	prompt := briefing.TaskPrompt{ID: p.ID, Role: p.Agent, Mode: p.Mode, Scope: p.Scope, Body: p.File.Body.Text}
	switch p.Source {
	case Dynamic:
		prompt.Version = p.Version.Version
	case BuiltIn:
		prompt.Defaults = map[string]string{"featureDescription": title, "bugDescription": title, "target": title}
	}
	return prompt
}

// BuiltIns is the library outside any repository.
func BuiltIns() Library { return Library{Records: noRecords{}} }

type noRecords struct{}

func (noRecords) Get(string) ([]byte, error)    { return nil, nil }
func (noRecords) List(string) ([]string, error) { return nil, nil }
