package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/bloom/action/internal/agent/attemptlog"
	"github.com/bloom/action/internal/text/words"
)

type logsCmd struct {
	ID      string `arg:"" help:"The task."`
	Attempt int    `placeholder:"N" help:"Show only this attempt, counted from 1."`
}

func (*logsCmd) Help() string {
	return "Output stays in the clone where the attempt ran.\n\n" + example("bloom logs login")
}

type attemptOutput struct {
	Attempt int    `json:"attempt"`
	Agent   string `json:"agent"`
	Outcome string `json:"outcome"`
	Output  string `json:"output"`
}

func (c *logsCmd) Run(ctx context.Context, a *app) error {
	task, err := a.view(ctx, c.ID)
	if err != nil {
		return err
	}
	if len(task.History) == 0 || c.Attempt > len(task.History) {
		return fmt.Errorf("%s has had %s, so there is no such output", c.ID, words.Count(len(task.History), "attempt", "attempts"))
	}
	board, err := a.project.Board(ctx)
	if err != nil {
		return err
	}
	i, _ := board.Find(c.ID)
	outputs := []attemptOutput{}
	for n, attempt := range task.History {
		if c.Attempt != 0 && c.Attempt != n+1 {
			continue
		}
		var text strings.Builder
		var to io.Writer = &text
		if !a.JSON {
			to = a.stdout
			fmt.Fprintf(a.stderr, "── attempt %d: %s %s\n", n+1, words.Inert(attempt.Agent), attempt.Outcome)
		}
		if found, err := attemptlog.Copy(to, a.project.LogFile(board.Key(i), attempt.ID)); err != nil {
			return err
		} else if !found {
			a.warn(fmt.Sprintf("the output of attempt %d is not in this clone", n+1))
		}
		outputs = append(outputs, attemptOutput{n + 1, attempt.Agent, string(attempt.Outcome), text.String()})
	}
	if a.JSON {
		return printJSON(a, outputs)
	}
	return nil
}
