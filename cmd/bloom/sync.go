package main

import (
	"context"

	"github.com/bloom/action/internal/project/exchange"
	"github.com/bloom/action/internal/text/words"
)

type syncCmd struct {
	Restore bool `help:"Put back from this clone the state and the landed work that the remote has lost."`
}

func (*syncCmd) Help() string {
	return "Other commands sync by themselves. This one fails if the remote cannot be reached.\n\n" + example("bloom sync", "bloom sync --restore")
}

func (c *syncCmd) Run(ctx context.Context, a *app) error {
	p, err := a.open(ctx)
	if err != nil {
		return err
	}
	queued, err := p.Store().Queued()
	if err != nil {
		return err
	}
	send := exchange.Sync
	if c.Restore {
		send = exchange.Restore
	}
	if err := send(ctx, p); err != nil {
		return err
	}
	result := struct {
		Remote string `json:"remote"`
		Sent   int    `json:"sent"`
	}{p.Home.Remote, len(queued)}
	switch {
	case result.Remote == "":
		return report(a, result, "Nothing to sync: bloom.config.yaml names no remote, so state stays in this clone")
	case c.Restore:
		return report(a, result, "Restored the state on %s", result.Remote)
	}
	return report(a, result, "In sync with %s; sent %s", result.Remote, words.Count(result.Sent, "change", "changes"))
}
