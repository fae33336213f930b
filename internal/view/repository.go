package view

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/adoption"
	"github.com/bloom/action/internal/project/shipment"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
)

// Repository is all the work in a repository.
type Repository struct {
	// Entries has every plan and job that is not withdrawn, oldest first, and then the plans that have never run.
	Entries []Entry `json:"entries"`
	Needs   []Need  `json:"needs_you"`
	// Open has the plans that were read in full.
	Open []*Plan `json:"-"`
}

// Entry is a plan or a job in a line.
type Entry struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	File  string `json:"file"`
	Job   bool   `json:"job,omitempty"`
	// State is that of the task which matters most. Status is that of a job's own task.
	State  State        `json:"state"`
	Status plan.Status  `json:"status,omitempty"`
	Done   int          `json:"done"`
	Total  int          `json:"total"`
	Spent  ledger.Usage `json:"spent"`
	// Next is the command to type about it, or the address of its pull request. It is empty if nothing is left to do.
	Next string `json:"next"`
}

// Need is something that waits for a person.
type Need struct {
	Plan    string `json:"plan"`
	Task    string `json:"task,omitempty"`
	Text    string `json:"text"`
	Command string `json:"command"`
	// State is that of its task. Question is the id of the question, if it is one.
	State    State  `json:"state,omitempty"`
	Question string `json:"question,omitempty"`
	// Unreadable says that the plan cannot be read, and so cannot be shown.
	Unreadable bool `json:"unreadable,omitempty"`
}

// All returns the repository's work as this clone has it. It reads in full only the plans that are open. known is one that the caller has read, or nil.
func All(ctx context.Context, w *project.Workspace, known *Plan) (*Repository, error) {
	outlines, outlinesErr := w.Outlines()
	drafts, draftsErr := w.Drafts()
	asking, err := plansThatAsk(w)
	if err = cmp.Or(outlinesErr, draftsErr, err); err != nil {
		return nil, err
	}
	unshipped, err := notMerged(ctx, w, outlines)
	if err != nil {
		return nil, err
	}
	for _, file := range drafts {
		outlines = append(outlines, &project.Outline{Adoption: &ledger.Adoption{File: file}, Open: true})
	}
	all := &Repository{Entries: []Entry{}, Needs: []Need{}}
	for _, o := range outlines {
		p, shown := w.Plan(o.File), known
		entry := Entry{ID: o.ID, Title: o.Title, File: o.File, Job: o.Job != nil, State: Done, Done: o.Done, Total: o.Total, Spent: o.Spent}
		if entry.Job {
			entry.Status = plan.Done
		}
		if unshipped[o.ID] {
			entry.Next = p.Aim(ctx, "bloom ship")
		}
		if o.Open || asking[o.ID] || !entry.Job && adoption.CompareAdopted(ctx, w, o.Adoption) != adoption.Applied {
			if known == nil || known.File != o.File {
				shown, err = Of(ctx, p)
			}
			if err != nil { // One broken plan must not hide the others.
				all.Needs = append(all.Needs, Need{Plan: cmp.Or(o.ID, o.File), Text: words.Line(err.Error(), 300), Command: p.Aim(ctx, "bloom validate"), Unreadable: true})
				err = nil
				continue
			}
			entry.takeFrom(ctx, p, shown)
			all.Needs, all.Open = append(all.Needs, needsIn(shown)...), append(all.Open, shown)
		}
		all.Entries = append(all.Entries, entry)
	}
	return all, ctx.Err()
}

// takeFrom fills an entry in from a plan that has been read in full.
func (e *Entry) takeFrom(ctx context.Context, p *project.Project, shown *Plan) {
	e.ID, e.Title, e.Done, e.Total = shown.ID, shown.Title, shown.Count(Done), shown.Total()
	if e.Job && len(shown.Tasks) > 0 {
		e.Status = shown.Tasks[0].Status
	}
	for _, state := range []State{Running, Ready, Asking, InReview, Blocked, Landing, Waiting} {
		if i := slices.IndexFunc(shown.Tasks, func(t Task) bool { return t.State == state && t.Next != "" }); i >= 0 {
			e.State, e.Next = state, shown.Tasks[i].Next
			return
		}
	}
	switch board, _ := p.Board(ctx); { // Of has read the board without an error.
	case e.Done < e.Total:
		e.State, e.Next = Waiting, p.Aim(ctx, "bloom status")
	case e.Next == "":
		if round, err := board.Round(); err == nil && len(round.Pulls) > 0 {
			e.State, e.Next = Landing, round.Pulls[0].URL
		} else if pending, _ := shipment.Pending(ctx, p, board, cmp.Or(round, &ledger.Round{})); len(pending) > 0 {
			e.Next = p.Aim(ctx, "bloom ship")
		}
	}
}

func plansThatAsk(w *project.Workspace) (map[string]bool, error) {
	records, err := w.Store().Read(gitstate.Questions)
	if err != nil {
		return nil, err
	}
	questions, err := ledger.Questions(records)
	asking := map[string]bool{}
	for _, q := range questions {
		asking[q.Plan] = asking[q.Plan] || q.Status == ledger.Pending
	}
	return asking, err
}

// notMerged returns the finished plans whose work the default branch lacks. A person may have merged one without Bloom.
func notMerged(ctx context.Context, w *project.Workspace, outlines []*project.Outline) (map[string]bool, error) {
	var landed []git.Hash
	for _, o := range outlines {
		landed = append(landed, o.Unshipped...)
	}
	plans := map[string]bool{}
	if len(landed) == 0 {
		return plans, nil
	}
	main, mainErr := w.Home.DefaultTip(ctx)
	present, err := w.Home.Present(ctx, landed) // The rest are another repository's, or have not been fetched.
	if err = cmp.Or(mainErr, err); err != nil {
		return nil, err
	}
	lacking, err := w.Home.Beyond(ctx, present, []git.Hash{main})
	merged := map[git.Hash]bool{}
	for _, commit := range present {
		merged[commit] = !lacking[commit]
	}
	for _, o := range outlines {
		plans[o.ID] = slices.ContainsFunc(o.Unshipped, func(commit git.Hash) bool { return !merged[commit] })
	}
	return plans, err
}

func needsIn(shown *Plan) (needs []Need) {
	asked := map[string]bool{}
	for _, q := range shown.Questions {
		needs = append(needs, Need{Plan: shown.ID, Task: q.Task, Text: q.Text, Command: schedule.QuestionHold(q).Next, State: Asking, Question: q.ID})
		asked[q.Task] = true
	}
	told := map[string]bool{} // A spent budget or a missing agent holds many tasks, and is one thing to see to.
	for _, t := range shown.Tasks {
		switch cause := t.Detail + t.Next; {
		case t.State == Blocked && !asked[t.ID]:
			needs = append(needs, Need{Plan: shown.ID, Task: t.ID, Text: "blocked: " + t.Detail, Command: t.Next, State: t.State})
		case t.NeedsPerson && !asked[t.ID] && !told[cause]:
			needs, told[cause] = append(needs, Need{Plan: shown.ID, Task: t.ID, Text: t.Detail, Command: t.Next, State: t.State}), true
		}
	}
	needs = append(needs, reviewNeed(shown)...)
	if shown.Edits != "" {
		needs = append(needs, Need{Plan: shown.ID, Text: strings.TrimSuffix(shown.Edits, "; run "+shown.EditsCommand), Command: shown.EditsCommand})
	}
	return needs
}
