// Package workflows reads when a repository's GitHub Actions workflows run.
package workflows

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"gopkg.in/yaml.v3"
)

// Dir is where a repository keeps its workflows, and Bloom is the one that runs its plans.
const (
	Dir   = ".github/workflows"
	Bloom = Dir + "/bloom.yml"
)

// Workflow is a workflow's name and triggers.
type Workflow struct {
	File, Name string
	triggers   map[string]filter
}

// filter narrows a trigger.
type filter struct {
	Branches       list `yaml:"branches"`
	BranchesIgnore list `yaml:"branches-ignore"`
	Tags           list `yaml:"tags"`
	TagsIgnore     list `yaml:"tags-ignore"`
	Paths          list `yaml:"paths"`
	PathsIgnore    list `yaml:"paths-ignore"`
}

// list is one text or several.
type list []string

func (l *list) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*l = list{node.Value}
		return nil
	}
	return node.Decode((*[]string)(l))
}

// Read returns the workflows among a repository's files. It leaves out those that GitHub could not read either.
func Read(files fs.FS) (all []Workflow) {
	entries, _ := fs.ReadDir(files, Dir) // Most repositories have no such folder.
	for _, entry := range entries {
		file := path.Join(Dir, entry.Name())
		content, _ := fs.ReadFile(files, file)
		if workflow, ok := Parse(file, content); ok {
			all = append(all, workflow)
		}
	}
	return all
}

// IsWorkflowFile reports whether a file in [Dir] has the name of a workflow.
func IsWorkflowFile(file string) bool { return path.Ext(file) == ".yml" || path.Ext(file) == ".yaml" }

// Parse reads one file, and reports whether it is a workflow.
func Parse(file string, content []byte) (Workflow, bool) {
	var document struct {
		Name string
		On   yaml.Node
	}
	if !IsWorkflowFile(file) || yaml.Unmarshal(content, &document) != nil {
		return Workflow{}, false
	}
	w := Workflow{File: file, Name: cmp.Or(document.Name, file), triggers: map[string]filter{}}
	var events list
	if document.On.Decode(&events) == nil {
		for _, event := range events {
			w.triggers[event] = filter{}
		}
	}
	var filters map[string]yaml.Node
	if document.On.Decode(&filters) == nil {
		for event, node := range filters {
			var f filter
			_ = node.Decode(&f) // A schedule is a list, and has no filter.
			w.triggers[event] = f
		}
	}
	return w, len(w.triggers) > 0
}

// On reports whether an event can start the workflow.
func (w Workflow) On(event string) bool {
	_, found := w.triggers[event]
	return found
}

// OnlyOnPush reports whether the workflow runs for every push to a branch, and not for the branch's pull request.
// Such a workflow never checks what a job has pushed with its own token.
func (w Workflow) OnlyOnPush(branch string) bool {
	f, onPush := w.triggers["push"]
	switch {
	case !onPush || w.On("pull_request") || w.On("pull_request_target") || len(f.Paths)+len(f.PathsIgnore) > 0:
		return false
	case len(f.Branches) > 0:
		return matches(f.Branches, branch)
	case len(f.BranchesIgnore) > 0:
		return !matches(f.BranchesIgnore, branch)
	}
	return len(f.Tags)+len(f.TagsIgnore) == 0
}

// matches applies a list of patterns as Actions does: the last one that fits decides, and ! negates it.
func matches(patterns list, branch string) bool {
	for _, pattern := range slices.Backward(patterns) {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if doublestar.MatchUnvalidated(pattern, branch) {
			return !negated
		}
	}
	return false
}
