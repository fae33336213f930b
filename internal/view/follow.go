package view

import (
	"context"
	"time"

	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/exchange"
)

const (
	// Leases lapse, and a plan's file is edited, without any ref moving.
	recheckEvery = 2 * time.Second
	pullEvery    = 5 * time.Second
	shortestRest = 100 * time.Millisecond
)

// Follow calls show with the plan now and whenever it may have changed in this clone, until ctx ends.
func Follow(ctx context.Context, p *project.Project, show func(*Plan, error)) {
	Watch(ctx, p, func() (*Plan, error) { return Of(ctx, p) }, show)
}

// Watch is [Follow] for anything that is read from the state. It rests longer the longer
// a reading takes, so that watching a large plan leaves the processor to the agents.
func Watch[T any](ctx context.Context, p *project.Project, read func() (T, error), show func(T, error)) {
	changed := p.Changes(ctx)
	for ctx.Err() == nil {
		began := time.Now()
		current, err := read()
		if ctx.Err() != nil {
			return
		}
		show(current, err)
		rest(ctx, max(shortestRest, 4*time.Since(began)), nil)
		rest(ctx, recheckEvery, changed)
	}
}

// KeepPulling takes in what other machines do, until ctx ends.
func KeepPulling(ctx context.Context, p *project.Project) {
	for p.Store().Shared() && ctx.Err() == nil {
		if err := exchange.Pull(ctx, p); err != nil && ctx.Err() == nil {
			p.Warnf("%s", p.Redact(err.Error()))
		}
		rest(ctx, pullEvery, nil)
	}
}

func rest(ctx context.Context, longest time.Duration, wake <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-wake:
	case <-time.After(longest):
	}
}
