package web

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/shipment"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer"
	"github.com/bloom/action/internal/steer/reject"
	"github.com/bloom/action/internal/steer/ship"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/ui/console"
	"github.com/bloom/action/internal/view"
	"github.com/bloom/action/internal/work/change"
)

const usualContext = 3

// fetched returns the plan, once this clone has its branches.
func (a api) fetched(r *http.Request) (*ledger.Board, error) {
	board, err := a.project.Board(r.Context())
	if err == nil {
		shipment.Fetch(r.Context(), a.project, board)
	}
	return board, err
}

func (a api) summary(r *http.Request) (*view.Summary, error) {
	if _, err := a.fetched(r); err != nil {
		return nil, err
	}
	return view.Summarize(r.Context(), a.project)
}

func (a api) diff(r *http.Request) ([]change.Change, error) {
	board, err := a.fetched(r)
	if err != nil {
		return nil, err
	}
	id := r.URL.Query().Get("id")
	if _, err := board.Lookup(id); id != "" && err != nil {
		return nil, statusError{http.StatusNotFound, err}
	}
	return change.Of(r.Context(), a.project, board, id)
}

// patch names its commits, so that the files on a page belong together even if the work has moved on.
func (a api) patch(r *http.Request) (change.Patch, error) {
	query := r.URL.Query()
	lines := usualContext
	if query.Has("context") {
		var err error
		if lines, err = strconv.Atoi(query.Get("context")); err != nil || lines < 0 {
			return change.Patch{}, statusError{http.StatusBadRequest, errors.New("context is a number of lines")}
		}
	}
	if !git.IsHash(query.Get("base")) || !git.IsHash(query.Get("tip")) || query.Get("path") == "" {
		return change.Patch{}, statusError{http.StatusBadRequest, errors.New("give base, tip and path as /api/diff has them")}
	}
	board, err := a.project.Board(r.Context())
	if err != nil {
		return change.Patch{}, err
	}
	// A repository can be named by its path, and this server shows none but the plan's.
	if name := query.Get("repo"); name != "" && !slices.Contains(board.Repos(), name) {
		return change.Patch{}, statusError{http.StatusNotFound, errors.New("the plan has no repository " + name)}
	}
	repo, err := a.project.Repo(r.Context(), query.Get("repo"))
	if err != nil {
		return change.Patch{}, err
	}
	c := change.Change{Repo: repo, Base: git.Hash(query.Get("base")), Tip: git.Hash(query.Get("tip"))}
	return change.PatchOf(r.Context(), c, git.FileChange{Path: query.Get("path"), OldPath: query.Get("old_path")}, lines)
}

// A review is what a person says of a task's change.
type review struct {
	Text     string           `json:"text"`
	Comments []change.Comment `json:"comments"`
}

func (a api) amend(r *http.Request) (ledger.TaskView, error) {
	sent, err := body[review](r)
	if err != nil {
		return ledger.TaskView{}, err
	}
	return a.steer(r, func(ctx context.Context, p *project.Project, id string) error {
		return steer.Amend(ctx, p, id, change.Review(sent.Text, sent.Comments))
	})
}

func (a api) reject(r *http.Request) (*reject.Result, error) {
	sent, err := body[struct {
		review
		Drop   bool `json:"drop"`
		DryRun bool `json:"dry_run"`
	}](r)
	if err != nil {
		return nil, err
	}
	board, i, err := a.find(r)
	if err != nil {
		return nil, err
	}
	request := steer.Rejection{Task: board.TaskID(i), Review: change.Review(sent.Text, sent.Comments), Drop: sent.Drop, DryRun: sent.DryRun}
	return console.Command(a.project, io.Discard, false).Reject(r.Context(), request)
}

func (a api) ship(r *http.Request) ([]ship.Result, error) {
	sent, err := body[struct {
		Pull    bool           `json:"pr"`
		Land    plan.LandStyle `json:"land"`
		Partial bool           `json:"partial"`
	}](r)
	if err != nil {
		return nil, err
	}
	return console.Command(a.project, io.Discard, false).Ship(r.Context(), ship.Request{Pull: sent.Pull, Land: sent.Land, Partial: sent.Partial})
}
