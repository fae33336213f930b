package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bloom/action/internal/files/plan"
)

// headingPattern makes the pattern of a heading that starts with a number of one kind, perhaps after a box, a symbol or bold type.
func headingPattern(number string) func() *regexp.Regexp {
	return lazyPattern(`^(?:\[[ xX]\]|[^\pL\pN])*(` + number + `)(?:[^\pL\pN.-]|[.-](?:\s|$)|$)`)
}

var (
	taskHeading = headingPattern(`T-?\d+(?:\.\d+)*[a-z]?|(?i:task)[ -]#?[A-Z]?[\d.]*\d[a-zA-Z]?|US-\d+`)
	// weakHeadings are tasks only in a file that has no others. Of these, the first kind that the file has counts.
	weakHeadings = []func() *regexp.Regexp{headingPattern(`(?i:step) \d+(?:\.\d+)*[a-z]?`), headingPattern(`(?i:phase) \d+(?:\.\d+)*[a-z]?`), headingPattern(`\d+(?:\.\d+)*`)}
	// checkHeading matches the heading of a checklist that judges the work or the list, and is no work itself.
	checkHeading = lazyPattern(`(?i)checklist|\bcheck\b|verification|validation|criteria|definition of done|test plan|self-review|prerequisites`)

	doneMark   = lazyPattern(`✅|✔|☑|\[[xX]\]|(?i:[(\[](?:done|completed?)[)\]])|(?:[-—–:*] ?(?:DONE|COMPLETED?)|\bDONE|\bCOMPLETED)\W*$`)
	heldMark   = lazyPattern(`^\W*~~|\b(?:BLOCKED|DEFERRED|SKIPPED|CANCELL?ED)\b\W*(?:$|[-—–:()\]*])|(?i:[(\[](?:blocked|deferred|skipped|cancell?ed)\s*[-—–:,)\]])`)
	statusLine = lazyPattern(`(?im)^[-* ]*status[*: ]+(.*)`)
)

// markOf returns the status that people have written into a heading or an item.
func markOf(text string) plan.Status {
	switch {
	case doneMark().MatchString(text):
		return plan.Done
	case heldMark().MatchString(text):
		return plan.Blocked
	}
	return ""
}

// headingTasks finds the sections that are tasks, and returns each one's number.
func headingTasks(o *outline) map[*section]string {
	tasks := innermost(o, taskHeading())
	hasWork := slices.ContainsFunc(o.sections, func(s *section) bool { return len(s.boxes) > 0 && !s.isCheck() })
	for _, pattern := range weakHeadings {
		if len(tasks) == 0 && !hasWork {
			tasks = innermost(o, pattern())
		}
	}
	// A heading that has spec-kit's numbered items below it only groups them.
	for _, s := range o.sections {
		if slices.ContainsFunc(s.boxes, func(c *checkbox) bool { return !c.bare && c.isSpecKits() }) {
			for _, holder := range s.line() {
				delete(tasks, holder)
			}
		}
	}
	return tasks
}

// innermost returns the sections whose headings match, apart from those that have such sections in them.
func innermost(o *outline, pattern *regexp.Regexp) map[*section]string {
	found := map[*section]string{}
	for _, s := range o.sections {
		if match := pattern.FindStringSubmatch(s.heading); match != nil {
			for _, holder := range s.line() {
				delete(found, holder)
			}
			found[s] = match[1]
		}
	}
	return found
}

func (s *section) isCheck() bool {
	return slices.ContainsFunc(s.line(), func(holder *section) bool { return checkHeading().MatchString(holder.heading) })
}

// headingEntry makes an entry of a task's section, which comes first, and the sections in it. Their text is kept as it was written.
func headingEntry(sections []*section, number, pointer string) *entry {
	s := sections[0]
	body := []string{strings.Trim(s.source, "\n")}
	boxes := slices.Clone(s.boxes)
	for _, inner := range sections[1:] {
		body = append(body, strings.Repeat("#", inner.level)+" "+inner.heading, strings.Trim(inner.source, "\n"))
		boxes = append(boxes, inner.boxes...)
	}
	e := &entry{
		name: strings.ReplaceAll(s.heading, "[P]", ""), title: s.heading, status: markOf(s.heading),
		instructions: paragraphs(s.heading, s.parent.context(), strings.TrimSuffix(paragraphs(body...), "\n---"), pointer, fmt.Sprintf("Do only %s. The top of that file says what it is for.", number)),
	}
	// Further down, such a line is more likely an example.
	opening, _, _ := strings.Cut(s.source[:min(len(s.source), 500)], "```")
	if match := statusLine().FindStringSubmatch(opening); match != nil {
		word, _, _ := strings.Cut(idOf(match[1]), "-")
		e.status = cmp.Or(e.status, markOf(match[1]), statusOf(word))
	}
	boxes = slices.DeleteFunc(boxes, func(c *checkbox) bool { return c.bare })
	if len(boxes) > 0 && !slices.ContainsFunc(boxes, func(c *checkbox) bool { return !c.done }) {
		e.status = cmp.Or(e.status, plan.Done)
	}
	for holder := s.parent; holder != nil && len(boxes) == 0; holder = holder.parent {
		e.status = cmp.Or(e.status, markOf(holder.heading))
	}
	return e
}
