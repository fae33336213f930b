package orchestrator

import (
	"context"
	"fmt"
	"strings"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/ui/overview"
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

// pullBody describes a task's work. It ends with the trailer, for forges that make a squashed commit's message of it.
func pullBody(key ledger.Key, t *plan.Task, p *ledger.Progress) string {
	var b strings.Builder
	fmt.Fprintf(&b, "The task %s of the plan %s.\n", code(key.Task), code(key.Plan))
	if t.Instructions != "" {
		fmt.Fprintf(&b, "\n%s\n", quote(t.Instructions))
	}
	var steps, answers, notes []string
	for _, step := range t.Steps {
		steps = append(steps, step.Instruction)
	}
	for _, exchange := range p.Answers {
		answers = append(answers, fmt.Sprintf("%s **%s** (%s)", words.Line(exchange.Question, 300), words.Line(exchange.Answer, 300), exchange.By))
	}
	for _, note := range p.Notes {
		notes = append(notes, note.Text)
	}
	writeList(&b, "Steps", steps)
	writeList(&b, "Acceptance criteria", t.AcceptanceCriteria)
	writeList(&b, "Questions", answers)
	writeList(&b, "Notes", notes)

	last := p.LastAttempt()
	facts := []string{"Agent: " + code(strings.TrimSpace(last.Agent+" "+last.Model)), fmt.Sprintf("Attempts: %d of %d", p.Attempts, t.AttemptLimit())}
	for _, prompt := range p.Prompts() {
		facts = append(facts, "Prompt: "+code(prompt))
	}
	if cost := p.Usage().Cost(); cost != "" {
		facts = append(facts, "Cost: "+cost)
	}
	for _, check := range t.Verify {
		if p.Commit != "" {
			facts = append(facts, "Passed: "+code(check))
		}
	}
	writeList(&b, "How it was made", facts)
	b.WriteString("\nMerging finishes the task, and closing blocks it. A failed check or a review that requests changes sends it back to its agent. " +
		"`/bloom status` says where it stands.\n\n" + taskTrailer(key))
	return b.String()
}

func isPullBody(key ledger.Key, body string) bool {
	return strings.HasSuffix(strings.TrimSpace(body), prs.Inert(taskTrailer(key)))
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
	asker := q.Task
	if asker == "" {
		asker = q.Agent
	}
	return fmt.Sprintf("%s asks:\n\n%s\n\nAnyone with write permission can answer, in a comment:\n\n%s",
		code(asker), quote(q.Text), prs.CodeBlock("/bloom answer "+q.ID+" "+words.Line(q.Form(), 1000)))
}

const unchangedComment = "A check has failed, and the agent has changed nothing for it. Run the check again, push a fix, or say more with `/bloom interject <text>`."

func blockedComment(p *ledger.Progress) string {
	return fmt.Sprintf("%s is blocked:\n\n%s\n\n`/bloom retry` runs it again.", code(p.ID), quote(p.Reason))
}

func mistakeComment(mistake error, thread *ledger.Thread) string {
	return "That did nothing:\n\n" + quote(mistake.Error()) + "\n\n" + commandHelp(thread.Task)
}

// statusComment says where the plan stands, and one task or else all that are unfinished.
func (r *runner) statusComment(ctx context.Context, task string) (string, error) {
	view, err := overview.Of(ctx, r.project)
	if err != nil {
		return "", err
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %d of %s done.", code(view.Name()), view.Count(overview.Done), words.Count(len(view.Tasks), "task", "tasks"))
	if cost := view.Spent.Cost(); cost != "" {
		fmt.Fprintf(&b, " Spent: %s.", cost)
	}
	var lines []string
	for _, t := range view.Tasks {
		if t.ID == task || task == "" && t.State != overview.Done {
			lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", code(t.ID), t.State, t.Detail), ": "))
		}
	}
	b.WriteString("\n")
	writeList(&b, "Status", lines)
	return b.String(), nil
}
