package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/text/words"
)

const longestID = 40

// list is what a reader has found.
type list struct {
	format, title string
	entries       []*entry
	leftOut       []string
}

// entry becomes one task.
type entry struct {
	// key is what other entries call it in needs and parent, and name what its id is made of.
	key, name    string
	title        string
	instructions string
	criteria     []string
	steps        []step
	// status is empty for open work.
	status plan.Status
	needs  []string
	parent string
	// container says that it is no work of its own if it has children.
	container bool
}

type step struct {
	name, text string
	done       bool
}

func (l *list) leaveOut(format string, args ...any) {
	l.leftOut = append(l.leftOut, words.Line(fmt.Sprintf(format, args...), 200))
}

// build makes the tasks. Their ids are unique, and their dependencies exist and form no cycle.
func (l *list) build() []*plan.Task {
	byKey := map[string]*entry{}
	for _, e := range slices.Backward(l.entries) {
		byKey[e.key] = e
	}
	needs := l.resolveNeeds(byKey)
	l.breakCycles(needs)

	taken, ids := names{}, map[*entry]string{}
	for _, e := range l.entries {
		ids[e] = taken.unique(cmp.Or(idOf(e.name), "task"))
	}
	var tasks []*plan.Task
	for _, e := range l.entries {
		t := e.task(ids[e], taken)
		for _, need := range needs[e] {
			t.DependsOn = append(t.DependsOn, ids[need])
		}
		tasks = append(tasks, t)
	}
	return tasks
}

// finished reports whether nothing is left to do. People tick a parent and leave its children open.
func (e *entry) finished() bool {
	return e.status == plan.Done && !slices.ContainsFunc(e.steps, func(s step) bool { return !s.done })
}

func (e *entry) task(id string, taken names) *plan.Task {
	t := &plan.Task{ID: id, Title: words.Line(e.title, 120), Status: e.status}
	if e.finished() {
		return t // No agent will read more.
	}
	if t.Status == plan.Done {
		t.Status = ""
	}
	t.Instructions = tidy(e.instructions)
	for _, criterion := range e.criteria {
		if criterion = tidy(criterion); criterion != "" {
			t.AcceptanceCriteria = append(t.AcceptanceCriteria, criterion)
		}
	}
	for i, s := range e.steps {
		made := plan.Step{ID: taken.unique(cmp.Or(idOf(s.name), fmt.Sprintf("%s.%d", id, i+1))), Instruction: cmp.Or(tidy(s.text), "(no text)")}
		if s.done {
			made.Status = plan.StepDone
		}
		t.Steps = append(t.Steps, made)
	}
	return t
}

// resolveNeeds returns what each entry waits for. A child waits for what its ancestors wait for, and
// a parent for its children. Containers are taken out of the list, and their children stand in for them.
func (l *list) resolveNeeds(byKey map[string]*entry) map[*entry][]*entry {
	children := map[*entry][]*entry{}
	for _, e := range l.entries {
		if parent := byKey[e.parent]; parent != nil && e.parent != "" && !slices.Contains(ancestry(parent, byKey), e) {
			children[parent] = append(children[parent], e)
		}
		for _, key := range e.needs {
			if byKey[key] == nil && !e.finished() {
				l.leaveOut("the dependency of %s on %s, which is not among the tasks", e.key, key)
			}
		}
	}
	dissolved := func(e *entry) bool { return e.container && len(children[e]) > 0 }
	var workOf func(entries ...*entry) []*entry
	workOf = func(entries ...*entry) (work []*entry) {
		for _, e := range entries {
			if e != nil && dissolved(e) {
				work = append(work, workOf(children[e]...)...)
			} else if e != nil {
				work = append(work, e)
			}
		}
		return work
	}

	needs := map[*entry][]*entry{}
	for _, e := range l.entries {
		if dissolved(e) {
			l.leaveOut("%s (%s), which only groups other tasks", e.key, e.title)
			continue
		}
		wanted, line := workOf(children[e]...), ancestry(e, byKey)
		for _, holder := range line {
			for _, key := range holder.needs {
				// Nobody waits for a parent, nor takes over a parent's wait for one of its children.
				if need := byKey[key]; need != nil && !slices.Contains(line, need) && (holder == e || !slices.Contains(ancestry(need, byKey), holder)) {
					wanted = append(wanted, workOf(need)...)
				}
			}
		}
		for _, need := range wanted {
			if need != e && !slices.Contains(needs[e], need) {
				needs[e] = append(needs[e], need)
			}
		}
	}
	l.entries = slices.DeleteFunc(l.entries, dissolved)
	return needs
}

// ancestry returns an entry, its parent, and so on.
func ancestry(e *entry, byKey map[string]*entry) (line []*entry) {
	for e != nil && !slices.Contains(line, e) {
		line = append(line, e)
		if e.parent == "" {
			break
		}
		e = byKey[e.parent]
	}
	return line
}

// breakCycles drops each dependency that closes a cycle.
func (l *list) breakCycles(needs map[*entry][]*entry) {
	onPath, seen := map[*entry]bool{}, map[*entry]bool{}
	var visit func(e *entry)
	visit = func(e *entry) {
		if seen[e] {
			return
		}
		seen[e], onPath[e] = true, true
		var kept []*entry
		for _, need := range needs[e] {
			if onPath[need] {
				l.leaveOut("the dependency of %s on %s, which would make a cycle", e.key, need.key)
				continue
			}
			visit(need)
			kept = append(kept, need)
		}
		needs[e], onPath[e] = kept, false
	}
	// From the end, so that the dependency that goes is one on a later task.
	for _, e := range slices.Backward(l.entries) {
		visit(e)
	}
}

// names are the ids that tasks and steps have taken.
type names map[string]bool

func (n names) unique(wanted string) string {
	id := wanted
	for i := 2; n[id]; i++ {
		id = fmt.Sprintf("%s-%d", wanted, i)
	}
	n[id] = true
	return id
}

// idOf makes an id that is easy to type of the first words of a name, in any script.
func idOf(name string) (id string) {
	separates := func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) && r != '.' }
	for _, word := range strings.FieldsFunc(strings.ToLower(name), separates) {
		longer := strings.Trim(id+"-"+strings.Trim(word, "."), "-")
		if runes := []rune(longer); len(runes) > longestID {
			return cmp.Or(id, string(runes[:longestID]))
		}
		id = longer
	}
	return id
}

// tidy takes out what would make YAML write text as one quoted line: control characters, and spaces at the ends of lines.
func tidy(text string) string {
	lines := strings.Split(strings.TrimSpace(words.Inert(text)), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRightFunc(line, unicode.IsSpace)
	}
	return strings.Join(lines, "\n")
}

// paragraphs joins the parts that are not empty.
func paragraphs(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return strings.TrimSpace(part) == "" }), "\n\n")
}
