package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bloom/action/internal/project/tasks"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/words"
)

type questionsCmd struct {
	All bool `help:"Include the answered ones."`
}

func (*questionsCmd) Help() string { return example("bloom questions --all") }

func (c *questionsCmd) Run(ctx context.Context, a *app) error {
	board, err := a.board(ctx)
	if err != nil {
		return err
	}
	questions, err := a.project.Questions(board.Adoption.ID)
	if err != nil {
		return err
	}
	questions = slices.DeleteFunc(questions, func(q *ledger.Question) bool { return !c.All && q.Status != ledger.Pending })
	if len(questions) == 0 && !a.JSON {
		fmt.Fprintln(a.stderr, "No questions are waiting.")
		return nil
	}
	var blocks []string
	for _, q := range questions {
		last := "bloom answer " + q.ID + " " + q.Form()
		if q.Status == ledger.Answered {
			last = "→ " + q.Answer + " (" + q.AnsweredBy + ")"
		}
		block := q.ID + "  " + joinSome(" on ", q.Agent, q.Task) + "\n" + strings.TrimSpace(q.Text) + "\n" + last
		blocks = append(blocks, strings.ReplaceAll(block, "\n", "\n  "))
	}
	return report(a, questions, "%s", strings.Join(blocks, "\n\n"))
}

type clearAnsweredCmd struct{}

func (*clearAnsweredCmd) Help() string {
	return "Each task keeps the answers that it was given.\n\n" + example("bloom clear-answered")
}

func (*clearAnsweredCmd) Run(ctx context.Context, a *app) error {
	board, err := a.board(ctx)
	if err != nil {
		return err
	}
	var result struct {
		Cleared int `json:"cleared"`
		Kept    int `json:"kept"`
	}
	if result.Cleared, result.Kept, err = tasks.ClearAnswered(ctx, a.project.Workspace, board.Adoption.ID); err != nil {
		return err
	}
	if result.Kept > 0 {
		a.warn(words.Count(result.Kept, "answer has", "answers have") + " yet to take effect; `bloom advance` does that")
	}
	return report(a, result, "Cleared %s", words.Count(result.Cleared, "question", "questions"))
}
