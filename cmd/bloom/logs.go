package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/bloom/action/internal/agent/attemptlog"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/words"
)

type logsCmd struct {
	ID      string `arg:"" help:"The task."`
	Attempt int    `placeholder:"N" help:"Show only this attempt, counted from 1."`
}

func (*logsCmd) Help() string {
	return "Each attempt is followed by the output of its reviewer. Output stays in the clone where the attempt ran.\n\n" + example("bloom logs login")
}

type attemptOutput struct {
	Attempt int    `json:"attempt"`
	Agent   string `json:"agent"`
	Outcome string `json:"outcome"`
	Output  string `json:"output"`
	// Reviews has the runs of reviewing agents that followed the attempt.
	Reviews []attemptOutput `json:"reviews,omitempty"`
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
		output, err := a.printOutput(board.Key(i), "attempt", n+1, attempt)
		if err != nil {
			return err
		}
		for r, review := range task.Reviews {
			if review.StartedAt.Before(attempt.StartedAt) || n+1 < len(task.History) && !review.StartedAt.Before(task.History[n+1].StartedAt) {
				continue
			}
			reviewed, err := a.printOutput(board.Key(i), "review", r+1, review)
			if err != nil {
				return err
			}
			output.Reviews = append(output.Reviews, reviewed)
		}
		outputs = append(outputs, output)
	}
	if a.JSON {
		return printJSON(a, outputs)
	}
	return nil
}

// printOutput prints what one run of an agent has printed. With --json it returns that instead.
func (a *app) printOutput(key ledger.Key, kind string, number int, run ledger.Attempt) (attemptOutput, error) {
	var text strings.Builder
	var to io.Writer = &text
	if !a.JSON {
		to = a.stdout
		fmt.Fprintf(a.stderr, "── %s %d: %s %s\n", kind, number, words.Inert(run.Agent), run.Outcome)
	}
	found, err := attemptlog.Copy(to, a.project.LogFile(key, run.ID))
	if err == nil && !found {
		a.warn(joinSome("; it ran on ", fmt.Sprintf("the output of %s %d is not in this clone", kind, number), run.Machine))
	}
	return attemptOutput{Attempt: number, Agent: run.Agent, Outcome: string(run.Outcome), Output: text.String()}, err
}
