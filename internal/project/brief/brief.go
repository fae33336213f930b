// Package brief gathers from the plan and its state what an agent is told in its next turn.
package brief

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/promptstore"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/shellquote"
	"github.com/bloom/action/internal/text/slug"
)

// Brief is what a task's agent is to be told in its next turn.
type Brief struct {
	briefing.Request
	// Labels names the versions of the request's prompts, in their order.
	Labels []string
	// Messages are the interjections in the request.
	Messages []*ledger.Interjection

	script *string
}

// For gathers the next turn of the i-th task, whose progress is p, for a new conversation.
func For(ctx context.Context, w *project.Workspace, board *ledger.Board, i int, p *ledger.Progress, def *agent.Definition) (*Brief, error) {
	t, file := board.Task(i), board.Adoption.File
	b := &Brief{Request: briefing.Request{
		AgentName: cmp.Or(p.AgentName, def.Name), Capabilities: def.Capabilities(),
		CLI: w.CLI(file), Program: shellquote.Quote(project.Executable()), TasksFile: w.Path(file),
		Task: briefing.Task{
			ID: t.ID, Title: t.Title, Branch: cmp.Or(p.Branch, t.Branch, plan.TaskBranch(board.Adoption.ID, t.ID)),
			Instructions: t.Instructions, AcceptanceCriteria: t.AcceptanceCriteria, Scope: t.Scope, Protect: t.Protect, Verify: t.Verify, Vars: t.Vars,
			Job: board.Adoption.Job != nil && board.Len() == 1, TimeLimit: t.TimeLimit(), Summary: p.Summary,
		},
	}}
	b.Goal = board.Goal
	b.addProgress(t, p)
	if len(b.Feedback) > 0 && b.Feedback[0].Kind == briefing.HookRefused {
		b.Feedback[0].Detail = hookOutput(ctx, w, t, board.Key(i))
	}
	users, _ := w.User.GuardSetting() // With a mistake in it, no agent starts.
	b.Guarded, b.Sandboxed = !t.Guard.With(users).Off, t.Sandbox.With(w.User.Sandbox) != nil
	if def.ExitIsDone {
		if t.Added {
			return nil, fmt.Errorf("the text of %s is a prompt, and the agent %s would run it as a script", t.ID, def.Name)
		}
		b.script = scriptOf(t, p, b.Step)
	}
	messages, err := w.Interjections(board.Adoption.ID)
	for _, message := range messages {
		if message.Task == t.ID && message.Status != ledger.Dismissed {
			b.Messages, b.Interjections = append(b.Messages, message), append(b.Interjections, message.Text)
		}
	}
	if err == nil && b.script == nil {
		b.Documents, err = Documents(ctx, w, file)
		err = cmp.Or(err, addEarlier(ctx, w, b, board, i))
	}
	return b, cmp.Or(err, addPrompts(ctx, w, b, board, i, t.Prompt))
}

// ForReview gathers the turn of an agent that reviews the i-th task. The caller adds the diff.
func ForReview(ctx context.Context, w *project.Workspace, board *ledger.Board, i int, p *ledger.Progress, def *agent.Definition) (*Brief, error) {
	b, err := For(ctx, w, board, i, p, def)
	if err != nil {
		return nil, err
	}
	b.Step, b.Feedback, b.Review = nil, nil, &briefing.Review{Summary: p.Summary}
	b.Review.Tests = Tests(p.Evidence)
	if board.Task(i).ReviewsPlan {
		if b.Review.Tasks, err = tasksOf(board, i); err != nil {
			return nil, err
		}
	}
	for _, warning := range p.Warnings {
		b.Review.Warnings = append(b.Review.Warnings, warning.Text)
	}
	for _, review := range p.Reviews {
		if review.Outcome == ledger.Reviewed && strings.HasPrefix(review.Detail, "rejected") {
			b.Review.Rejections = append(b.Review.Rejections, review.Detail)
		}
	}
	// The task's own prompts tell an agent to do the work, so a reviewer gets only the one that is named for it.
	b.Prompts, b.Labels = nil, nil
	named := cmp.Or(board.Task(i).Review, &plan.Review{}).Prompt
	if named == "" {
		return b, nil
	}
	if err := addPrompts(ctx, w, b, board, i, named); err != nil {
		return nil, err
	}
	b.Prompts, b.Labels = b.Prompts[:1], b.Labels[:1]
	return b, nil
}

// TaskDigest changes whenever what the task asks for does.
func (b *Brief) TaskDigest() string {
	t := b.Task
	return slug.Hash(fmt.Sprintf("%q", []string{t.Title, t.Instructions, fmt.Sprintf("%q", [][]string{t.AcceptanceCriteria, t.Scope, t.Verify})}))
}

func (b *Brief) addProgress(t *plan.Task, p *ledger.Progress) {
	for _, note := range p.Notes {
		if p.Feedback == nil || note.Text != p.Feedback.Note() { // The feedback has the same text.
			b.Task.Notes = append(b.Task.Notes, note.Text)
		}
	}
	for _, exchange := range p.Answers {
		b.Answers = append(b.Answers, briefing.Answer{Question: exchange.Question, Answer: exchange.Answer})
	}
	if f := p.Feedback; f != nil {
		b.Feedback = []briefing.Feedback{{Kind: briefing.FeedbackKind(f.Kind), Summary: f.Summary, Detail: f.Detail}}
	}
	for n, step := range t.Steps {
		b.AllSteps = append(b.AllSteps, briefing.Step{ID: step.ID, Instruction: step.Instruction, AcceptanceCriteria: step.AcceptanceCriteria})
		if p.Steps[step.ID].Status == plan.StepDone {
			b.FinishedSteps = append(b.FinishedSteps, step.ID)
		} else if b.Step == nil {
			b.Step = &briefing.Step{ID: step.ID, Instruction: step.Instruction, AcceptanceCriteria: step.AcceptanceCriteria, Number: n + 1, Total: len(t.Steps)}
		}
	}
}

// scriptOf is what a shell runs. With all steps done and no instructions, there is only
// the last step to try again, unless it was a person who did that.
func scriptOf(t *plan.Task, p *ledger.Progress, step *briefing.Step) *string {
	switch last := len(t.Steps) - 1; {
	case step != nil:
		return &step.Instruction
	case t.Instructions == "" && last >= 0 && p.Steps[t.Steps[last].ID].Commit != "":
		return &t.Steps[last].Instruction
	}
	return &t.Instructions
}

func addPrompts(ctx context.Context, w *project.Workspace, b *Brief, board *ledger.Board, i int, named string) error {
	records, err := w.Store().Read(gitstate.Prompts)
	t := board.Task(i)
	if err != nil || records.Commit() == "" && named == "" && b.script != nil {
		return err
	}
	prompts, err := promptstore.LibraryOf(ctx, w, board)
	if err == nil {
		prompts.Files, err = promptstore.Files(ctx, w)
	}
	if err != nil {
		return err
	}
	found, err := prompts.ForTask(prompts.Plan.Tasks[i], named)
	for _, prompt := range found {
		b.Prompts, b.Labels = append(b.Prompts, prompt.Briefing(t.Label())), append(b.Labels, prompt.Label())
	}
	var contextErr, overridesErr error
	b.Context, contextErr = prompts.Context()
	b.Overrides, overridesErr = fs.Sub(prompts.Files, briefing.OverridesDir)
	return errors.Join(err, contextErr, overridesErr)
}

// Resume leaves out what a conversation has been told already.
func (b *Brief) Resume(session *ledger.Session) {
	b.Resumed, b.Answers, b.Interjections = true, b.Answers[min(session.Answers, len(b.Answers)):], nil
	b.TaskChanged = session.Task != "" && session.Task != b.TaskDigest()
	for n, message := range b.Messages {
		if n >= session.Messages || message.Status == ledger.Undelivered {
			b.Interjections = append(b.Interjections, message.Text)
		}
	}
	for n, label := range b.Labels {
		b.Prompts[n].Delivered = slices.Contains(session.Prompts, label)
	}
}

// Script returns what a shell task runs in place of a prompt, and whether this is one.
func (b *Brief) Script() (string, bool) {
	if b.script == nil {
		return "", false
	}
	return *b.script, true
}

// Text is exactly what the agent is sent.
func (b *Brief) Text() (string, error) {
	if script, ok := b.Script(); ok {
		return script, nil
	}
	prompt, err := briefing.Compose(b.Request)
	return prompt.Text, err
}

// Next is the [Workspace.Brief] of the i-th task as the board has it.
func Next(ctx context.Context, w *project.Workspace, board *ledger.Board, i int, def *agent.Definition) (*Brief, error) {
	progress, err := board.Progress(i)
	if err != nil {
		return nil, err
	}
	return For(ctx, w, board, i, progress, def)
}

// Preview is [Brief.Text] for a person to read: variables with no value are only reported.
func (b *Brief) Preview() (briefing.Prompt, error) {
	if script, ok := b.Script(); ok {
		return briefing.Prompt{Text: script}, nil
	}
	return briefing.Preview(b.Request)
}

// hookOutput returns what a hook said of a task's work. Only the clone in which it ran has that.
func hookOutput(ctx context.Context, w *project.Workspace, t *plan.Task, key ledger.Key) string {
	repo, err := w.Repo(ctx, t.Repo)
	if err != nil {
		return ""
	}
	output, _ := os.ReadFile(repo.HookOutputFile(key))
	return string(output)
}
