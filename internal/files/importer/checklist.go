package importer

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bloom/action/internal/files/plan"
)

// The three tools that keep a tasks.md.
const (
	specKit  = "spec-kit"
	openSpec = "OpenSpec"
	kiro     = "Kiro"
)

// mostSteps is how many items one agent gets. A longer group becomes several tasks.
const mostSteps = 8

var (
	// numberPattern matches the number that an item starts with: T014, **T016b**:, 2. or 1.1.1.
	numberPattern  = regexp.MustCompile(`^\**([Tt]\d+[a-zA-Z]?|\d+(?:\.\d+)*)[.:]?\**[.:]?(?:\s+|$)`)
	openBoxPattern = regexp.MustCompile(`(?m)^\s*[-*] \[ \].*`)
	// headingNumber matches what comes before a group's name: "Phase 3.1:" or "2.".
	headingNumber = regexp.MustCompile(`(?i)^(?:phase\s+)?[\d.]+\s*[:.-]?\s+`)
)

func (c *checkbox) number() string {
	if match := numberPattern.FindStringSubmatch(c.text); match != nil {
		return match[1]
	}
	return ""
}

// group is the checkboxes that belong together.
type group struct {
	title, detail string
	boxes         []*checkbox
	// parent is the checkbox that heads the group, in Kiro's lists.
	parent *checkbox
}

// readChecklist reads a tasks.md. All three tools mean their lists to be worked from top to bottom.
func readChecklist(files fs.FS, name string, source []byte) *list {
	o := parseOutline(source)
	l := &list{format: checklistFormat(name, o)}
	if i := slices.IndexFunc(o.sections, func(s *section) bool { return s.level == 1 }); i >= 0 {
		l.title = strings.TrimSpace(strings.TrimPrefix(o.sections[i].heading, "Tasks:"))
	}
	pointer := fmt.Sprintf("This comes from %s. Leave its checkboxes as they are.", name)
	if specs := specsBeside(files, name); len(specs) > 0 {
		pointer += "\nRead first: " + strings.Join(specs, ", ")
	}
	lastOpen := ""
	for _, g := range groupsOf(o, l.format) {
		for _, e := range g.entries(pointer) {
			e.key = fmt.Sprint(len(l.entries))
			l.entries = append(l.entries, e)
			if e.status == plan.Done {
				continue
			}
			if lastOpen != "" {
				e.needs = []string{lastOpen}
			}
			lastOpen = e.key
		}
	}
	for _, code := range o.code {
		for _, box := range openBoxPattern.FindAllString(code, -1) {
			l.leaveOut("a checkbox in a block of code: %s", box)
		}
		if strings.Contains(code, `"waves"`) {
			l.leaveOut("the waves of parallel work; the tasks run in the order of the file")
		}
	}
	return l
}

func checklistFormat(name string, o *outline) string {
	folders := strings.Split(strings.ToLower(name), "/")
	switch {
	case slices.Contains(folders, ".kiro"):
		return kiro
	case slices.Contains(folders, "openspec"):
		return openSpec
	}
	format := openSpec
	for _, s := range o.sections {
		for _, box := range s.boxes {
			switch number := strings.ToUpper(box.number()); {
			case strings.HasPrefix(number, "T"):
				return specKit
			case number != "" && !strings.Contains(number, "."):
				format = kiro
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

// groupsOf groups checkboxes by their heading, or in Kiro's lists by their parent.
func groupsOf(o *outline, format string) (groups []*group) {
	var above []*section
	for _, s := range o.sections {
		above = append(slices.DeleteFunc(above, func(other *section) bool { return other.level >= s.level || other.level <= 1 }), s)
		// A heading such as "Tests" says little without the one above it.
		var headings, prose []string
		for _, holder := range above {
			headings, prose = append(headings, holder.heading), append(prose, holder.prose)
		}
		var current *group
		for _, box := range s.boxes {
			switch number := box.number(); {
			case format == kiro && box.depth == 0 && !strings.Contains(number, "."):
				current = &group{title: box.text, detail: box.detail, parent: box}
				groups = append(groups, current)
				continue
			case current == nil:
				current = &group{title: strings.Join(headings, ": "), detail: paragraphs(prose...)}
				groups = append(groups, current)
			}
			current.boxes = append(current.boxes, box)
		}
	}
	return groups
}

// entries returns the group as one entry, or as several of about the same length.
func (g *group) entries(pointer string) (entries []*entry) {
	title := cmp.Or(g.title, "Tasks")
	name := headingNumber.ReplaceAllString(title, "")
	if len(g.boxes) == 0 {
		e := &entry{name: name, title: title, instructions: paragraphs(g.parent.instruction(), pointer)}
		if g.parent.done {
			e.status = plan.Done
		}
		return []*entry{e}
	}
	parts := (len(g.boxes) + mostSteps - 1) / mostSteps
	for boxes := range slices.Chunk(g.boxes, (len(g.boxes)+parts-1)/parts) {
		e := &entry{name: name, title: title, instructions: paragraphs(g.detail, pointer), status: plan.Done}
		if parts > 1 {
			e.title = fmt.Sprintf("%s (part %d)", title, len(entries)+1)
		}
		for _, box := range boxes {
			e.steps = append(e.steps, step{name: box.number(), text: box.instruction(), done: box.done})
			if !box.done {
				e.status = ""
			}
		}
		entries = append(entries, e)
	}
	// A parent that is open although its children are done has something left.
	if last := entries[len(entries)-1]; g.parent != nil && !g.parent.done && !slices.ContainsFunc(g.boxes, func(c *checkbox) bool { return !c.done }) {
		last.status, last.steps = "", append(last.steps, step{text: "Finish whatever is left of: " + g.parent.instruction()})
	}
	return entries
}

func (c *checkbox) instruction() string {
	text := numberPattern.ReplaceAllString(c.text, "")
	if c.optional {
		text = "Optional: " + text
	}
	return strings.TrimSpace(text + "\n" + c.detail)
}
