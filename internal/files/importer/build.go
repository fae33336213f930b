package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/text/words"
)

const longestID = 40

var errTooManyItems = fmt.Errorf("it has more than %d items", maxItems)

// list is what a reader has found.
type list struct {
	format, title string
	entries       []*entry
	// read counts the items that the reader has seen.
	read    int
	leftOut []string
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
func (l *list) build() ([]*plan.Task, error) {
	if l.read > maxItems {
		return nil, errTooManyItems
	}
	needs, err := l.resolveNeeds()
	if err != nil {
		return nil, err
	}
	l.breakCycles(needs)

	taken, ids := names{}, map[*entry]string{}
	for _, e := range l.entries {
		ids[e] = taken.unique(cmp.Or(idOf(e.name), "task"))
	}
	var tasks []*plan.Task
	for _, e := range l.entries {
		if open := e.openSteps(); e.status == plan.Done && open > 0 {
			l.leaveOut("%s of %.60s (%.100s), which is marked as done", words.Count(open, "open subtask", "open subtasks"), ids[e], e.title)
		}
		t := e.task(ids[e], taken)
		for _, need := range needs[e] {
			t.DependsOn = append(t.DependsOn, ids[need])
		}
		tasks = append(tasks, t)
	}
	return tasks, nil
}

func (e *entry) openSteps() (open int) {
	for _, s := range e.steps {
		if !s.done {
			open++
		}
	}
	return open
}

// runInOrder makes each open entry wait for the open one before it.
func (l *list) runInOrder() {
	last := ""
	for i, e := range l.entries {
		e.key = strconv.Itoa(i)
		if e.status != plan.Done && last != "" {
			e.needs = []string{last}
		}
		if e.status == "" {
			last = e.key
		}
	}
}

var statusSpelling = strings.NewReplacer("_", " ", "-", " ", "'", "")

// statusOf translates the statuses that the tools share. Work that its own tool would not hand out is blocked, so that no agent starts it.
func statusOf(status string) plan.Status {
	switch statusSpelling.Replace(strings.ToLower(status)) {
	case "done", "complete", "completed", "closed":
		return plan.Done
	case "blocked", "deferred", "on hold", "review", "in review", "skipped", "cancelled", "canceled", "wont do":
		return plan.Blocked
	}
	return ""
}

func (e *entry) task(id string, taken names) *plan.Task {
	t := &plan.Task{ID: id, Title: words.Line(e.title, 120), Status: e.status}
	if e.status == plan.Done {
		return t // No agent will read more.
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

// names are the ids that tasks and steps have taken, each with the last number that was added to it to make another.
type names map[string]int

func (n names) unique(wanted string) string {
	id := wanted
	for n[id] > 0 {
		n[wanted]++
		id = fmt.Sprintf("%s-%d", wanted, n[wanted])
	}
	n[id] = 1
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
