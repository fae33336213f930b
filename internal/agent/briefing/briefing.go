// Package briefing writes the prompt for one turn of an agent.
package briefing

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/bloom/action/compiler"
	"github.com/bloom/action/prompts"
)

// A Prompt is the text to send, and how it came about.
type Prompt struct {
	Text     string
	Sections []compiler.Section
	// Unset names the variables that stay in Text as written.
	Unset []string
}

// An UnsetError reports variables that one of the task's own prompts needs and nothing fills.
type UnsetError struct {
	Prompt    string
	Variables []string
}

func (e *UnsetError) Error() string {
	return fmt.Sprintf("prompt %q needs a value for {{%s}}; set it in the task's vars or the plan's context",
		e.Prompt, strings.Join(e.Variables, "}}, {{"))
}

// Compose returns the prompt for a turn. It refuses one that is too long for the
// agent, or in which one of the task's own prompts has an unset variable.
func Compose(request Request) (Prompt, error) {
	w := newWriter(request)
	prompt, err := w.finish(w.turn())
	if err == nil && w.unfilled != nil {
		return Prompt{}, w.unfilled
	}
	return prompt, err
}

// Preview is [Compose] for a person to read: unset variables are only reported.
func Preview(request Request) (Prompt, error) {
	w := newWriter(request)
	return w.finish(w.turn())
}

// Unfilled returns the first of a task's own prompts that has variables with no value, or nil.
func Unfilled(request Request) *UnsetError {
	w := newWriter(request)
	for _, prompt := range w.Prompts {
		w.taskPrompt(prompt)
	}
	return w.unfilled
}

// Outline returns what every task's prompt begins and ends with. It fails if any core template has a mistake.
func Outline(request Request) (Prompt, error) {
	w := newWriter(request)
	for _, name := range prompts.CoreNames() {
		w.fail(w.load(name).Check())
	}
	return w.finish(paragraphs(w.withParts(w.load(SystemTemplate)), w.core("report")) + "\n")
}

// Render compiles one template with the variables that request provides.
func Render(template compiler.Template, request Request) (Prompt, error) {
	w := newWriter(request)
	return w.finish(w.withParts(template))
}

// A writer collects what compiling a prompt's templates reveals. After the
// first error the text that it returns no longer matters.
type writer struct {
	Request
	prompt   Prompt
	unfilled *UnsetError
	err      error
}

func newWriter(request Request) *writer { return &writer{Request: request} }

func (w *writer) turn() string {
	var blocks []string
	switch {
	case w.Review != nil:
		return w.review()
	case w.Resumed && w.TaskChanged:
		blocks = append(blocks, "Continue with task "+w.Task.ID+". A person has changed it, and it now reads as follows.", task(w.Task))
	case w.Resumed:
		blocks = append(blocks, "Continue with task "+w.Task.ID+".")
	default:
		blocks = append(blocks, w.withParts(w.load(SystemTemplate)), w.guard(), w.goal(), documents(w.Documents), w.earlier(), task(w.Task))
		if w.Step == nil { // The work has come back after its last step, so only the steps say what was asked.
			blocks = append(blocks, allSteps(w.AllSteps))
		}
	}
	for _, prompt := range w.Prompts {
		if !w.Resumed || !prompt.Delivered {
			blocks = append(blocks, w.taskPrompt(prompt))
		}
	}
	blocks = append(blocks, step(w.Step, w.FinishedSteps, w.AllSteps), answers(w.Answers), interjections(w.Interjections))
	for _, f := range w.Feedback {
		blocks = append(blocks, feedback(f))
	}
	if len(w.Conflicts) > 0 {
		blocks = append(blocks, w.core("conflicts"))
	}
	blocks = append(blocks, titled("# The summary so far\n\nA new summary replaces this one, so keep in it what is still true.", fenced(w.Task.Summary)))
	if w.Step != nil {
		blocks = append(blocks, w.core("report-step"))
	} else {
		blocks = append(blocks, w.core("report"))
	}
	return paragraphs(blocks...) + "\n"
}

func (w *writer) guard() string {
	switch {
	case w.Sandboxed:
		return w.core("sandbox")
	case w.Guarded:
		return w.core("guard")
	}
	return ""
}

func (w *writer) taskPrompt(prompt TaskPrompt) string {
	body := w.compile(compiler.Template{Name: prompt.ID, Text: prompt.Body}, w.variables(prompt))
	if len(body.Unset) > 0 && w.unfilled == nil {
		w.unfilled = &UnsetError{Prompt: prompt.ID, Variables: body.Unset}
	}
	return paragraphs(promptHeading(prompt), strings.TrimLeft(body.Text, "\n"))
}

func (w *writer) compile(template compiler.Template, variables map[string]string) compiler.Result {
	result, err := template.Compile(w.options(variables))
	w.fail(err)
	w.prompt.Sections = append(w.prompt.Sections, result.Sections...)
	for _, name := range result.Unset {
		if !slices.Contains(w.prompt.Unset, name) {
			w.prompt.Unset = append(w.prompt.Unset, name)
		}
	}
	return result
}

func (w *writer) options(variables map[string]string) compiler.Options {
	capabilities := w.Capabilities
	if capabilities.MaxPromptLength > 0 {
		// The limit is for the whole prompt, so that the error gives the whole excess.
		capabilities.MaxPromptLength = math.MaxInt
	}
	return compiler.Options{
		Capabilities: capabilities,
		Task:         compiler.Task{ID: w.Task.ID, Title: w.Task.Title, Branch: w.Task.Branch, TasksFile: w.TasksFile},
		Variables:    variables,
	}
}

func (w *writer) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

func (w *writer) finish(text string) (Prompt, error) {
	if w.fail(w.Capabilities.CheckLength(text)); w.err != nil {
		return Prompt{}, w.err
	}
	w.prompt.Text = text
	return w.prompt, nil
}
