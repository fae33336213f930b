package doctor_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/bloom/action/internal/command/doctor"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/testkit/testclone"
)

func TestGitMustBeAtLeast238(t *testing.T) {
	scratch.Enter(t)
	for version, want := range map[string]doctor.Level{
		"2.37.9": doctor.Problem, "2.4.0": doctor.Problem, "unknown": doctor.Problem, "2.38.0 (Apple Git-1)": doctor.OK, "3.0.0": doctor.OK,
	} {
		bin := t.TempDir()
		scratch.Must(t, os.WriteFile(filepath.Join(bin, "git"), []byte("#!/bin/sh\necho 'git version "+version+"'\n"), 0o755))
		t.Setenv("PATH", bin)
		if got := doctor.Examine(t.Context(), project.Options{Dir: bin})[0]; got.Check != "git" || got.Level != want {
			t.Errorf("%s gives %+v", version, got)
		}
	}
}

func TestRepairGoesBackNoFurtherThanItMustAndLeavesTheUsersRefs(t *testing.T) {
	c := testclone.New(t, "tasks: [{id: a}]")
	var states []git.Hash
	for _, status := range []plan.Status{plan.Blocked, plan.Done} {
		c.Record(&ledger.SetStatus{Key: c.Key("a"), Status: status})
		states = append(states, git.Hash(c.Sh("git rev-parse refs/bloom/state")))
	}
	if findings, err := doctor.Repair(t.Context(), project.Options{Dir: c.Root}); len(findings) > 0 || err != nil {
		t.Fatalf("with nothing lost it gives %v (%v)", findings, err)
	}

	c.Sh("git branch users refs/bloom/state; git update-ref refs/bloom/work/default/a/clone refs/bloom/state")
	scratch.Must(t, os.Remove(c.Home.LoosePath(states[1])))
	_, err := doctor.Repair(t.Context(), project.Options{Dir: c.Root})
	scratch.Must(t, err)
	if got := c.Sh("git for-each-ref --format='%(refname) %(objectname)' refs/bloom"); got != "refs/bloom/state "+string(states[0]) || c.Tip("users") != states[1] {
		t.Errorf("the user's branch is at %q, and Bloom's refs are\n%s\nwant only the state, at %s", c.Tip("users"), got, states[0])
	}
}
