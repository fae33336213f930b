package main

import (
	"context"
	"fmt"
	"time"

	"github.com/bloom/action/internal/steer"
)

type answerCmd struct {
	ID   string   `arg:"" help:"The question."`
	Text []string `arg:"" help:"The answer, or - to read it from standard input. A choice may be given by its number."`
}

func (*answerCmd) Help() string {
	return "The first answer wins.\n\n" + example("bloom answer q-7f3k2m4a yes")
}

func (c *answerCmd) Run(ctx context.Context, a *app) error {
	text, err := a.text(c.Text)
	if err != nil {
		return err
	}
	p, err := a.open(ctx)
	if err != nil {
		return err
	}
	q, err := steer.Answer(ctx, p, c.ID, text)
	if err != nil {
		return err
	}
	return report(a, q, "Answered %s: %s", q.ID, q.Answer)
}

type waitAnswerCmd struct {
	ID      string        `arg:"" help:"The question."`
	Timeout time.Duration `placeholder:"TIME" help:"Give up after this long, as in 10m."`
}

func (*waitAnswerCmd) Help() string {
	return example(`bloom wait-answer "$(bloom ask me 'Ship it?' --type yes_no)" --timeout 1h`)
}

func (c *waitAnswerCmd) Run(ctx context.Context, a *app) error {
	p, err := a.open(ctx)
	if err != nil {
		return err
	}
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.Timeout, fmt.Errorf("%s was not answered within %v", c.ID, c.Timeout))
		defer cancel()
	}
	q, err := steer.WaitAnswer(ctx, p, c.ID)
	if err != nil {
		return err
	}
	return report(a, q, "%s", q.Answer)
}
