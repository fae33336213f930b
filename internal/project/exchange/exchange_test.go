package exchange_test

import (
	"errors"
	"os"
	"testing"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/exchange"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/testkit/testclone"
)

func TestWithoutTheRemotePullGoesOnAndSyncFails(t *testing.T) {
	c, remote := testclone.New(t, "tasks: [{id: a}]"), t.TempDir()
	scratch.Sh(t, remote, "git init -q --bare")
	c.Sh("git remote add origin '" + remote + "'; git push -q origin main")
	t.Setenv("BLOOM_REMOTE", "origin")
	c = testclone.Open(t, project.Options{Dir: c.Root})
	c.Adopted()
	scratch.Must(t, os.Rename(remote, remote+"-away"))
	if err := exchange.Pull(t.Context(), c.Project); err != nil || !c.Offline() || c.Warnings() == "" {
		t.Errorf("pulling gives %v, with the warnings %q", err, c.Warnings())
	}
	if err := exchange.Sync(t.Context(), c.Project); !errors.Is(err, gitstate.ErrUnreachable) {
		t.Errorf("syncing gives %v", err)
	}

	scratch.Must(t, os.Rename(remote+"-away", remote))
	scratch.Must(t, exchange.Pull(t.Context(), c.Project))
	if sent := scratch.Sh(t, remote, "git for-each-ref refs/bloom/state"); sent == "" || c.Offline() {
		t.Errorf("with the remote back, its state is %q, and the clone is offline: %v", sent, c.Offline())
	}
}
