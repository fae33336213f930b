package ship

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
)

// Preview is what shipping would do.
type Preview struct {
	// Land is the style that would be used. Pull says that a pull request was asked for, or that the plan has `ship: pr`.
	Land plan.LandStyle `json:"land"`
	Pull bool           `json:"pr"`
	// Unfinished are the tasks that would be left out.
	Unfinished []string `json:"unfinished,omitempty"`
	// Landed has, by id, the commit at which each task that would be shipped has landed.
	Landed map[string]git.Hash `json:"landed"`
	// Lines say what would be shipped, and what a person should know first. There are none if there is nothing to ship.
	Lines []string `json:"lines"`
}

// DryRun returns what [Ship] would do. It runs no verify, and changes nothing.
func DryRun(ctx context.Context, e *land.Engine, request Request) (*Preview, error) {
	s, err := read(ctx, e, request)
	if err != nil {
		return nil, err
	}
	defaults, err := s.board.Defaults()
	if err != nil {
		return nil, err
	}
	preview := &Preview{
		Land: cmp.Or(s.Land, defaults.Land, plan.Merge), Pull: s.Pull || s.board.Ship == plan.ShipByPull, Unfinished: Unfinished(s.board),
		Landed: map[string]git.Hash{}, Lines: []string{},
	}
	for _, b := range s.branches {
		lines, err := s.foresee(ctx, b, preview.Landed)
		if err != nil {
			return nil, err
		}
		preview.Lines = append(preview.Lines, lines...)
	}
	if n := len(preview.Unfinished); n > 0 && len(preview.Lines) > 0 {
		preview.Lines = append(preview.Lines, fmt.Sprintf("%s not done, and would be left out: %s", words.Count(n, "task is", "tasks are"), words.Some(preview.Unfinished)))
	}
	return preview, nil
}

// foresee words what shipping a branch would do, and adds its tasks to landed.
func (s *shipping) foresee(ctx context.Context, b *planBranch, landed map[string]git.Hash) ([]string, error) {
	shipped, shipmentErr := s.shipment(ctx, b, b.own)
	_, conflicts, err := b.Branch.Repo.Git.MergeTree(ctx, b.own, b.upstream())
	if err = cmp.Or(shipmentErr, err); err != nil {
		return nil, err
	}
	maps.Copy(landed, shipped.Tasks)
	where := strings.TrimSuffix(b.Default+" in "+b.Result.Repo, " in ")
	lines := []string{strings.TrimSuffix(fmt.Sprintf("Would ship %s to %s: %s", words.Count(len(b.Tasks), "task", "tasks"), where, words.Some(b.Tasks)), ": ")}
	if len(conflicts) > 0 {
		line := "An agent would first resolve the conflicts with " + b.Default + " in " + words.Some(conflicts)
		if missing := s.Host.CheckAgent(s.board); missing != nil {
			line = fmt.Sprintf("That would fail on the conflicts with %s in %s. An agent could resolve them, but %v", b.Default, words.Some(conflicts), missing)
		}
		lines = append(lines, line)
	}
	return append(lines, b.remarks()...), nil
}
