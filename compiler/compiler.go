// Package compiler turns one prompt template into the right prompt for each agent.
//
// A template is Markdown with two additions. Text between
//
//	<!-- @if supportsWebSearch --> and <!-- @endif -->
//
// is kept only for agents that have the capability. Conditionals nest and may
// sit inside a line; a line that holds nothing but markers disappears with them.
// And {{NAME}} stands for a variable's value, which is inserted as plain text
// and never read as a template.
//
// Markers and variables count everywhere, code fences included. A backslash
// before one makes it literal, and two stand for a backslash. Braces around
// anything but a bare name, such as ${{ github.sha }} or {{path/to/file}}, are
// ordinary text.
package compiler

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	maxDepth = 100
	// maxMistakes keeps the report on a file that is no template at all readable.
	maxMistakes = 50
)

// A Template is the source of a prompt.
type Template struct {
	// Name is the file that errors name.
	Name string
	Text string
	// LinesBefore counts the lines of that file, such as frontmatter, that precede Text.
	LinesBefore int
}

// Options are what a template is compiled with.
type Options struct {
	Capabilities Capabilities
	Task         Task
	// Variables cannot replace {{CAPABILITIES_SECTION}} or what Task fills.
	Variables map[string]string
}

// A Task fills {{TASK_ID}}, {{TASK_TITLE}}, {{TASK_BRANCH}} and {{TASKS_FILE}}.
// An empty field leaves its variable to [Options.Variables].
type Task struct {
	ID, Title, Branch, TasksFile string
}

// A Result is a compiled prompt, and how it came about.
type Result struct {
	Text string
	// Sections has an entry for each conditional, in the template's order.
	Sections []Section
	// Unset names, once each, the variables in Text that had no value and stay as written.
	Unset []string
}

// A Section records what became of one conditional.
type Section struct {
	// Title is the section's first heading, or else describes its condition.
	Title     string
	Condition string
	Line      int
	// Enabled says that the condition holds, and Included that those around it do too.
	Enabled, Included bool
}

// Check reports the template's mistakes, whatever agent it is compiled for.
// Each is a [*SyntaxError].
func (t Template) Check() error {
	_, err := t.Compile(Options{})
	return err
}

// Compile returns the prompt, in one pass over the template. It fails with the
// errors of [Template.Check] or [Capabilities.CheckLength].
func (t Template) Compile(options Options) (Result, error) {
	c := compilation{options: options, file: t.Name, line: t.LinesBefore, reported: map[string]bool{}}
	c.text.Grow(len(t.Text))
	var tokens []token
	for line := range strings.Lines(t.Text) {
		c.line++
		tokens = scanLine(tokens[:0], line)
		for _, token := range tokens {
			c.take(token)
			if len(c.open) > maxDepth {
				c.mistake(c.line, "Conditionals are nested more than %d deep", maxDepth)
				return Result{}, c.err()
			}
		}
	}
	for _, open := range c.open {
		if section := c.result.Sections[open.section]; !open.malformed {
			c.mistake(section.Line, "Unclosed conditional @if %s: missing @endif", section.Condition)
		}
	}
	if err := cmp.Or(c.err(), options.Capabilities.CheckLength(c.text.String())); err != nil {
		return Result{}, err
	}
	c.result.Text = c.text.String()
	return c.result, nil
}

type compilation struct {
	options  Options
	file     string
	line     int
	open     []openSection
	text     strings.Builder
	result   Result
	reported map[string]bool
	mistakes []*SyntaxError
}

type openSection struct {
	section           int
	titled, malformed bool
}

func (c *compilation) take(t token) {
	switch t.kind {
	case textToken:
		c.noteHeading(t.text)
		if c.including() {
			c.text.WriteString(t.text)
		}
	case variableToken:
		if c.including() {
			c.insert(t)
		}
	case ifToken:
		c.openSection(t)
	case elseToken:
		c.mistake(c.line, "Unexpected @else: a conditional has only @if and @endif")
	case endifToken:
		c.closeSection(t)
	}
}

func (c *compilation) including() bool {
	return len(c.open) == 0 || c.result.Sections[c.open[len(c.open)-1].section].Included
}

func (c *compilation) openSection(t token) {
	description := Capability(t.name).Description()
	switch {
	case t.malformed:
		c.mistake(c.line, "Malformed conditional: write <!-- @if capabilityName -->, with one name")
	case description == "" && t.name != hasSpecialInstructions && t.name != hasMaxPromptLength:
		c.mistake(c.line, "Unknown capability %q%s", t.name, capabilityHint(t.name))
	}
	enabled := c.options.Capabilities.satisfy(t.name)
	c.result.Sections = append(c.result.Sections, Section{
		Title: cmp.Or(description, t.name), Condition: t.name, Line: c.line,
		Enabled: enabled, Included: enabled && c.including(),
	})
	c.open = append(c.open, openSection{section: len(c.result.Sections) - 1, malformed: t.malformed})
}

func (c *compilation) closeSection(t token) {
	if t.malformed {
		c.mistake(c.line, "Malformed @endif: write <!-- @endif -->")
	}
	if len(c.open) == 0 {
		c.mistake(c.line, "Unexpected @endif: no matching @if found")
		return
	}
	c.open = c.open[:len(c.open)-1]
}

func (c *compilation) noteHeading(text string) {
	if len(c.open) == 0 || !strings.HasPrefix(text, "#") {
		return
	}
	open := &c.open[len(c.open)-1]
	if title, ok := strings.CutPrefix(strings.TrimLeft(text, "#"), " "); ok && !open.titled && strings.TrimSpace(title) != "" {
		c.result.Sections[open.section].Title, open.titled = strings.TrimSpace(title), true
	}
}

func (c *compilation) insert(t token) {
	if value, ok := c.options.value(t.name); ok {
		c.text.WriteString(value)
		return
	}
	c.text.WriteString(t.text)
	if !t.afterDollar && !c.reported[t.name] {
		c.reported[t.name] = true
		c.result.Unset = append(c.result.Unset, t.name)
	}
}

func (o Options) value(name string) (string, bool) {
	var value string
	switch name {
	case "CAPABILITIES_SECTION":
		value = o.Capabilities.Section()
	case "TASK_ID":
		value = o.Task.ID
	case "TASK_TITLE":
		value = o.Task.Title
	case "TASK_BRANCH":
		value = o.Task.Branch
	case "TASKS_FILE":
		value = o.Task.TasksFile
	}
	if value != "" {
		return value, true
	}
	value, ok := o.Variables[name]
	return value, ok
}

func (c *compilation) mistake(line int, format string, args ...any) {
	if len(c.mistakes) < maxMistakes {
		c.mistakes = append(c.mistakes, &SyntaxError{File: c.file, Line: line, Message: fmt.Sprintf(format, args...)})
	}
}

func (c *compilation) err() error {
	slices.SortStableFunc(c.mistakes, func(a, b *SyntaxError) int { return cmp.Compare(a.Line, b.Line) })
	errs := make([]error, len(c.mistakes))
	for i, mistake := range c.mistakes {
		errs[i] = mistake
	}
	return errors.Join(errs...)
}
