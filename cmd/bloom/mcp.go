package main

import (
	"context"
	"os"

	"github.com/bloom/action/internal/sandbox/relay"
	"github.com/bloom/action/internal/ui/mcp"
)

type mcpCmd struct{}

func (*mcpCmd) Help() string {
	return "Agents that Bloom starts are offered it already. For any other client:\n\n" +
		example("claude mcp add bloom -- bloom mcp", `{"mcpServers": {"bloom": {"command": "bloom", "args": ["mcp"]}}}`)
}

func (*mcpCmd) Run(ctx context.Context, a *app) error {
	p, err := a.open(ctx)
	if err != nil {
		return err
	}
	return mcp.Serve(ctx, p, mcp.Options{Version: currentVersion(), ForAgent: a.relayed, ForSandbox: os.Getenv(relay.CallerVariable) == relay.FromSandbox}, a.stdin, a.stdout)
}
