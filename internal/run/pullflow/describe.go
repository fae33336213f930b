package pullflow

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/prs"
)

// proposal returns the pull request that describes the task's work as it is now. on is its base if it is stacked.
func (pr *Pull) proposal(ctx context.Context, p *ledger.Progress, on string) (prs.Proposal, error) {
	task := pr.task
	proposal := prs.Proposal{Head: task.Branch, Base: cmp.Or(on, task.Target), Title: pr.title(p), Draft: p.Commit == "" || on != ""}
	opening, err := task.Repo.InPullTemplate(ctx, p.Summary, passed(task.Def, p))
	if err != nil {
		return proposal, err
	}
	carried, carriedErr := pr.carried(ctx, p)
	stack, err := pr.stackList()
	var b strings.Builder
	b.WriteString(opening + origin(task.Board.Adoption, task.Key))
	if task.Def.Instructions != "" && task.Board.Adoption.Issue() == 0 { // The issue says what was asked, without the prompt's wording around it.
		fmt.Fprintf(&b, "\n%s\n", quote(task.Def.Instructions))
	}
	writeList(&b, "Stack", stack)
	if on != "" {
		b.WriteString("\nYou can review it now. It is a draft until all below it are merged, and Bloom then moves it to " + code(task.Target) + ".\n")
	}
	proposal.Body = b.String() + describeTask(task.Key, task.Def, p, carried)
	return proposal, cmp.Or(carriedErr, err)
}

// origin says what the task belongs to. For a job's issue, it has the keyword with which a merge closes that.
func origin(adoption ledger.Adoption, key ledger.Key) string {
	switch {
	case adoption.Job == nil || key.Task != key.Plan:
		return fmt.Sprintf("The task %s of the plan %s.\n", code(key.Task), code(key.Plan))
	case adoption.Issue() != 0:
		return fmt.Sprintf("Closes #%d. This is the job %s.\n", adoption.Issue(), code(key.Task))
	}
	return fmt.Sprintf("The job %s.\n", code(key.Task))
}

func (pr *Pull) title(p *ledger.Progress) string {
	subject, _, _ := strings.Cut(p.Summary, "\n")
	return cmp.Or(subject, pr.task.Def.Label())
}

// carried names the tasks and branches whose work comes with this task's, since the target lacks it.
func (pr *Pull) carried(ctx context.Context, p *ledger.Progress) ([]string, error) {
	u, err := pr.task.Upstream(ctx, p)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, piece := range u.Carried {
		landed, err := pr.task.Repo.Contains(ctx, u.Onto.Tip, piece.Tip)
		if err != nil {
			return nil, err
		}
		inBase := piece.Name == pr.task.Target || slices.Contains(pr.task.Below, ledger.Lower{Task: piece.Name, Commit: piece.Tip})
		if !landed && !inBase && !slices.Contains(names, code(piece.Name)) {
			names = append(names, code(piece.Name))
		}
	}
	return names, nil
}

// passed lists the commands that the sealed work has passed.
func passed(t *plan.Task, p *ledger.Progress) (lines []string) {
	for _, check := range t.Verify {
		if p.Commit != "" {
			lines = append(lines, "Passed: "+code(check))
		}
	}
	return lines
}

// describeTask says how the task was done. It ends with the
// trailer, for forges that make a squashed commit's message of the description.
func describeTask(key ledger.Key, t *plan.Task, p *ledger.Progress, carried []string) string {
	var b strings.Builder
	var warnings, steps, answers, notes []string
	for _, warning := range p.Warnings {
		warnings = append(warnings, warning.Text)
	}
	for _, step := range t.Steps {
		steps = append(steps, step.Instruction)
	}
	for _, exchange := range p.Answers {
		answers = append(answers, fmt.Sprintf("%s **%s** (%s)", words.Line(exchange.Question, 300), words.Line(exchange.Answer, 300), exchange.By))
	}
	for _, note := range p.Notes {
		notes = append(notes, note.Text)
	}
	if changed := p.Shown().Agreement(); changed != "" {
		writeList(&b, "Changed tests", []string{changed})
	}
	writeList(&b, "Warnings", warnings)
	writeList(&b, "Also brings the work of", carried)
	writeList(&b, "Steps", steps)
	writeList(&b, "Acceptance criteria", t.AcceptanceCriteria)
	writeList(&b, "Questions", answers)
	writeList(&b, "Notes", notes)
	writeList(&b, "How it was made", howMade(t, p))
	b.WriteString("\nMerging finishes the task, and closing blocks it. A failed check or a review that requests changes sends it back to its agent. " +
		"`/bloom status` says where it stands.\n\n" + key.Trailer())
	return b.String()
}

func howMade(t *plan.Task, p *ledger.Progress) []string {
	last := p.LastAttempt()
	facts := []string{"Agent: " + code(strings.TrimSpace(last.Agent+" "+last.Model)), fmt.Sprintf("Attempts: %d of %d", p.Attempts, t.AttemptLimit())}
	for _, prompt := range p.Prompts() {
		facts = append(facts, "Prompt: "+code(prompt))
	}
	if evidence := p.Shown(); evidence != nil {
		facts = append(facts, "Evidence: "+string(evidence.Level))
	}
	if approval := p.Approval(); approval != nil {
		facts = append(facts, "Review: "+approval.String())
	}
	if cost := p.Usage().Cost(); cost != "" {
		facts = append(facts, "Cost: "+cost)
	}
	return append(facts, passed(t, p)...)
}
