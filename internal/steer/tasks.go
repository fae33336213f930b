// Package steer carries out the commands with which people and agents change
// tasks, ask questions and answer them.
package steer

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/adoption"
	"github.com/bloom/action/internal/project/exchange"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/shellquote"
)

// Task is one task, ready to be changed by whoever called the command.
type Task struct {
	*plan.Task
	Progress *ledger.Progress
	// Holder names an attempt if the caller is the task's agent.
	Holder ledger.Holder
	// Summary, if the caller sets it, is stored when the task or a step is marked done.
	Summary string

	project *project.Project
}

// Find looks a task up for a change, adopting the plan if this is its first.
func Find(ctx context.Context, p *project.Project, id string) (*Task, error) {
	board, err := exchange.Board(ctx, p)
	if err != nil {
		return nil, err
	}
	if _, err := board.Lookup(id); err != nil {
		return nil, err
	}
	if board, err = adoption.Adopted(ctx, p); err != nil {
		return nil, err
	}
	i, err := board.Lookup(id)
	if err != nil {
		return nil, err
	}
	t := &Task{Task: board.Task(i), Holder: ledger.Holder{Key: board.Key(i)}, project: p}
	if t.Progress, err = board.Progress(i); err != nil {
		return nil, err
	}
	if p.Attempt.Attempt != "" {
		if t.Holder.Key != p.Attempt.Key {
			return nil, fmt.Errorf("the agent of %s may change only that task, not %s", p.Attempt.Task, id)
		}
		t.Holder = p.Attempt
	} else if t.Progress.Claim != nil && t.calledFromWorktree(ctx) {
		t.Holder.Attempt = t.Progress.Claim.Attempt // Some agents scrub the environment of their commands.
	}
	return t, nil
}

func (t *Task) calledFromWorktree(ctx context.Context) bool {
	repo, err := t.project.Repo(ctx, t.Repo)
	if err != nil {
		return false
	}
	dir, _ := os.Getwd()
	dir, _ = repos.SplitExisting(dir)
	return strings.HasPrefix(dir+"/", repo.WorktreeDir(t.Holder.Key)+"/")
}

// CallingTask returns the task of the board whose agent has called the command, or "" if a person has.
func CallingTask(ctx context.Context, p *project.Project, board *ledger.Board) (string, error) {
	if attempt := p.Attempt; attempt.Attempt != "" {
		if attempt.Plan != board.Adoption.ID {
			return "", fmt.Errorf("the agent of %s may change only its own plan, not %s", attempt.Task, board.Adoption.ID)
		}
		progress, err := p.ProgressOf(attempt.Key)
		if err == nil && !progress.HeldBy(attempt.Attempt) {
			err = fmt.Errorf("%s: %w", attempt.Task, ledger.ErrSuperseded)
		}
		return attempt.Task, err
	}
	for i := range board.Len() { // Some agents scrub the environment of their commands.
		if !board.Claimed(i) {
			continue
		}
		t := &Task{Task: board.Task(i), Holder: ledger.Holder{Key: board.Key(i)}, project: p}
		if t.calledFromWorktree(ctx) {
			return t.ID, nil
		}
	}
	return "", nil
}

// ByAgent reports whether the caller is the task's own agent.
func (t *Task) ByAgent() bool { return t.Holder.Attempt != "" }

// Note adds a remark to the task.
func (t *Task) Note(ctx context.Context, text string) error {
	if strings.TrimSpace(text) == "" {
		return fmt.Errorf("the note on %s is empty", t.ID)
	}
	return t.project.Do(ctx, &ledger.AddNote{Holder: t.Holder, Text: t.project.Redact(text)})
}

// SetStatus is a person's decision. From the task's agent, done and blocked are only reports.
func (t *Task) SetStatus(ctx context.Context, status plan.Status, reason string) error {
	reason = t.project.Redact(reason)
	if t.ByAgent() {
		return t.report(ctx, status, reason)
	}
	op := &ledger.SetStatus{Key: t.Holder.Key, Status: status, Reason: reason, WasDone: t.Progress.Status == plan.Done, Text: t.Summary}
	if status == plan.Done && t.Branch != "" && !t.LeavesWorkBehind() {
		if repo, err := t.project.Repo(ctx, t.Repo); err == nil {
			op.Commit, _ = repo.Ref(git.Heads + t.Branch)
		}
	}
	ops := []gitstate.Op{op}
	if status == plan.Done && t.Checkpoint {
		questions, err := t.project.Questions(t.Holder.Plan)
		if err != nil {
			return err
		}
		for _, q := range questions {
			if q.Task == t.ID && q.Status == ledger.Pending && q.Type == ledger.YesNo {
				ops = append(ops, &ledger.Answer{ID: q.ID, Text: "yes"})
			}
		}
	}
	return t.project.Do(ctx, ops...)
}

// LeavesWorkBehind reports whether an agent has worked on a branch that is not where the work was to end up.
func (t *Task) LeavesWorkBehind() bool {
	return t.Progress.Branch != "" && (t.OpenPR || t.Progress.Branch != cmp.Or(t.MergeInto, t.Branch))
}

func (t *Task) report(ctx context.Context, status plan.Status, reason string) error {
	switch status {
	case plan.Done:
		return t.project.Do(ctx, &ledger.Report{Holder: t.Holder, Text: t.Summary})
	case plan.Blocked:
		return t.project.Do(ctx, &ledger.Report{Holder: t.Holder, Blocked: true, Reason: cmp.Or(reason, "its agent blocked it; see its notes")})
	case plan.InProgress:
		if t.Progress.HeldBy(t.Holder.Attempt) {
			return nil
		}
		return fmt.Errorf("%s: %w", t.ID, ledger.ErrSuperseded)
	}
	return fmt.Errorf("the agent of %s can report it done or blocked, not %s", t.ID, status)
}

// Reset makes the task ready again, with all its attempts. Its work so far is kept.
func (t *Task) Reset(ctx context.Context) error {
	board, err := t.project.Board(ctx)
	if err = cmp.Or(t.project.RequirePerson("reset"), err); err != nil {
		return err
	}
	at, _ := board.Find(t.ID)
	if root, dropped := board.DroppedWith(at); dropped && root != at && !t.Progress.Dropped {
		return fmt.Errorf("%s builds on %s, which was dropped; `%s` brings both back", t.ID, board.TaskID(root), shellquote.Command("reset", board.TaskID(root)))
	}
	return t.project.Do(ctx, &ledger.SetStatus{Key: t.Holder.Key, Status: t.Progress.Waiting(), WasDone: t.Progress.Status == plan.Done, Afresh: true})
}

// Assign gives the task to a named agent.
func (t *Task) Assign(ctx context.Context, name string) error {
	if err := t.project.RequirePerson("assign"); err != nil {
		return err
	}
	return t.project.Do(ctx, &ledger.Assign{Key: t.Holder.Key, AgentName: name})
}

// SetStep changes a step's status. From the task's agent, done is only a report.
func (t *Task) SetStep(ctx context.Context, id string, status plan.StepStatus) error {
	var op gitstate.Op = &ledger.SetStep{Holder: t.Holder, Step: id, Status: status}
	if t.ByAgent() && status == plan.StepDone {
		op = &ledger.Report{Holder: t.Holder, Step: id, Text: t.Summary}
	}
	return t.project.Do(ctx, op)
}

// Interject stops the task's agent, wherever it runs, and resumes it with a
// message. If none is running, the next one gets it. It returns the message's id.
func (t *Task) Interject(ctx context.Context, text string) (string, error) {
	switch {
	case t.ByAgent():
		return "", fmt.Errorf("the agent of %s cannot interrupt itself", t.ID)
	case strings.TrimSpace(text) == "":
		return "", fmt.Errorf("the message for %s is empty", t.ID)
	case t.Progress.Status == plan.Done:
		return "", fmt.Errorf("%s is done, so no agent would read that; `bloom reset` runs it again", t.ID)
	}
	message := ledger.Interjection{ID: ledger.NewID("i-"), Plan: t.Holder.Plan, Task: t.ID, Text: t.project.Redact(text)}
	return message.ID, t.project.Do(ctx, &ledger.Interject{Interjection: message})
}
