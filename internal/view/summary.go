package view

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/adoption"
	"github.com/bloom/action/internal/project/shipment"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/shellquote"
	"github.com/bloom/action/internal/work/change"
)

// Summary is one plan at one moment.
type Summary struct {
	Plan  string `json:"plan"`
	Title string `json:"title"`
	// Closed says that the plan's round has been closed.
	Closed bool `json:"closed,omitempty"`
	// Needs covers every plan of the workspace.
	Needs    []Need        `json:"needs_you"`
	Tasks    []TaskSummary `json:"tasks"`
	Branches []Branch      `json:"branches"`
	Spent    ledger.Usage  `json:"spent"`
	// Jobs are the workspace's other jobs, as long as their work is not on the default branch.
	Jobs []Job `json:"jobs,omitempty"`
	// Next has the commands that it would make sense to type now.
	Next []string `json:"next"`
}

// Need is something that waits for a person.
type Need struct {
	Plan    string `json:"plan"`
	Task    string `json:"task,omitempty"`
	Text    string `json:"text"`
	Command string `json:"command"`
}

// TaskSummary is what one task has come to.
type TaskSummary struct {
	ID       string           `json:"id"`
	Title    string           `json:"title"`
	State    State            `json:"state"`
	Detail   string           `json:"detail,omitempty"`
	Summary  string           `json:"summary,omitempty"`
	Size     change.Size      `json:"size"`
	Usage    ledger.Usage     `json:"usage"`
	Warnings []string         `json:"warnings,omitempty"`
	Evidence *ledger.Evidence `json:"evidence,omitempty"`
	// Paths are the files that it changed, in the repository Repo.
	Repo  string   `json:"repo,omitempty"`
	Paths []string `json:"paths,omitempty"`
}

// Branch is how one of the plan's branches stands to the default branch.
type Branch struct {
	Repo    string      `json:"repo,omitempty"`
	Name    string      `json:"name"`
	Default string      `json:"default"`
	Size    change.Size `json:"size"`
	// Behind counts the commits of the default branch that it lacks, and Conflicts names the files in which the two conflict.
	Behind    int      `json:"behind"`
	Conflicts []string `json:"conflicts,omitempty"`
	// Shipped says that the default branch has all of its work.
	Shipped bool `json:"shipped"`
	// Ships says that it is the plan's own branch, which `bloom ship` lands. PullRequest is the address of its open one.
	Ships       bool   `json:"ships"`
	PullRequest string `json:"pull_request,omitempty"`
}

// Summarize reads the project's plan as this clone has it.
func Summarize(ctx context.Context, p *project.Project) (*Summary, error) {
	shown, err := Of(ctx, p)
	if err != nil {
		return nil, err
	}
	board, err := p.Board(ctx)
	if err != nil {
		return nil, err
	}
	round, err := board.Round()
	if err != nil {
		return nil, err
	}
	s := &Summary{Plan: shown.ID, Title: shown.Title, Closed: round.Closed, Spent: shown.Spent, Tasks: []TaskSummary{}}
	for _, t := range shown.Tasks {
		task, err := taskOf(ctx, p, board, t)
		if err != nil {
			return nil, err
		}
		s.Tasks = append(s.Tasks, task)
	}
	if s.Needs, err = needsOf(ctx, p, shown); err != nil {
		return nil, err
	}
	if s.Jobs, err = otherJobs(ctx, p.Workspace, shown.ID); err != nil {
		return nil, err
	}
	s.Branches, err = branchesOf(ctx, p, board)
	s.Next = next(shown, s.Branches)
	return s, err
}

func taskOf(ctx context.Context, p *project.Project, board *ledger.Board, shown Task) (TaskSummary, error) {
	task := TaskSummary{ID: shown.ID, Title: shown.Title, State: shown.State, Detail: shown.Detail, Usage: shown.Usage}
	i, err := board.Lookup(shown.ID)
	if err != nil {
		return task, err
	}
	progress, err := board.Progress(i)
	if err != nil {
		return task, err
	}
	task.Summary, task.Warnings, task.Evidence = progress.Summary, progress.WarningTexts(), progress.Shown()
	own, err := change.OfTask(ctx, p, board, i)
	if err != nil {
		task.Warnings = append(task.Warnings, err.Error()) // One missing commit must not hide the whole night.
	}
	task.Size, task.Repo = change.SizeOf(own), own.RepoName
	for _, file := range own.Files {
		task.Paths = append(task.Paths, file.Path)
	}
	return task, ctx.Err()
}

// needsOf lists the open questions and blocked tasks of this plan, and then those of every other.
func needsOf(ctx context.Context, p *project.Project, own *Plan) ([]Need, error) {
	needs := needsIn(own, "bloom")
	others, othersErr := p.ActivePlans()
	settled, err := settledPlans(ctx, p)
	if err = cmp.Or(othersErr, err); err != nil {
		return nil, err
	}
	for _, other := range others {
		if file := other.KnownFile(); file == own.File || settled[file] != nil {
			continue
		}
		shown, err := Of(ctx, other)
		if err != nil {
			return nil, err
		}
		bloom := "bloom -f " + shellquote.Quote(p.Path(shown.File))
		if ledger.IsJobFile(shown.File) { // Its id is enough.
			bloom = "bloom"
		}
		needs = append(needs, needsIn(shown, bloom)...)
	}
	return needs, err
}

// settledPlans returns, by file, the finished plans that have no open question and no edit, and so need nobody.
func settledPlans(ctx context.Context, p *project.Project) (map[string]*ledger.Adoption, error) {
	finished, finishedErr := p.FinishedPlans()
	records, err := p.Store().Read(gitstate.Questions)
	if err = cmp.Or(finishedErr, err); err != nil {
		return nil, err
	}
	questions, err := ledger.Questions(records)
	maps.DeleteFunc(finished, func(_ string, adopted *ledger.Adoption) bool {
		asks := slices.ContainsFunc(questions, func(q *ledger.Question) bool { return q.Plan == adopted.ID && q.Status == ledger.Pending })
		return asks || adoption.CompareAdopted(ctx, p.Workspace, adopted) != adoption.Applied
	})
	return finished, err
}

func needsIn(shown *Plan, bloom string) []Need {
	needs := []Need{}
	for _, q := range shown.Questions {
		needs = append(needs, Need{shown.ID, q.Task, q.Text, "bloom answer " + q.ID + " " + q.Form()})
	}
	for _, t := range shown.Tasks {
		if t.NeedsApproval {
			needs = append(needs, Need{shown.ID, t.ID, t.Detail, fmt.Sprintf("%s diff %s; %[1]s approve %[2]s, or %[1]s reject %[2]s TEXT", bloom, shellquote.Quote(t.ID))})
		}
		if t.Status == plan.Blocked {
			needs = append(needs, Need{shown.ID, t.ID, "blocked: " + t.Detail, bloom + " reset " + shellquote.Quote(t.ID)})
		}
	}
	if shown.Outdated {
		needs = append(needs, Need{Plan: shown.ID, Text: shown.Edits, Command: "git pull"})
	} else if shown.Edits != "" {
		needs = append(needs, Need{Plan: shown.ID, Text: shown.Edits, Command: bloom + " apply"})
	}
	return needs
}

func branchesOf(ctx context.Context, p *project.Project, board *ledger.Board) ([]Branch, error) {
	round, _, err := shipment.Find(ctx, p, board)
	if err != nil {
		return nil, err
	}
	targets, _ := shipment.Branches(ctx, p, board)
	branches := []Branch{}
	for _, target := range targets {
		tip, main, err := target.Tips()
		if err != nil {
			return nil, err
		}
		if tip == "" || main == "" {
			continue
		}
		branch, err := branchOf(ctx, target, tip, main)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(round.Shipments, func(s ledger.Shipment) bool { return s.Repo == branch.Repo && s.Tip == tip }) {
			branch.Shipped, branch.Conflicts = true, nil
		}
		branch.Ships = target.Name == plan.Branch(board.Adoption.ID)
		if i := slices.IndexFunc(round.Pulls, func(pull ledger.PlanPull) bool { return pull.Repo == branch.Repo }); i >= 0 && branch.Ships && !branch.Shipped {
			branch.PullRequest = round.Pulls[i].URL
		}
		branches = append(branches, branch)
	}
	return branches, nil
}

func branchOf(ctx context.Context, target *shipment.Branch, tip, main git.Hash) (Branch, error) {
	repo := target.Repo
	branch := Branch{Repo: repo.Name, Name: target.Name, Default: target.Default}
	whole, err := change.OfBranch(ctx, target)
	if err != nil {
		return branch, err
	}
	branch.Size = change.SizeOf(whole)
	behind, err := repo.Run(ctx, "rev-list", "--count", string(tip)+".."+string(main))
	if err != nil {
		return branch, err
	}
	if branch.Behind, err = strconv.Atoi(behind); err != nil {
		return branch, err
	}
	merged, conflicts, err := repo.MergeTree(ctx, main, tip)
	if err != nil {
		return branch, err
	}
	mainTree, err := repo.TreeOf(ctx, main)
	branch.Conflicts, branch.Shipped = conflicts, merged == mainTree
	return branch, err
}

func next(shown *Plan, branches []Branch) []string {
	finished := shown.Count(Done) == len(shown.Tasks)
	toShip := func(b Branch) bool { return b.Ships && !b.Shipped && b.PullRequest == "" }
	commands := []string{}
	if !ledger.IsJobFile(shown.File) && slices.ContainsFunc(branches, func(b Branch) bool { return b.Ships && !b.Shipped && len(b.Conflicts) > 0 }) {
		commands = append(commands, "bloom catch-up")
	}
	run, diff, ship := "bloom run", "bloom diff", "bloom ship"
	if ledger.IsJobFile(shown.File) {
		run, diff, ship = run+" --task "+shown.ID, diff+" "+shown.ID, ship+" "+shown.ID
	}
	switch {
	case shown.Count(Ready) > 0:
		commands = append(commands, run)
	case finished && slices.ContainsFunc(branches, toShip):
		commands = append(commands, diff, ship)
	}
	return commands
}
