package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/view"

	"github.com/bloom/action/internal/agent/attemptlog"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/brief"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer"
)

const shownLog = 256 << 10

func (a api) find(r *http.Request) (*ledger.Board, int, error) {
	board, err := a.project.Board(r.Context())
	if err != nil {
		return nil, 0, err
	}
	i, err := board.Lookup(r.URL.Query().Get("id"))
	if err != nil {
		return nil, 0, statusError{http.StatusNotFound, err}
	}
	return board, i, nil
}

func (a api) task(r *http.Request) (view.Details, error) {
	board, i, err := a.find(r)
	if err != nil {
		return view.Details{}, err
	}
	reader, err := view.NewReader(r.Context(), a.project, board)
	if err != nil {
		return view.Details{}, err
	}
	return reader.Details(r.Context(), i)
}

func (a api) log(r *http.Request) (end attemptlog.End, err error) {
	board, i, err := a.find(r)
	if err != nil {
		return end, err
	}
	progress, err := board.Progress(i)
	if err != nil {
		return end, err
	}
	attempt, err := ordinal(r, "attempt")
	if err != nil {
		return end, err
	}
	if attempt = cmp.Or(attempt, len(progress.History), 1); attempt > len(progress.History) {
		return end, statusError{http.StatusNotFound, fmt.Errorf("%s has had no attempt %d", progress.ID, attempt)}
	}
	return attemptlog.Tail(a.project.LogFile(board.Key(i), progress.History[attempt-1].ID), shownLog), nil
}

type compiled struct {
	Agent   string   `json:"agent"`
	Text    string   `json:"text"`
	Prompts []string `json:"prompts"`
	Unset   []string `json:"unset"`
}

func (a api) compiledPrompt(r *http.Request) (result compiled, err error) {
	board, i, err := a.find(r)
	if err != nil {
		return result, err
	}
	agents, err := a.project.Agents()
	if err != nil {
		return result, err
	}
	definition, err := agents.Get(a.project.AgentFor(board.Task(i).Agent, ""))
	if err != nil {
		return result, err
	}
	brief, err := brief.Next(r.Context(), a.project.Workspace, board, i, definition)
	if err != nil {
		return result, err
	}
	prompt, err := brief.Preview()
	return compiled{definition.Name, prompt.Text, append([]string{}, brief.Labels...), append([]string{}, prompt.Unset...)}, err
}

func (a api) approve(r *http.Request) (view.Details, error) {
	sent, err := body[struct{ Commit git.Hash }](r)
	if err != nil {
		return view.Details{}, err
	}
	return a.steer(r, func(ctx context.Context, p *project.Project, id string) error {
		return steer.Approve(ctx, p, id, sent.Commit)
	})
}

func (a api) retry(r *http.Request) (view.Details, error) { return a.steer(r, steer.Retry) }

func (a api) stop(r *http.Request) (view.Details, error) { return a.steer(r, steer.Stop) }

func (a api) interject(r *http.Request) (view.Details, error) {
	sent, err := body[struct{ Text string }](r)
	if err != nil {
		return view.Details{}, err
	}
	return a.steer(r, func(ctx context.Context, p *project.Project, id string) error {
		return steer.Interject(ctx, p, id, sent.Text)
	})
}

// steer changes the request's task, and returns it as it then stands.
func (a api) steer(r *http.Request, change func(context.Context, *project.Project, string) error) (view.Details, error) {
	board, i, err := a.find(r)
	if err == nil {
		err = change(r.Context(), a.project, board.TaskID(i))
	}
	if err != nil {
		return view.Details{}, err
	}
	return a.task(r)
}
