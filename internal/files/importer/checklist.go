package importer

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/text/words"
)

// The three tools that keep a tasks.md, and a plan whose tasks are headings, as Claude writes them.
const (
	markdown = "Markdown"
	specKit  = "spec-kit"
	openSpec = "OpenSpec"
	kiro     = "Kiro"
)

// mostSteps is how many items one agent gets. A longer group becomes several tasks.
const mostSteps = 8

// mostContext is how many bytes of the text above a task are repeated in it.
const mostContext = 2000

var (
	// numberPattern matches the number that an item starts with: T014, **T016b**:, 2. or 1.1.1.
	numberPattern  = lazyPattern(`^[*~]*([Tt]\d+[a-zA-Z]?|\d+(?:\.\d+)*)[.:]?(?:(?: \[\w+\])*[*~]+)?[.:]?(?:\s+|$)`)
	openBoxPattern = lazyPattern(`(?m)^\s*[-*] \[ \].*`)
	// numberedLine matches a line that starts with a task's number of spec-kit's, in a list, a table, a heading or none.
	numberedLine = lazyPattern(`(?m)^(?:\[.{0,9}\]|[^\pL\n])*?\b(T\d{3}[a-zA-Z]?)\b.*`)
	// headingNumber matches what comes before a group's name: "Phase 3.1:" or "2.".
	headingNumber = lazyPattern(`(?i)^(?:phase\s+)?[\d.]+\s*[:.-]?\s+`)
)

func (c *checkbox) number() string {
	if match := numberPattern().FindStringSubmatch(c.text); match != nil {
		return match[1]
	}
	return ""
}

func (c *checkbox) isSpecKits() bool { return strings.HasPrefix(strings.ToUpper(c.number()), "T") }

// group is the checkboxes that belong together.
type group struct {
	title, detail string
	boxes         []*checkbox
	// parent is the checkbox that heads the group, in Kiro's lists.
	parent *checkbox
}

// readMarkdown reads a list whose tasks are checkboxes or headings. All such lists are meant to be worked from top to bottom.
func readMarkdown(files fs.FS, name string, source []byte) (*list, error) {
	o, err := parseOutline(name, source)
	if err != nil {
		return nil, err
	}
	tasks := headingTasks(o)
	numbers := numbersIn(o, tasks)
	l := &list{format: checklistFormat(name, o, tasks)}
	if i := slices.IndexFunc(o.sections, func(s *section) bool { return s.level == 1 }); i >= 0 {
		l.title = strings.TrimSpace(strings.TrimPrefix(o.sections[i].heading, "Tasks:"))
	}
	pointer := fmt.Sprintf("This comes from %s. Leave its checkboxes as they are.", name)
	if specs := specsBeside(files, name); len(specs) > 0 {
		pointer += "\nRead first: " + strings.Join(specs, ", ")
	}
	// In a list that numbers its tasks, what has no number and follows the last of them is notes.
	last := 0
	for i, s := range o.sections {
		if tasks[s] != "" || slices.ContainsFunc(s.boxes, (*checkbox).isSpecKits) {
			last = i
		}
	}
	for i := 0; i < len(o.sections); i++ {
		s := o.sections[i]
		if number := tasks[s]; number != "" {
			start := i
			for i+1 < len(o.sections) && o.sections[i+1].level > s.level && tasks[o.sections[i+1]] == "" {
				i++
			}
			l.read, l.entries = l.read+1, append(l.entries, headingEntry(o.sections[start:i+1], number, pointer))
			continue
		}
		l.read += len(s.boxes)
		numbered := slices.ContainsFunc(s.boxes, (*checkbox).isSpecKits)
		if len(s.boxes) > 0 && !numbered && (len(tasks) > 0 || last > 0 && (i > last || s.isCheck())) {
			l.leaveOut("%s under %q, where no task is", words.Count(len(s.boxes), "checkbox", "checkboxes"), s.heading)
			continue
		}
		for _, g := range groupsOf(s, l.format) {
			l.entries = append(l.entries, g.entries(pointer)...)
		}
	}
	l.runInOrder()
	l.nameTheRest(o, source, numbers, len(tasks) > 0)
	return l, nil
}

// numbersIn returns the numbers of the list's tasks. It removes each item without a box that only mentions one of them.
func numbersIn(o *outline, tasks map[*section]string) map[string]bool {
	numbers := map[string]bool{}
	for _, s := range o.sections {
		numbers[tasks[s]] = true
		for _, box := range s.boxes {
			numbers[box.number()] = numbers[box.number()] || !box.bare
		}
	}
	for _, s := range o.sections {
		s.boxes = slices.DeleteFunc(s.boxes, func(box *checkbox) bool {
			seen := numbers[box.number()]
			numbers[box.number()] = true
			return box.bare && seen
		})
	}
	return numbers
}

// nameTheRest names what looks like work, and has not been read.
func (l *list) nameTheRest(o *outline, source []byte, numbers map[string]bool, codeIsKept bool) {
	for _, match := range numberedLine().FindAllSubmatch(source, -1) {
		if number := string(match[1]); !numbers[number] {
			numbers[number] = true
			l.leaveOut("%s, which does not start an item, a paragraph or a heading: %s", number, match[0])
		}
	}
	for _, code := range o.code {
		for line := range strings.Lines(code) {
			if heading, ok := strings.CutPrefix(line, "##"); ok && taskHeading().MatchString(heading) {
				l.leaveOut("a heading in a block of code: %s", line)
			} else if !codeIsKept && openBoxPattern().MatchString(line) {
				l.leaveOut("a checkbox in a block of code: %s", line)
			}
		}
		if strings.Contains(code, `"waves"`) {
			l.leaveOut("the waves of parallel work; the tasks run in the order of the file")
		}
	}
}

func checklistFormat(name string, o *outline, tasks map[*section]string) string {
	folders := strings.Split(strings.ToLower(name), "/")
	switch {
	case slices.Contains(folders, ".kiro"):
		return kiro
	case slices.Contains(folders, "openspec"):
		return openSpec
	}
	format := markdown
	for _, s := range o.sections {
		if strings.HasPrefix(tasks[s], "T0") {
			return specKit
		}
		for _, box := range s.boxes {
			switch number := strings.ToUpper(box.number()); {
			case strings.HasPrefix(number, "T"):
				return specKit
			case number == "" || len(tasks) > 0:
			case !strings.Contains(number, "."):
				format = kiro
			case format == markdown:
				format = openSpec
			}
		}
	}
	return format
}

// specsBeside returns the documents that the tools write next to a list.
func specsBeside(files fs.FS, name string) (specs []string) {
	for _, document := range []string{"spec.md", "plan.md", "proposal.md", "requirements.md", "design.md", "specs"} {
		document = path.Join(path.Dir(name), document)
		if _, err := fs.Stat(files, document); err == nil {
			specs = append(specs, document)
		}
	}
	return specs
}

// context returns the prose of a section and of those that it is part of. It is cut short, since each task below them repeats it.
func (s *section) context() string {
	var prose []string
	for _, holder := range s.line() {
		prose = append(prose, shortened(holder.prose))
	}
	return paragraphs(prose...)
}

func shortened(text string) string {
	if len(text) <= mostContext {
		return text
	}
	return strings.ToValidUTF8(text[:mostContext], "") + "…"
}

// groupsOf groups a section's checkboxes: all together, or in Kiro's lists by their parent.
// A step cannot be blocked, so an item that is marked as blocked gets a group of its own.
func groupsOf(s *section, format string) (groups []*group) {
	// A heading such as "Tests" says little without the one above it.
	var headings []string
	for _, holder := range s.line() {
		headings = append(headings, holder.heading)
	}
	var current *group
	var top *checkbox
	for _, box := range s.boxes {
		if box.depth == 0 || top == nil {
			top = box
		}
		switch {
		case format == kiro && box.depth == 0 && !strings.Contains(box.number(), "."):
			current = &group{title: words.Line(box.text, 300), detail: shortened(box.detail), parent: box}
			groups = append(groups, current)
			continue
		case box == top && box.isHeld():
			groups = append(groups, &group{title: words.Line(box.text, 300), parent: box})
			current = nil
			continue
		case box != top && current == nil:
			held := groups[len(groups)-1]
			held.boxes = append(held.boxes, box)
			continue
		case current == nil:
			current = &group{title: strings.Join(headings, ": "), detail: s.context()}
			groups = append(groups, current)
		}
		// People tick an item and leave those in it open. What is done stays done.
		box.done = box.done || top.done && current.parent != top
		current.boxes = append(current.boxes, box)
	}
	return groups
}

func (c *checkbox) isHeld() bool { return !c.done && heldMark().MatchString(c.text) }

// status is what a group's parent says of all the group.
func (g *group) status() plan.Status {
	switch {
	case g.parent != nil && g.parent.done:
		return plan.Done
	case g.parent != nil && g.parent.isHeld():
		return plan.Blocked
	}
	return ""
}

// entries returns the group as one entry, or as several of about the same length.
func (g *group) entries(pointer string) (entries []*entry) {
	title := cmp.Or(g.title, "Tasks")
	name := headingNumber().ReplaceAllString(numberPattern().ReplaceAllString(title, ""), "")
	if len(g.boxes) == 0 {
		return []*entry{{name: name, title: title, instructions: paragraphs(g.parent.instruction(), pointer), status: g.status()}}
	}
	ifOpen := g.status()
	parts := (len(g.boxes) + mostSteps - 1) / mostSteps
	for boxes := range slices.Chunk(g.boxes, (len(g.boxes)+parts-1)/parts) {
		e := &entry{name: name, title: title, instructions: paragraphs(g.detail, pointer), status: plan.Done}
		if parts > 1 {
			e.title = fmt.Sprintf("%s (part %d)", title, len(entries)+1)
		}
		for _, box := range boxes {
			e.steps = append(e.steps, step{name: box.number(), text: box.instruction(), done: box.done})
			if !box.done {
				e.status = ifOpen
			}
		}
		entries = append(entries, e)
	}
	// A parent that is open although its children are done has something left.
	if last := entries[len(entries)-1]; g.parent != nil && !g.parent.done && !slices.ContainsFunc(g.boxes, func(c *checkbox) bool { return !c.done }) {
		last.status, last.steps = ifOpen, append(last.steps, step{text: "Finish whatever is left of: " + g.parent.instruction()})
	}
	return entries
}

func (c *checkbox) instruction() string {
	text := numberPattern().ReplaceAllString(c.text, "")
	if c.optional {
		text = "Optional: " + text
	}
	return strings.TrimSpace(text + "\n" + c.detail)
}
