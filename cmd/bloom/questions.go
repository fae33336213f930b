package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/view"
)

type questionsCmd struct {
	All bool `help:"Include the answered ones."`
}

func (*questionsCmd) Help() string {
	return "It covers every plan, unless -f names one.\n\n" + example("bloom questions --all")
}

func (c *questionsCmd) Run(ctx context.Context, a *app) error {
	named := a.File != ""
	board, err := a.board(ctx)
	if errors.Is(err, project.ErrSeveralPlans) {
		board = &ledger.Board{}
	} else if err != nil {
		return err
	}
	questions, err := a.questionsOf(board, c.All)
	if err != nil {
		return err
	}
	plans, err := a.project.ActivePlans()
	if err != nil {
		return err
	}
	for _, p := range plans {
		other, err := p.Board(ctx)
		if err != nil {
			return err
		}
		if other.Adoption.ID == board.Adoption.ID || named {
			continue
		}
		more, err := a.questionsOf(other, c.All)
		if err != nil {
			return err
		}
		questions = append(questions, more...)
	}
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
		who := joinSome(" on ", q.Agent, q.Task)
		if q.Plan != board.Adoption.ID {
			who += ", in plan " + q.Plan
		}
		block := q.ID + "  " + who + "\n" + strings.TrimSpace(q.Text) + "\n" + last
		blocks = append(blocks, strings.ReplaceAll(block, "\n", "\n  "))
	}
	return report(a, questions, "%s", strings.Join(blocks, "\n\n"))
}

func (a *app) questionsOf(board *ledger.Board, all bool) ([]*ledger.Question, error) {
	questions, err := a.project.Questions(board.Adoption.ID)
	return slices.DeleteFunc(questions, func(q *ledger.Question) bool { return !all && !view.StillOpen(board, q) }), err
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
	if result.Cleared, result.Kept, err = steer.ClearAnswered(ctx, a.project.Workspace, board.Adoption.ID); err != nil {
		return err
	}
	if result.Kept > 0 {
		a.warn(words.Count(result.Kept, "answer has", "answers have") + " yet to take effect; `bloom advance` does that")
	}
	return report(a, result, "Cleared %s", words.Count(result.Cleared, "question", "questions"))
}
