// Package gc removes what finished tasks and dead runners have left behind. It
// removes only what Bloom made, and only when every commit in it is safe elsewhere.
package gc

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/project"
)

// Item is a branch, worktree, work ref, lock or heartbeat.
type Item struct {
	Kind string `json:"kind"`
	Repo string `json:"repo,omitempty"`
	Name string `json:"name"`
	// Reason is why it stays.
	Reason string `json:"reason,omitempty"`
}

// Result is what went, and what stays because it holds unlanded work.
type Result struct {
	Removed []Item `json:"removed"`
	Kept    []Item `json:"kept"`
}

// Collect sweeps every repository of every plan in the workspace. With dryRun it only says what it would do.
func Collect(ctx context.Context, p *project.Project, dryRun bool) (*Result, error) {
	repos, err := survey(ctx, p, dryRun)
	if err != nil {
		return nil, err
	}
	result := &Result{Removed: []Item{}, Kept: []Item{}}
	for _, r := range repos {
		r.result, r.dryRun = result, dryRun
		if err := r.sweep(ctx, time.Duration(p.Config.Lease)); err != nil {
			return nil, err
		}
	}
	for _, items := range [][]Item{result.Removed, result.Kept} {
		slices.SortFunc(items, func(a, b Item) int {
			return cmp.Or(cmp.Compare(a.Repo, b.Repo), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
		})
	}
	return result, nil
}

func (r *repository) sweep(ctx context.Context, lease time.Duration) error {
	// Worktrees go first, since a branch that is checked out stays.
	if err := r.sweepWorktrees(ctx); err != nil {
		return err
	}
	if err := r.sweepRefs(ctx); err != nil {
		return err
	}
	if err := r.sweepMarkers(ctx, lease); err != nil || r.dryRun {
		return err
	}
	// A run packs only once there are many loose objects.
	_, err := r.Run(ctx, "repack", "-d", "-q")
	return err
}

// remove records an item as removed, once do has removed it.
func (r *repository) remove(kind, name string, do func() error) error {
	if !r.dryRun {
		if err := do(); err != nil {
			return err
		}
	}
	r.removed(kind, name)
	return nil
}

func (r *repository) removed(kind, name string) {
	r.result.Removed = append(r.result.Removed, Item{Kind: kind, Repo: r.Name, Name: name})
}

func (r *repository) keep(kind, name, reason string) {
	r.result.Kept = append(r.result.Kept, Item{Kind: kind, Repo: r.Name, Name: name, Reason: reason})
}

func (r *repository) sweepMarkers(ctx context.Context, lease time.Duration) error {
	locks, err := r.Store.Locks()
	if err != nil {
		return err
	}
	for _, lock := range locks {
		if project.Dead(lock.Holder) || lock.Expires.Before(r.Store.Now()) {
			if err := r.remove("lock", lock.Target, func() error { return r.Store.Break(ctx, lock) }); err != nil {
				return err
			}
		}
	}
	beats, err := r.Store.Heartbeats()
	beats = slices.DeleteFunc(beats, func(beat gitstate.Heartbeat) bool {
		return !project.Dead(beat.Runner) && beat.At.Add(lease).After(r.Store.Now())
	})
	if err == nil && !r.dryRun {
		err = r.Store.Retire(ctx, beats...)
	}
	for _, beat := range beats {
		r.removed("heartbeat", beat.Runner.ID)
	}
	return err
}
