// Package console shows a run as lines of text, for a plain terminal, a pipe or a CI log.
package console

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/orchestrator"
)

// maxLine keeps one event from filling the screen.
const maxLine = 1000

// Console prints events as they come.
type Console struct {
	out io.Writer
	palette
	// Verbose adds what agents print, and every step of the way.
	Verbose bool
	// WithPlan names each event's plan, for a run of several.
	WithPlan bool
}

// New returns a console that writes to out, in colour if that is a terminal which takes it.
func New(out io.Writer) *Console { return &Console{out: out, palette: paletteFor(out)} }

type colour string

const (
	plain  colour = ""
	dim    colour = "2"
	bold   colour = "1"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
	cyan   colour = "36"
)

type palette bool

func paletteFor(out io.Writer) palette {
	file, ok := out.(*os.File)
	return palette(ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb")
}

func (p palette) paint(c colour, text string) string {
	if !p || c == plain {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// Handle prints one event, if it is of interest.
func (c *Console) Handle(e orchestrator.Event) {
	tone, text := headline(e)
	if text == "" && c.Verbose {
		tone, text = dim, detail(e)
	}
	if text == "" {
		return
	}
	line := c.paint(dim, e.Time.Local().Format("15:04:05")) + " "
	if c.WithPlan && e.Task != e.Plan { // A job's task has the job's id.
		e.Task = strings.Trim(e.Plan+"/"+e.Task, "/")
	}
	if e.Task != "" {
		line += c.paint(bold, words.Line(e.Task, maxLine)) + " "
	}
	if e.Type != orchestrator.AgentOutput {
		text = words.Line(text, maxLine)
	}
	fmt.Fprintln(c.out, line+c.paint(tone, words.Inert(text)))
}

// headline words the events that everybody wants to see.
func headline(e orchestrator.Event) (colour, string) {
	switch e.Type {
	case orchestrator.AgentStarted:
		return plain, fmt.Sprintf("Running %s: %s", cmp.Or(e.Title, e.Plan), e.Message)
	case orchestrator.AgentIdle:
		return dim, "waiting: " + e.Message
	case orchestrator.TaskStarted:
		if e.Attempt > 1 {
			return plain, fmt.Sprintf("started with %s, attempt %d", e.Agent, e.Attempt)
		}
		return plain, strings.TrimSuffix("started with "+e.Agent+": "+e.Title, ": ")
	case orchestrator.StepCompleted:
		return plain, "finished step " + e.Step
	case orchestrator.TaskCompleted:
		return green, withCost(e.Message, e.Usage)
	case orchestrator.TaskFailed:
		return yellow, fmt.Sprintf("failed attempt %d: %s", e.Attempt, e.Message)
	case orchestrator.TaskBlocked:
		return red, "blocked: " + e.Message
	case orchestrator.GitMergeConflict:
		return yellow, fmt.Sprintf("conflicts with %s in %s; it goes back to its agent", e.Target, words.Some(e.Files))
	case orchestrator.MergeConflictResolved:
		return plain, "resolved the conflict"
	case orchestrator.GitPRCreated:
		return green, "opened " + e.URL
	case orchestrator.MergeLockWaiting:
		return dim, "waits for the merge lock on " + e.Target
	case orchestrator.MergeLockTimeout:
		return yellow, "broke an abandoned merge lock on " + e.Target
	case orchestrator.SessionCorrupted:
		return yellow, "starts a new conversation: " + e.Message
	case orchestrator.Error:
		return red, "error: " + e.Message
	case orchestrator.Log:
		switch e.Kind {
		case orchestrator.Warning:
			return yellow, "warning: " + e.Message
		case orchestrator.Question:
			return yellow, e.Message
		}
		return plain, e.Message
	}
	return plain, ""
}

func detail(e orchestrator.Event) string {
	if e.Type == orchestrator.AgentOutput {
		return "│ " + strings.ReplaceAll(e.Message, "\n", " ")
	}
	return strings.Join([]string{string(e.Type), e.Step, cmp.Or(e.Path, e.Target, e.Branch), e.Message}, " ")
}

func withCost(text string, usage orchestrator.Usage) string {
	if cost := ledger.Usage(usage).Cost(); cost != "" {
		return text + " (" + cost + ")"
	}
	return text
}
