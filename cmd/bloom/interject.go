package main

import (
	"context"
	"errors"
	"os/exec"
	"slices"

	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/ui/console"
	"github.com/bloom/action/internal/view"
	"github.com/bloom/action/orchestrator"
)

type interjectCmd struct {
	Send    interjectSendCmd    `cmd:"" help:"Stop a task's agent, on any machine, and resume it with a message."`
	List    interjectListCmd    `cmd:"" help:"List the messages that no agent has had yet."`
	Resume  interjectResumeCmd  `cmd:"" help:"Continue a task's conversation in this terminal, then give the task back."`
	Dismiss interjectDismissCmd `cmd:"" help:"Withdraw a message that no agent has had yet."`
}

func (*interjectCmd) Help() string {
	return example(`bloom interject send login "Use the session store that is already there"`)
}

type interjectSendCmd struct {
	ID   string   `arg:"" help:"The task."`
	Text []string `arg:"" help:"The message, or - to read it from standard input."`
}

func (*interjectSendCmd) Help() string {
	return "If no agent is running, the next one gets the message.\n\n" + example(`bloom interject send login "Use the session store that is already there"`)
}

func (c *interjectSendCmd) Run(ctx context.Context, a *app) error {
	text, err := a.text(c.Text)
	if err != nil {
		return err
	}
	task, err := a.task(ctx, c.ID)
	if err != nil {
		return err
	}
	id, err := task.Interject(ctx, text)
	if err != nil {
		return err
	}
	sent := ledger.Interjection{ID: id, Plan: task.Holder.Plan, Task: c.ID, Text: a.project.Redact(text), Status: ledger.Undelivered}
	if warning := view.MessageWarning(a.project, task.Task, task.Progress); warning != "" {
		return report(a, sent, "%s is sent. %s", id, warning)
	}
	if task.Progress.Claim == nil {
		return report(a, sent, "%s waits for the next agent of %s", id, c.ID)
	}
	return report(a, sent, "%s is on its way to the agent of %s", id, c.ID)
}

func (a *app) interjections(ctx context.Context) ([]*ledger.Interjection, error) {
	board, err := a.board(ctx)
	if err != nil {
		return nil, err
	}
	return a.project.Interjections(board.Adoption.ID)
}

type interjectListCmd struct {
	All bool `help:"Also list those that were delivered or dismissed."`
}

func (*interjectListCmd) Help() string { return example("bloom interject list --all") }

func (c *interjectListCmd) Run(ctx context.Context, a *app) error {
	messages, err := a.interjections(ctx)
	if err != nil {
		return err
	}
	messages = slices.DeleteFunc(messages, func(m *ledger.Interjection) bool { return !c.All && m.Status != ledger.Undelivered })
	if a.JSON || len(messages) == 0 {
		return report(a, messages, "No messages are waiting")
	}
	var rows [][]string
	for _, m := range messages {
		rows = append(rows, []string{m.ID, m.Task, string(m.Status), m.Text})
	}
	return a.table(rows)
}

type interjectResumeCmd struct {
	ID string `arg:"" help:"The task, or a message for it."`
}

func (*interjectResumeCmd) Help() string {
	return "A running agent is stopped first. When you leave the conversation, the work is kept and any runner goes on from it.\n\n" +
		example("bloom interject resume login")
}

func (c *interjectResumeCmd) Run(ctx context.Context, a *app) error {
	if err := a.focus(ctx, c.ID); err != nil {
		return err
	}
	options, err := a.runOptions(ctx)
	if err != nil {
		return err
	}
	messages, err := a.interjections(ctx)
	if err != nil {
		return err
	}
	task := c.ID
	if i := slices.IndexFunc(messages, func(m *ledger.Interjection) bool { return m.ID == c.ID }); i >= 0 {
		task = messages[i].Task
	}
	options.OnEvent = console.New(a.stderr).Handle
	err = orchestrator.HandOver(ctx, options, task, func(conversation orchestrator.Conversation) error {
		cmd := exec.Command(conversation.Argv[0], conversation.Argv[1:]...)
		cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = conversation.Dir, conversation.Env, a.stdin, a.stdout, a.stderr
		if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) { // How a person leaves is up to them.
			return err
		}
		return nil
	})
	if err != nil {
		return err
	}
	return a.changed(ctx, task, "%s is given back; `bloom run` goes on with it", task)
}

type interjectDismissCmd struct {
	ID string `arg:"" help:"The message."`
}

func (*interjectDismissCmd) Help() string { return example("bloom interject dismiss i-k3v9q2xa") }

func (c *interjectDismissCmd) Run(ctx context.Context, a *app) error {
	if _, err := a.board(ctx); err != nil {
		return err
	}
	op := &ledger.CloseInterjection{ID: c.ID, Status: ledger.Dismissed}
	if err := a.project.Do(ctx, op); err != nil {
		return err
	}
	return report(a, op, "%s is dismissed", c.ID)
}
