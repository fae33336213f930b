package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project/exchange"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer"
	"github.com/bloom/action/internal/steer/intake"
)

func (t tools) addTaskTools(server *sdk.Server) {
	add(server, &sdk.Tool{Name: "list_tasks", Annotations: readOnly(), Description: "List the plan's tasks, each with the index that step_indices counts."}, t.listTasks)
	add(server, &sdk.Tool{Name: "get_task", Annotations: readOnly(), Description: "Read one task, with its instructions, steps, notes and attempts."}, t.getTask)
	add(server, &sdk.Tool{
		Name: "report_progress", Annotations: additive(),
		Description: "Add a note to your task, report it or one of its steps done, or report it blocked. After done or blocked, end your turn.",
	}, t.reportProgress)
	add(server, &sdk.Tool{
		Name: "ask_question", Annotations: additive(),
		Description: "Ask a person. If you cannot go on without the answer, end your turn: Bloom resumes you with it.",
	}, t.askQuestion)
	add(server, &sdk.Tool{Name: "get_answer", Annotations: additive(), Description: "See whether a question has been answered, and how."}, t.getAnswer)
	add(server, &sdk.Tool{
		Name: "propose_task", Annotations: additive(),
		Description: "Propose a task for something that you have found outside your own. A person may have to accept it; do not wait for that.",
	}, t.proposeTask)
	t.addReviewTools(server)
}

type listInput struct {
	Status string `json:"status,omitempty" jsonschema:"List only tasks with this status, such as todo, in_progress, done or blocked."`
}

type listedTask struct {
	Index     int         `json:"index"`
	ID        string      `json:"id"`
	Title     string      `json:"title,omitempty"`
	Status    plan.Status `json:"status"`
	Phase     *plan.Phase `json:"phase,omitempty"`
	DependsOn []string    `json:"depends_on,omitempty"`
	Prompt    string      `json:"prompt,omitempty"`
}

func (t tools) listTasks(ctx context.Context, in listInput) (string, error) {
	var wanted plan.Status
	if err := wanted.UnmarshalText([]byte(in.Status)); err != nil {
		return "", err
	}
	board, err := exchange.Board(ctx, t.project)
	if err != nil {
		return "", err
	}
	tasks := []listedTask{}
	for i := range board.Len() {
		if status := board.Status(i); wanted == "" || status == wanted {
			task := board.Task(i)
			tasks = append(tasks, listedTask{i + 1, task.ID, task.Title, status, task.Phase, task.DependsOn, task.Prompt})
		}
	}
	return asJSON(tasks, nil)
}

type taskInput struct {
	ID string `json:"task_id,omitempty" jsonschema:"By default, your own task."`
}

func (t tools) taskID(in taskInput) (string, error) {
	if id := cmp.Or(in.ID, t.project.Attempt.Task); id != "" {
		return id, nil
	}
	return "", errors.New("task_id is missing")
}

func (t tools) getTask(ctx context.Context, in taskInput) (string, error) {
	id, err := t.taskID(in)
	if err != nil {
		return "", err
	}
	board, err := exchange.Board(ctx, t.project)
	if err != nil {
		return "", err
	}
	i, err := board.Lookup(id)
	if err != nil {
		return "", err
	}
	view, err := board.View(i)
	return asJSON(struct {
		Index int `json:"index"`
		ledger.TaskView
	}{i + 1, view}, err)
}

type progressInput struct {
	taskInput
	Note    string `json:"note,omitempty" jsonschema:"What you decided or found. With blocked, the reason."`
	Status  string `json:"status,omitempty" jsonschema:"done or blocked."`
	Step    string `json:"step_id,omitempty" jsonschema:"With done, the step that is done."`
	Summary string `json:"summary,omitempty" jsonschema:"With done, what the task has changed, written as a commit message in the repository's convention."`
}

func (t tools) reportProgress(ctx context.Context, in progressInput) (string, error) {
	id, err := t.taskID(in.taskInput)
	status := plan.Status(in.Status)
	switch {
	case err != nil:
		return "", err
	case status != "" && status != plan.Done && status != plan.Blocked:
		return "", fmt.Errorf("status is done or blocked, not %q", status)
	case status == "" && in.Note == "":
		return "", errors.New("give a note or a status")
	}
	task, err := steer.Find(ctx, t.project, id)
	if err != nil {
		return "", err
	}
	if in.Note != "" && status != plan.Blocked {
		if err := task.Note(ctx, in.Note); err != nil || status == "" {
			return "Added a note to " + id, err
		}
	}
	return t.reportStatus(ctx, task, status, in)
}

func (t tools) reportStatus(ctx context.Context, task *steer.Task, status plan.Status, in progressInput) (string, error) {
	if status == plan.Blocked {
		return task.ID + " is reported blocked", task.SetStatus(ctx, status, in.Note)
	}
	if in.Step == "" {
		return task.ID + " is reported done", steer.ReportDone(ctx, t.project, task, "", in.Summary)
	}
	var steps []string
	for _, step := range task.Steps {
		if steps = append(steps, step.ID); step.ID == in.Step {
			return in.Step + " is reported done", steer.ReportDone(ctx, t.project, task, in.Step, in.Summary)
		}
	}
	return "", fmt.Errorf("%s has no step %q; its steps are: %s", task.ID, in.Step, cmp.Or(strings.Join(steps, ", "), "none"))
}

type questionInput struct {
	taskInput
	Question string   `json:"question"`
	Type     string   `json:"type,omitempty" jsonschema:"open, yes_no or choice."`
	Choices  []string `json:"choices,omitempty"`
}

func (t tools) askQuestion(ctx context.Context, in questionInput) (string, error) {
	kind := ledger.QuestionType(in.Type)
	if kind != "" && kind != ledger.Open && kind != ledger.YesNo && kind != ledger.Choice {
		return "", fmt.Errorf("type is open, yes_no or choice, not %q", kind)
	}
	asker := cmp.Or(t.project.Attempt.Task, "agent")
	return asJSON(steer.Ask(ctx, t.project, ledger.Question{Task: in.ID, Agent: asker, Text: in.Question, Type: kind, Choices: in.Choices}))
}

type answerInput struct {
	ID string `json:"question_id"`
}

func (t tools) getAnswer(ctx context.Context, in answerInput) (string, error) {
	if err := exchange.Pull(ctx, t.project); err != nil {
		return "", err
	}
	q, err := t.project.Question(in.ID)
	if err == nil && q.Status == ledger.Answered {
		q, err = steer.WaitAnswer(ctx, t.project, in.ID) // WaitAnswer returns at once here, and records that the agent has its answer.
	}
	return asJSON(q, err)
}

type proposalInput struct {
	Text  string   `json:"text" jsonschema:"What is to be done, for an agent that has not seen your conversation. The first line is the title."`
	ID    string   `json:"id,omitempty" jsonschema:"By default it is made of the first words."`
	After []string `json:"after,omitempty" jsonschema:"The ids of the tasks that must be done first."`
}

func (t tools) proposeTask(ctx context.Context, in proposalInput) (string, error) {
	added, err := intake.Propose(ctx, t.project, plan.Added{ID: in.ID, Text: in.Text, After: in.After})
	return cmp.Or(added.Explanation(), "Added the task "+added.ID), err
}
