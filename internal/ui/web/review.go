package web

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"

	"github.com/bloom/action/internal/steer/drafts"
	"github.com/bloom/action/internal/steer/intake"

	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/shipment"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer"
	"github.com/bloom/action/internal/steer/reject"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/remedy"
	"github.com/bloom/action/internal/text/shellquote"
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
	if query.Get("path") == "" {
		return change.Patch{}, statusError{http.StatusBadRequest, errors.New("give base, tip and path as /api/diff has them")}
	}
	c, err := a.commits(r)
	if err != nil {
		return change.Patch{}, err
	}
	return change.PatchOf(r.Context(), c, git.FileChange{Path: query.Get("path"), OldPath: query.Get("old_path")}, lines)
}

// commits returns the change that a request names by repo, base and tip, without its files.
func (a api) commits(r *http.Request) (change.Change, error) {
	query := r.URL.Query()
	c := change.Change{RepoName: query.Get("repo"), Base: git.Hash(query.Get("base")), Tip: git.Hash(query.Get("tip"))}
	if !git.IsHash(string(c.Base)) || !git.IsHash(string(c.Tip)) {
		return c, statusError{http.StatusBadRequest, errors.New("give base, tip and path as /api/diff has them")}
	}
	board, err := a.project.Board(r.Context())
	if err != nil {
		return c, err
	}
	// A repository can be named by its path, and this server shows none but the plan's.
	if c.RepoName != "" && !slices.Contains(board.Repos(), c.RepoName) {
		return c, statusError{http.StatusNotFound, errors.New("the plan has no repository " + c.RepoName)}
	}
	c.Repo, err = a.project.Repo(r.Context(), c.RepoName)
	return c, err
}

// drafts returns the plan's unsent comments. They say where their lines are in the diff that the request names, or else in their tasks' work.
func (a api) drafts(r *http.Request) ([]drafts.Draft, error) {
	board, err := a.project.Board(r.Context())
	if err != nil {
		return nil, err
	}
	all, err := a.unsent.Of(board)
	if err != nil || len(all) == 0 || !r.URL.Query().Has("tip") {
		drafts.LocateInWork(r.Context(), a.project, board, all)
		return all, err
	}
	shown, err := a.commits(r)
	if err == nil {
		drafts.Locate(r.Context(), all, shown)
	}
	return all, err
}

func (a api) saveDraft(r *http.Request) (drafts.Draft, error) {
	sent, err := body[struct {
		drafts.Draft
		Previous string `json:"previous"`
	}](r)
	board, boardErr := a.project.Board(r.Context())
	if err = cmp.Or(err, boardErr); err != nil {
		return drafts.Draft{}, err
	}
	round, err := board.Round()
	if err != nil {
		return drafts.Draft{}, err
	}
	sent.Plan, sent.Round = board.Adoption.ID, round.Number()
	if sent.Task == "" && git.IsHash(string(sent.Commit)) { // Save refuses a draft without a commit.
		if sent.Task, err = drafts.Author(r.Context(), a.project, board, sent.Draft); err != nil {
			return drafts.Draft{}, err
		}
	}
	return a.unsent.Save(r.Context(), sent.Draft, sent.Previous)
}

// A review is what a person says of a task's change.
type review struct {
	Text     string           `json:"text"`
	Comments []change.Comment `json:"comments"`
	// Drafts are the ids under which the comments were kept.
	Drafts []string `json:"drafts"`
}

// send gives deliver the review as one message, and removes its drafts once that has succeeded.
func (a api) send(sent review, deliver func(message string) error) error {
	if err := a.unsent.Check(sent.Drafts); err != nil {
		return err
	}
	if err := deliver(change.Review(sent.Text, sent.Comments)); err != nil {
		return err
	}
	return a.unsent.Remove(sent.Drafts...)
}

// amended is a task, and where its review has gone.
type amended struct {
	view.Details
	Outcome string `json:"outcome"`
}

func (a api) amend(r *http.Request) (result amended, _ error) {
	sent, err := body[review](r)
	if err != nil {
		return result, err
	}
	result.Details, err = a.steer(r, func(ctx context.Context, p *project.Project, id string) error {
		return a.send(sent, func(message string) (err error) {
			result.Outcome, err = intake.Amend(ctx, p, id, message, false)
			return err
		})
	})
	return result, err
}

func (a api) previewAmendment(r *http.Request) (result amended, err error) {
	result.Details, err = a.steer(r, func(ctx context.Context, p *project.Project, id string) (err error) {
		result.Outcome, err = intake.Amend(ctx, p, id, "", true)
		return err
	})
	return result, err
}

// rejected is a rejection's result, with the lines that `bloom reject` prints.
type rejected struct {
	*reject.Result
	Lines []string `json:"lines"`
}

func (a api) reject(r *http.Request) (result rejected, _ error) {
	sent, err := body[struct {
		review
		Drop   bool `json:"drop"`
		DryRun bool `json:"dry_run"`
	}](r)
	board, i, findErr := a.find(r)
	if err = cmp.Or(err, findErr); err != nil {
		return result, err
	}
	if sent.DryRun {
		sent.Drafts = nil
	}
	err = a.send(sent.review, func(message string) (err error) {
		request := steer.Rejection{Task: board.TaskID(i), Review: message, Drop: sent.Drop, DryRun: sent.DryRun}
		if result.Result, err = a.command().Reject(r.Context(), request); err == nil {
			result.Lines = result.Result.Lines()
		}
		if sent.Drop {
			return a.refusal(r.Context(), "drop "+shellquote.Quote(request.Task), err)
		}
		return a.refusal(r.Context(), "reject "+shellquote.Quote(request.Task)+" REASON", err)
	})
	return result, err
}

func (a api) command() steer.Command { return console.Command(a.project, io.Discard, false) }

// advice is what the page says in place of a flag, where it has a way of its own.
var advice = map[string]string{
	"--pr":          "choose “Open a pull request”",
	"--land squash": "choose “Squash”",
	"--partial":     "ship again to leave them out",
	"--keep":        "choose “Ask for changes”",
	"--no-sync":     "until `bloom view` is started without --no-sync",
}

// refusal words a command's error for the page, which has no flags. A flag that [advice] lacks becomes the whole command to type.
func (a api) refusal(ctx context.Context, command string, err error) error {
	if err == nil {
		return nil
	}
	return errors.New(a.project.AimQuoted(ctx, remedy.Reword(err, func(flag string) string {
		return cmp.Or(advice[flag], "run `bloom "+command+" "+flag+"` in a terminal")
	})))
}
