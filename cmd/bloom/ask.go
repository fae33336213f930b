package main

import (
	"context"
	"errors"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer"
)

type askCmd struct {
	Agent   string      `arg:"" help:"Who is asking."`
	Text    []string    `arg:"" help:"The question, or - to read it from standard input."`
	Task    string      `placeholder:"ID" help:"The task that waits for the answer. An agent's own, by default."`
	Type    string      `enum:"yes_no,open,choice," default:"" placeholder:"TYPE" help:"yes_no, open or choice. By default it follows from the other flags."`
	Choices []string    `placeholder:"A,B" help:"The answers to choose from. Without them, a choice takes any answer."`
	OnYes   plan.Status `placeholder:"STATUS" help:"The task's status after a yes."`
	OnNo    plan.Status `placeholder:"STATUS" help:"The task's status after a no."`
	AddNote bool        `help:"Add the question and its answer to the task's notes."`
}

func (*askCmd) Help() string {
	return "An agent that asks and exits frees its slot, and is resumed with the answer.\n\n" +
		example(`bloom ask claude "Which database?" --task schema --choices postgres,sqlite`)
}

func (c *askCmd) Run(ctx context.Context, a *app) error {
	text, err := a.text(c.Text)
	if err != nil {
		return err
	}
	p, err := a.open(ctx)
	if err != nil {
		return err
	}
	q, err := steer.Ask(ctx, p, ledger.Question{
		Task: c.Task, Agent: c.Agent, Text: text, Type: ledger.QuestionType(c.Type),
		Choices: c.Choices, OnYes: c.OnYes, OnNo: c.OnNo, AddNote: c.AddNote,
	})
	if _, bad := errors.AsType[steer.BadQuestion](err); bad {
		return usageError{err}
	} else if err != nil {
		return err
	}
	return report(a, q, "%s", q.ID)
}
