package plan

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/bloom/action/internal/files/yamlfile"
)

// Limits, well above what real plans hold.
const (
	MaxTasks        = 250_000
	MaxSubtaskDepth = 50
	MaxIDLength     = 500
)

// Document is a parsed tasks.yaml, with the lines that its parts came from.
type Document struct {
	Settings
	// Tasks is in file order, with each task's subtasks right after it.
	Tasks []*Task
	// Defaults is what a task that sets nothing would be. It also says how the plan as a whole is verified.
	Defaults *Task

	file     *yamlfile.File
	origins  []yamlfile.Origin
	defaults yamlfile.Origin
	index    map[string]int
	parents  []int
	needs    [][]int
}

type writtenPlan struct {
	Settings
	Defaults writtenTask  `yaml:"defaults"`
	Tasks    []*yaml.Node `yaml:"tasks"`
	Origin   yamlfile.Origin
}

type writtenTask struct {
	Task
	Worktree string       `yaml:"worktree"`
	Subtasks []*yaml.Node `yaml:"subtasks"`
	Origin   yamlfile.Origin
}

// Parse reads a plan and checks all that can be checked without knowing the
// workspace. It never fails: see [Document.Problems].
func Parse(name string, data []byte) *Document { return ParseWith(name, data, Additions{}) }

// ParseWith is [Parse] for a plan that has more than its file.
func ParseWith(name string, data []byte, additions Additions) *Document {
	d := parse(yamlfile.Parse(name, data), additions)
	d.checkGuardKeys()
	return d
}

// CompileAdopted reads a plan that has been adopted, perhaps by an earlier Bloom. That Bloom
// ignored the keys that it did not know, so what is wrong with those must not stop the plan now.
func CompileAdopted(name string, data []byte, additions Additions) (*Plan, error) {
	data = withByteOrderMark(data)
	compiled, err := parse(yamlfile.Parse(name, data), additions).Compile()
	if err == nil {
		return compiled, nil
	}
	file := yamlfile.Parse(name, data)
	file.Ignored = []string{"protect", "land", "teardown", "hooks", "ship", "max_new_tasks"}
	return parse(file, additions).Compile()
}

// withByteOrderMark converts a stored plan in UTF-16 that has no mark, which earlier releases adopted.
func withByteOrderMark(stored []byte) []byte {
	switch bytes.IndexByte(stored[:min(2, len(stored))], 0) {
	case 0:
		return append([]byte{0xfe, 0xff}, stored...)
	case 1:
		return append([]byte{0xff, 0xfe}, stored...)
	}
	return stored
}

func parse(file *yamlfile.File, additions Additions) *Document {
	d := &Document{file: file, index: map[string]int{}}
	inherited := additions.Inherited.defaults()
	written := writtenPlan{Defaults: inherited}
	if yamlfile.Decode(d.file, d.file.Root, &written); written.Defaults.Origin == (yamlfile.Origin{}) { // A key with no value has cleared them.
		written.Defaults = inherited
	}
	if d.file.Problems.Err() == nil && written.Tasks == nil && written.Origin.LineOf("tasks") == 0 {
		d.file.Errorf(written.Origin.Line(), "there is no \"tasks\" list; a plan starts with `tasks:`")
	}
	if additions.Job != nil {
		written.becomeJob(additions.Job, additions.Tasks)
	}
	d.Settings, d.defaults = written.Settings, written.Defaults.Origin
	for _, key := range []string{"id", "subtasks"} {
		if line := d.defaults.LineOf(key); line > 0 {
			d.file.Errorf(line, "%s cannot be a default; move it to a task", key)
		}
	}
	written.Defaults.ID, written.Defaults.Subtasks = "", nil
	written.Defaults.Branch, written.Defaults.Worktree = cmp.Or(written.Defaults.Branch, written.Defaults.Worktree), ""
	written.Defaults.Sandbox = SettleSandbox(d.file, d.defaults, written.Defaults.Sandbox)
	written.Defaults.Guard = SettleGuard(d.file, d.defaults, written.Defaults.Guard)
	d.Defaults = &written.Defaults.Task
	d.addTasks(written.Tasks, written.Defaults, -1, 0)
	d.include(additions.Tasks)
	d.addPlanReview(written.Origin)
	if d.file.Exhausted() { // Checking a part would bury the cause under its effects.
		d.Tasks, d.origins, d.parents = nil, nil, nil
	}
	d.applyFound(additions.Inherited.Found)
	d.checkTasks()
	d.link()
	return d
}

// Problems returns everything that is wrong so far, in file order.
func (d *Document) Problems() yamlfile.Problems { return d.file.Problems.Sorted() }

func (d *Document) addTasks(nodes []*yaml.Node, defaults writtenTask, parent, depth int) {
	for _, node := range nodes {
		switch {
		case d.file.Exhausted():
			return
		case len(d.Tasks) >= MaxTasks:
			if d.file.Problems.Err() == nil {
				d.file.Errorf(node.Line, "the plan has more than %d tasks; split it", MaxTasks)
			}
			return
		case depth > MaxSubtaskDepth:
			d.file.Errorf(node.Line, "subtasks are nested more than %d deep; flatten them", MaxSubtaskDepth)
			return
		case node.Kind != yaml.MappingNode:
			d.file.Errorf(node.Line, "a task must be a set of keys and values, as in `- id: login`")
			continue
		}
		written := defaults
		if parent >= 0 {
			p := d.Tasks[parent]
			written.Parent, written.Repo, written.Phase, written.Agent = p.ID, p.Repo, p.Phase, p.Agent
		}
		yamlfile.Decode(d.file, node, &written)
		task := written.normalized()
		task.Sandbox = SettleSandbox(d.file, written.Origin, task.Sandbox)
		task.Guard = SettleGuard(d.file, written.Origin, task.Guard)
		task.settleReview(written.Origin.LineOf("review") > 0)
		if written.Origin.LineOf("protect") > 0 { // A task can protect more than the defaults do, but not less.
			own := slices.DeleteFunc(slices.Clone(task.Protect), func(pattern string) bool { return slices.Contains(defaults.Protect, pattern) })
			task.Protect = slices.Concat(defaults.Protect, own)
		}
		if written.Origin.LineOf("depends_on") == 0 { // A default cannot make a task wait for itself.
			task.DependsOn = slices.DeleteFunc(task.DependsOn, func(id string) bool { return id == task.ID })
		}
		d.Tasks, d.origins, d.parents = append(d.Tasks, task), append(d.origins, written.Origin), append(d.parents, parent)
		d.addTasks(written.Subtasks, defaults, len(d.Tasks)-1, depth+1)
	}
}

func (w *writtenTask) normalized() *Task {
	t := w.Task
	if w.Origin.LineOf("branch") == 0 {
		t.Branch = cmp.Or(w.Worktree, t.Branch)
	}
	t.DependsOn = append([]string{}, t.DependsOn...)
	t.Checkpoint = t.Checkpoint || strings.Contains(strings.ToUpper(t.Title), "[CHECKPOINT]")
	t.AgentName = NormalAgentName(t.AgentName)
	t.Steps = slices.Clone(t.Steps)
	for i := range t.Steps {
		if t.Steps[i].ID == "" {
			t.Steps[i].ID = fmt.Sprintf("%s.%d", t.ID, i+1)
		}
	}
	return &t
}

// NormalAgentName turns "floating", which means no name, into "".
func NormalAgentName(name string) string {
	if strings.EqualFold(name, "floating") {
		return ""
	}
	return name
}

// lineOf is where the i-th task gets a key from: itself, a parent or the defaults.
func (d *Document) lineOf(i int, key string, item ...string) int {
	if line := d.origins[i].LineOf(key, item...); line > 0 {
		return line
	}
	if d.parents[i] >= 0 && (key == "agent" || key == "repo") {
		return d.lineOf(d.parents[i], key)
	}
	return cmp.Or(d.defaults.LineOf(key, item...), d.origins[i].Line())
}
