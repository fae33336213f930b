package worktree_test

import (
	"io"
	"os"
	"testing"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/testkit/testclone"
	"github.com/bloom/action/internal/work/worktree"
)

func TestATreeIsSharedOnlyIfSetupHasNotSeenWhatChanges(t *testing.T) {
	c := testclone.New(t, onePlan)
	c.Sh("mkdir tests; touch tests/old; git add -A; git commit -qm Old; git branch old; touch tests/new; git add -A; git commit -qm New")
	for _, test := range []struct {
		setup, hook string
		shared      bool
	}{
		{setup: "cat README >made", shared: true},
		{setup: "git rev-parse --show-toplevel; git config core.hooksPath .husky", shared: true},
		{setup: "true", hook: "true", shared: true},
		{setup: "true", hook: "git ls-files >made"},
		{setup: "cat tests/new"},
		{setup: "ls tests >made"},
		{setup: "git ls-files >made"},
		{setup: "git archive -o made HEAD"},
		{setup: "git rev-parse HEAD >made"},
		{setup: "git clone -q . made"},
	} {
		t.Run(test.setup+" "+test.hook, func(t *testing.T) {
			c.Sh("mkdir -p .git/hooks; cd .git/hooks; printf '#!/bin/sh\n" + test.hook + "\n' >post-checkout; chmod +x post-checkout")
			tree, err := c.Env.Pool.New(t.Context(), c.Home, worktree.Checkout{Commit: c.Tip("main")})
			scratch.Must(t, err)
			shell, err := c.Env.Pool.NewShell(worktree.Shell{Env: os.Environ(), Tag: c.Env.Self.ID, Log: io.Discard, Hooks: true})
			scratch.Must(t, err)
			defer shell.Close(t.Context())
			prepared, err := tree.PrepareToSwitch(t.Context(), c.Tip("main"), []string{"tests/new"}, func() error {
				_, err := tree.Prepare(t.Context(), &plan.Task{Setup: []string{test.setup}}, shell)
				return err
			})
			scratch.Must(t, err)
			if shared := prepared != nil && prepared.Switch(t.Context(), c.Tip("old")); shared != test.shared {
				t.Errorf("shared is %v, want %v", shared, test.shared)
			}
		})
	}
}
