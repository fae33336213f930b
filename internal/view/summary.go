package view

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/shipment"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/slug"
	"github.com/bloom/action/internal/work"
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
	Pulls    []Pull        `json:"pull_requests,omitempty"`
	Branches []Branch      `json:"branches"`
	Spent    ledger.Usage  `json:"spent"`
	// Plans and Jobs are the workspace's others, as long as something is left to do about them.
	Plans []Entry `json:"plans,omitempty"`
	Jobs  []Entry `json:"jobs,omitempty"`
	// Next has the commands that it would make sense to type now.
	Next []string `json:"next"`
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
	// Shipped says that its work has gone to the default branch with the plan's.
	Shipped bool `json:"shipped,omitempty"`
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

// Summarize reads the project's plan as this clone has it. Where no plan is nearer than the others, it only lists them.
func Summarize(ctx context.Context, p *project.Project) (*Summary, error) {
	board, err := p.Board(ctx)
	if errors.Is(err, project.ErrSeveralPlans) {
		s := &Summary{Tasks: []TaskSummary{}, Branches: []Branch{}, Next: []string{}}
		return s, s.addOthers(ctx, p.Workspace, nil)
	} else if err != nil {
		return nil, err
	}
	shown, err := ofBoard(ctx, p, board)
	if err != nil {
		return nil, err
	}
	round, _, err := shipment.Find(ctx, p, board)
	if err != nil {
		return nil, err
	}
	s := &Summary{Plan: shown.ID, Title: shown.Title, Closed: round.Closed, Spent: shown.Spent, Pulls: shown.Pulls, Tasks: []TaskSummary{}}
	changes, err := change.Outlines(ctx, p, board)
	if err != nil {
		return nil, err
	}
	for i, t := range shown.Tasks {
		task, err := taskOf(board, round, i, t, changes[i])
		if err != nil {
			return nil, err
		}
		s.Tasks = append(s.Tasks, task)
	}
	if err := s.addOthers(ctx, p.Workspace, shown); err != nil {
		return nil, err
	}
	s.Branches, err = branchesOf(ctx, p, board, round)
	s.Next = next(shown, s.Branches)
	for i, command := range s.Next {
		s.Next[i] = p.Aim(ctx, command)
	}
	return s, err
}

// addOthers adds the other plans and jobs, and what needs a person: first in the summary's own plan, and then in those.
func (s *Summary) addOthers(ctx context.Context, w *project.Workspace, own *Plan) error {
	all, err := All(ctx, w, own)
	if err != nil {
		return err
	}
	s.Needs = slices.DeleteFunc(all.Needs, func(need Need) bool { return need.Plan == s.Plan })
	if own != nil {
		s.Needs = slices.Insert(s.Needs, 0, needsIn(own)...)
	}
	for _, entry := range all.Entries {
		switch {
		case own != nil && (entry.File == own.File || entry.Next == ""), entry.Job && entry.Next == "":
		case entry.Job:
			s.Jobs = append(s.Jobs, entry)
		default:
			s.Plans = append(s.Plans, entry)
		}
	}
	return nil
}

func taskOf(board *ledger.Board, round *ledger.Round, i int, shown Task, own change.Outline) (TaskSummary, error) {
	task := TaskSummary{ID: shown.ID, Title: shown.Title, State: shown.State, Detail: shown.Detail, Usage: shown.Usage, Size: own.Size, Paths: own.Paths}
	progress, err := board.Progress(i)
	if err != nil {
		return task, err
	}
	task.Repo, task.Summary, task.Warnings, task.Evidence = board.Task(i).Repo, progress.Summary, progress.WarningTexts(), progress.Shown()
	task.Shipped = round.Shipped(progress)
	if own.Err != nil { // One missing commit must not hide the whole night.
		task.Warnings = append(task.Warnings, own.Err.Error())
	}
	return task, nil
}

func branchesOf(ctx context.Context, p *project.Project, board *ledger.Board, round *ledger.Round) ([]Branch, error) {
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
		branch, err := cachedBranch(ctx, p, target, tip, main)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(round.Shipments, func(s ledger.Shipment) bool { return s.Repo == branch.Repo && s.Tip == tip }) {
			branch.Shipped, branch.Conflicts = true, nil
		}
		if slices.ContainsFunc(round.Undone, func(s ledger.Shipment) bool { return s.Repo == branch.Repo && s.Branch == branch.Name }) {
			// A revert leaves the work in the default branch's history, so that a merge of it would change nothing.
			pending, err := shipment.PendingOn(board, round, target)
			if err != nil {
				return nil, err
			}
			branch.Shipped = branch.Shipped && len(pending) == 0
		}
		branch.Ships = target.Name == plan.Branch(board.Adoption.ID)
		if i := slices.IndexFunc(round.Pulls, func(pull ledger.PlanPull) bool { return pull.Repo == branch.Repo }); i >= 0 && branch.Ships && !branch.Shipped {
			branch.PullRequest = round.Pulls[i].URL
		}
		branches = append(branches, branch)
	}
	return branches, nil
}

// cachedBranch is [branchOf], which merges the two branches and so is worked out again only when one has moved.
func cachedBranch(ctx context.Context, p *project.Project, target *shipment.Branch, tip, main git.Hash) (_ Branch, err error) {
	var known struct {
		Tips string
		Branch
	}
	cache, tips := "branch-"+slug.Of(target.Repo.Name+" "+target.Name), fmt.Sprint(tip, target.Default, main)
	if json.Unmarshal(p.ReadCache(cache), &known) == nil && known.Tips == tips {
		return known.Branch, nil
	}
	known.Tips = tips
	if known.Branch, err = branchOf(ctx, target, tip, main); err != nil {
		return known.Branch, err
	}
	encoded, err := json.Marshal(known)
	p.WriteCache(cache, encoded)
	return known.Branch, err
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
	merged, conflicts, err := work.Apply(ctx, repo, work.Work{Base: whole.Base, Tip: tip}, main)
	if err != nil {
		return branch, err
	}
	mainTree, err := repo.TreeOf(ctx, main)
	branch.Conflicts, branch.Shipped = conflicts, merged == mainTree
	return branch, err
}

func next(shown *Plan, branches []Branch) []string {
	commands := []string{}
	if slices.ContainsFunc(branches, func(b Branch) bool { return b.Ships && !b.Shipped && len(b.Conflicts) > 0 }) {
		commands = append(commands, "bloom catch-up")
	}
	switch {
	case slices.ContainsFunc(shown.Tasks, func(t Task) bool { return strings.HasPrefix(t.Next, "bloom run") && !t.NeedsPerson }):
		commands = append(commands, "bloom run")
	case shown.Count(Done) == shown.Total() && slices.ContainsFunc(branches, func(b Branch) bool { return b.Ships && !b.Shipped && b.PullRequest == "" }):
		commands = append(commands, "bloom diff", "bloom ship")
	}
	return commands
}
