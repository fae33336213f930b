package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer/intake"
	"github.com/bloom/action/internal/text/words"
)

type addCmd struct {
	Text  []string `arg:"" optional:"" help:"What is to be done. Without it, or with a lone -, standard input is read."`
	ID    string   `placeholder:"ID" help:"The task's id. By default it is made of the first words."`
	After []string `sep:"none" placeholder:"ID" help:"A task that must be done first. May be repeated. An agent's proposal follows its own task, unless this is given or empty."`
}

func (*addCmd) Help() string {
	return "The task gets its agent and gates from the plan's defaults, and a run that is under way takes it up. Your file is not changed. " +
		"From an agent, it is a proposal that waits for a person's yes.\n\n" + example(`bloom add "Log failed logins" --after login`)
}

func (c *addCmd) Run(ctx context.Context, a *app) error {
	text, err := a.taskText(c.Text)
	if err != nil {
		return err
	}
	p, err := a.open(ctx)
	if err != nil {
		return err
	}
	added, err := intake.Add(ctx, p, plan.Added{ID: c.ID, Text: text, After: c.After})
	if errors.Is(err, project.ErrNoPlan) {
		return fmt.Errorf("%w; `bloom do` runs one job without a plan", err)
	} else if err != nil {
		return err
	}
	if explanation := added.Explanation(); explanation != "" {
		fmt.Fprintln(a.stderr, words.Inert(explanation))
	}
	return report(a, added, "%s", added.ID)
}

// taskText joins a command's words. With none, or a lone "-", it returns standard input byte for byte.
func (a *app) taskText(args []string) (string, error) {
	if len(args) > 0 && !slices.Equal(args, []string{"-"}) {
		return strings.Join(args, " "), nil
	}
	if len(args) == 0 && isTerminal(a.stdin) {
		return "", usageError{errors.New("say what is to be done, as an argument or on standard input")}
	}
	data, err := io.ReadAll(io.LimitReader(a.stdin, 64*ledger.MaxText))
	return string(data), err
}
