package pullflow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/prs"
)

// maxExcerpt keeps one long text from crowding the rest out of a body.
const maxExcerpt = 8000

func code(text string) string { return "`" + strings.ReplaceAll(words.Line(text, 200), "`", "'") + "`" }

func quote(text string) string {
	if text = strings.TrimSpace(words.Inert(text)); len(text) > maxExcerpt {
		text = strings.ToValidUTF8(text[:maxExcerpt], "") + "…"
	}
	return "> " + strings.ReplaceAll(text, "\n", "\n> ")
}

func writeList(b *strings.Builder, heading string, items []string) {
	const shown = 20
	if len(items) > 0 {
		fmt.Fprintf(b, "\n### %s\n\n", heading)
	}
	for _, item := range items[:min(len(items), shown)] {
		fmt.Fprintf(b, "- %s\n", words.Line(item, 700))
	}
	if len(items) > shown {
		fmt.Fprintf(b, "- and %d more\n", len(items)-shown)
	}
}

func issueBody(board *ledger.Board) string {
	return "Agents that work on " + code(board.Adoption.File) + " ask here when they have no pull request to ask on. " +
		"People with write permission can reply:\n\n" + commandHelp("")
}

func commandHelp(task string) string {
	if task != "" {
		return prs.CommandHelp
	}
	return strings.NewReplacer("retry`", "retry <task>`", "interject <", "interject <task> <").Replace(prs.CommandHelp)
}

func questionComment(q *ledger.Question) string {
	return fmt.Sprintf("%s asks:\n\n%s\n\nAnyone with write permission can answer, in a comment:\n\n%s",
		code(cmp.Or(q.Task, q.Agent)), quote(q.Text), prs.CodeBlock("/bloom answer "+q.ID+" "+words.Line(q.Form(), 1000)))
}

const unchangedComment = "A check has failed, and the agent has changed nothing for it. Run the check again, push a fix, or say more with `/bloom interject <text>`."

// answeredComment tells people what the agent has changed for a review or a message, and gives its notes, which say where it disagrees.
func answeredComment(what string, changed bool, files []string, notes []ledger.Note, p *ledger.Progress) string {
	text := "The agent has read " + what + ", and changed nothing."
	if changed {
		text = "The agent has answered " + what + ", so please look again."
	}
	if len(files) > 0 {
		text += " It has changed " + words.Some(files) + "."
	}
	return text + agentsWords(notes, p)
}

func notesSince(p *ledger.Progress, since time.Time) []ledger.Note {
	return slices.DeleteFunc(slices.Clone(p.Notes), func(n ledger.Note) bool { return !n.At.After(since) })
}

// agentsWords quotes some of a task's notes, or else its summary.
func agentsWords(notes []ledger.Note, p *ledger.Progress) (text string) {
	var said []string
	for _, note := range notes {
		said = append(said, note.Text)
	}
	if reply := cmp.Or(strings.Join(said, "\n\n"), p.Summary); reply != "" {
		text += " It says:\n\n" + quote(reply)
	}
	return text
}

func blockedComment(p *ledger.Progress) string {
	return fmt.Sprintf("%s is blocked:\n\n%s\n\n`/bloom retry` runs it again.", code(p.ID), quote(p.Reason))
}

func mistakeComment(mistake error, thread *ledger.Thread) string {
	return "That did nothing:\n\n" + quote(mistake.Error()) + "\n\n" + commandHelp(thread.Task)
}
