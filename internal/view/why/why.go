// Package why finds the task behind a line of code, however its work reached the branch.
package why

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/shipment"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
)

// Origin is where some lines of a file came from.
type Origin struct {
	Lines []int `json:"lines"`
	// Commit is the one that brought them to the branch on which they were made. Lines that are not committed have none.
	Commit  git.Hash `json:"commit,omitempty"`
	Subject string   `json:"subject,omitempty"`
	Author  string   `json:"author,omitempty"`
	// Task is nil for lines that no task wrote.
	Task *Task `json:"task,omitempty"`
}

// Task is what is known of the task that wrote a line.
type Task struct {
	Plan     string            `json:"plan"`
	Round    int               `json:"round"`
	ID       string            `json:"id"`
	Title    string            `json:"title,omitempty"`
	Summary  string            `json:"summary,omitempty"`
	Agent    string            `json:"agent,omitempty"`
	Model    string            `json:"model,omitempty"`
	Prompts  []string          `json:"prompts,omitempty"`
	Answers  []ledger.Exchange `json:"answers,omitempty"`
	Notes    []ledger.Note     `json:"notes,omitempty"`
	Warnings []string          `json:"warnings,omitempty"`
}

// Of returns the origins of a file's lines, or with a line number of that one. checkout is the
// work tree that has the file at path. The origins come in the order of their first lines.
func Of(ctx context.Context, w *project.Workspace, checkout *git.Repo, path string, line int) ([]*Origin, error) {
	t := &tracer{repo: checkout, commits: map[git.Hash]git.Commit{}, pulls: map[*ledger.Progress][]git.Commit{}, blames: map[[2]string][]git.BlamedLine{}}
	if err := t.loadPlans(ctx, w); err != nil {
		return nil, err
	}
	lines, err := checkout.Blame(ctx, "", path)
	if err != nil {
		return nil, err
	}
	if line > len(lines) {
		return nil, fmt.Errorf("%s has only %s", path, words.Count(len(lines), "line", "lines"))
	}
	origins := []*Origin{}
	for i, blamed := range lines {
		if line != 0 && line != i+1 {
			continue
		}
		commit, err := t.trace(ctx, blamed)
		if err != nil {
			return nil, err
		}
		known := slices.IndexFunc(origins, func(o *Origin) bool { return o.Commit == commit.Hash })
		if known < 0 {
			task, err := t.taskOf(ctx, commit)
			if err != nil {
				return nil, err
			}
			known, origins = len(origins), append(origins, &Origin{Commit: commit.Hash, Subject: commit.Subject(), Author: commit.Author.Name, Task: task})
		}
		origins[known].Lines = append(origins[known].Lines, i+1)
	}
	return origins, nil
}

type tracer struct {
	repo      *git.Repo
	boards    []*ledger.Board
	shipments []ledger.Shipment
	commits   map[git.Hash]git.Commit
	// pulls has the commits of the pull requests that have been looked at.
	pulls  map[*ledger.Progress][]git.Commit
	blames map[[2]string][]git.BlamedLine
}

func (t *tracer) loadPlans(ctx context.Context, w *project.Workspace) error {
	state, err := w.Store().Read(gitstate.State)
	if err != nil {
		return err
	}
	// A plan whose file has been removed still explains its lines.
	adoptions, err := w.Adoptions(state)
	for _, adoption := range adoptions {
		p := w.Plan(adoption.File)
		board, err := p.Board(ctx)
		if err != nil {
			return err
		}
		shipment.Fetch(ctx, p, board)
		round, _, err := shipment.Find(ctx, p, board)
		if err != nil {
			return err
		}
		t.boards, t.shipments = append(t.boards, board), append(t.shipments, round.Shipments...)
	}
	return err
}

// trace follows a line into merges and shipments, until it finds the commit that landed a task or that a person made.
func (t *tracer) trace(ctx context.Context, line git.BlamedLine) (git.Commit, error) {
	if line.Commit == "" {
		return git.Commit{}, nil
	}
	commit, err := t.commit(ctx, line.Commit)
	if err != nil {
		return commit, err
	}
	source := t.sourceOf(commit)
	if source == "" {
		return commit, nil
	}
	same, found, err := t.find(ctx, source, line)
	if err != nil || !found { // The line was written in the merge itself.
		return commit, err
	}
	return t.trace(ctx, same)
}

// sourceOf returns the branch whose work a commit brought in, or "" if the commit is where the work was made or landed.
func (t *tracer) sourceOf(commit git.Commit) git.Hash {
	for _, s := range t.shipments {
		if s.Commit == commit.Hash && s.Tip != commit.Hash && len(s.Replayed) == 0 && !commit.IsMerge() {
			return s.Tip
		}
	}
	if commit.IsMerge() && commit.Trailer(ledger.TaskTrailer) == "" {
		return commit.Parents[1]
	}
	return ""
}

// find returns the line with the same text in another commit's version of the file, the nearest if there are several.
func (t *tracer) find(ctx context.Context, commit git.Hash, line git.BlamedLine) (same git.BlamedLine, found bool, err error) {
	key := [2]string{string(commit), line.Path}
	lines, known := t.blames[key]
	if !known {
		if has, err := t.repo.Has(ctx, commit); !has {
			return same, false, err
		}
		id, err := t.repo.FileID(ctx, commit, line.Path)
		if id != "" {
			lines, err = t.repo.Blame(ctx, commit, line.Path)
		}
		if err != nil {
			return same, false, err
		}
		t.blames[key] = lines
	}
	nearest := len(lines) + line.Number
	for i, other := range lines {
		if distance := max(i+1-line.Number, line.Number-i-1); other.Text == line.Text && distance < nearest {
			same, found, nearest = other, true, distance
		}
	}
	return same, found, nil
}

func (t *tracer) commit(ctx context.Context, hash git.Hash) (git.Commit, error) {
	if commit, known := t.commits[hash]; known {
		return commit, nil
	}
	commit, err := t.repo.ReadCommit(ctx, hash)
	if err == nil {
		t.commits[hash] = commit
	}
	return commit, err
}

// taskOf returns the task that a commit's trailer names, or whose pull request it came with. An id can have been used in several
// rounds, and then it is the first whose task had the commit when it landed.
func (t *tracer) taskOf(ctx context.Context, commit git.Commit) (*Task, error) {
	landed := commit.Hash
	for _, s := range t.shipments {
		landed = cmp.Or(s.Replayed[commit.Hash], landed)
	}
	var latest *Task
	for _, board := range t.boards {
		rounds, err := roundsOf(board)
		if err != nil {
			return nil, err
		}
		for i, tasks := range rounds {
			for _, task := range tasks {
				trailer := commit.Trailer(ledger.TaskTrailer)
				if trailer != ledger.TrailerValue(ledger.Key{Plan: board.Adoption.ID, Task: task.Task.ID}) && (trailer != "" || !t.cameByPull(ctx, task.Progress, commit)) {
					continue
				}
				latest = describe(board.Adoption.ID, i+1, &task.Task, task.Progress)
				if had, err := t.hadLanded(ctx, task.Progress, landed); had || err != nil {
					return latest, err
				}
			}
		}
	}
	return latest, nil
}

// cameByPull reports whether a commit is the squash of a task's pull request, or one of its commits.
// A rebase keeps a commit's author, date and message, and so those identify it.
func (t *tracer) cameByPull(ctx context.Context, p *ledger.Progress, commit git.Commit) bool {
	if p.PullRequest == nil || p.Landed == nil || p.Landed.NoChanges || commit.Hash == "" {
		return false
	}
	if p.Landed.Commit == commit.Hash {
		return true
	}
	own, known := t.pulls[p]
	if !known && p.Base != "" {
		own, _ = t.repo.Log(ctx, []git.Hash{p.PullRequest.Pushed}, []git.Hash{p.Base}) // This clone may lack them.
		t.pulls[p] = own
	}
	return slices.ContainsFunc(own, func(c git.Commit) bool { return c.Author == commit.Author && c.Message == commit.Message })
}

func (t *tracer) hadLanded(ctx context.Context, p *ledger.Progress, commit git.Hash) (bool, error) {
	if p.Landed == nil {
		return false, nil
	}
	if has, err := t.repo.Has(ctx, p.Landed.Commit); !has {
		return p.Landed.Commit == commit, err
	}
	return t.repo.Contains(ctx, p.Landed.Commit, commit)
}

// roundsOf returns the tasks of each round of a plan, the current one last.
func roundsOf(board *ledger.Board) (rounds [][]*ledger.ClosedTask, _ error) {
	round, err := board.Round()
	if err != nil {
		return nil, err
	}
	for number := 1; number <= round.Earlier; number++ {
		tasks, err := board.ClosedTasks(number)
		if err != nil {
			return nil, err
		}
		rounds = append(rounds, tasks)
	}
	var current []*ledger.ClosedTask
	for i := range board.Len() {
		p, err := board.Progress(i)
		if err != nil {
			return nil, err
		}
		current = append(current, &ledger.ClosedTask{Task: *board.Task(i), Progress: p})
	}
	return append(rounds, current), nil
}

func describe(planID string, round int, t *plan.Task, p *ledger.Progress) *Task {
	last := p.LastAttempt()
	return &Task{
		Plan: planID, Round: round, ID: t.ID, Title: t.Title, Summary: p.Summary, Agent: last.Agent, Model: last.Model,
		Prompts: p.Prompts(), Answers: p.Answers, Notes: p.Notes, Warnings: p.WarningTexts(),
	}
}
