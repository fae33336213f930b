package brief

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/words"
)

// These bound what a prompt says of other tasks. It says how to read the rest.
const (
	maxDependencies = 12
	maxOpenTasks    = 20
	maxNotes        = 5
	maxFiles        = 15
	maxAnswerBytes  = 32 << 10
)

// addEarlier adds what came before the i-th task: its dependencies' work, people's answers, and the tasks that are still open.
func addEarlier(ctx context.Context, w *project.Workspace, b *Brief, board *ledger.Board, i int) error {
	earlier := &b.Earlier
	if job := board.Adoption.Job; job != nil && job.After != nil {
		before := job.After
		earlier.Dependencies = []briefing.Dependency{{ID: before.ID, Instructions: before.Instructions, Summary: before.Summary, Files: before.Files, MoreFiles: before.MoreFiles}}
	}
	for _, need := range board.AllNeeds(i) {
		if len(earlier.Dependencies) == maxDependencies {
			earlier.Cut = true
			break
		}
		dependency, err := describeDependency(ctx, w, board, need)
		if err != nil {
			return err
		}
		earlier.Dependencies = append(earlier.Dependencies, dependency)
	}
	for other := 0; other < board.Len() && len(earlier.Open) <= maxOpenTasks; other++ {
		if other != i && board.Open(other) {
			t := board.Task(other)
			earlier.Open = append(earlier.Open, strings.TrimSuffix(t.ID+": "+words.Line(cmp.Or(t.Title, t.Instructions), 120), ": "))
		}
	}
	if len(earlier.Open) > maxOpenTasks {
		earlier.Open, earlier.Cut = earlier.Open[:maxOpenTasks], true
	}
	questions, err := w.Questions(board.Adoption.ID)
	size := 0
	for _, q := range slices.Backward(questions) { // The newest answers are the ones to keep.
		if q.Status != ledger.Answered || q.Task == board.TaskID(i) || q.IsProposal() {
			continue
		}
		if size += len(q.Text) + len(q.Answer); size > maxAnswerBytes {
			earlier.Cut = true
			break
		}
		earlier.Answers = slices.Insert(earlier.Answers, 0, briefing.Answer{Question: q.Text, Answer: q.Answer})
	}
	return err
}

func describeDependency(ctx context.Context, w *project.Workspace, board *ledger.Board, i int) (briefing.Dependency, error) {
	p, err := board.Progress(i)
	if err != nil {
		return briefing.Dependency{}, err
	}
	d := briefing.Dependency{ID: p.ID, Summary: cmp.Or(p.Summary, board.Task(i).Title)}
	for _, note := range p.Notes[max(0, len(p.Notes)-maxNotes):] {
		d.Notes = append(d.Notes, words.Line(note.Text, 1000))
	}
	repo, err := w.Repo(ctx, board.Task(i).Repo)
	if err != nil || p.Commit == "" || p.Base == "" {
		return d, nil // The list of files is optional, and this clone may lack the task's repository.
	}
	if changes, err := repo.ChangedPaths(ctx, p.Base, p.Commit); err == nil { // This clone may lack the commits too.
		for _, change := range changes[:min(len(changes), maxFiles)] {
			d.Files = append(d.Files, change.Path)
		}
		d.MoreFiles = len(changes) - len(d.Files)
	}
	return d, nil
}
