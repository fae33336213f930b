package forgetest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bloom/action/internal/testkit/fakegithub"
	"github.com/bloom/action/prs"
)

// Open returns the client for a fake GitHub.
func Open(t testing.TB, hub *fakegithub.Server) *prs.Client {
	t.Helper()
	forge, err := prs.Open(t.Context(), hub.CloneURL, prs.Settings{Kind: prs.GitHub, Token: fakegithub.Token})
	if err != nil {
		t.Fatal(err)
	}
	return forge
}

// OnFake sets up a fake GitHub for Run.
func OnFake(t testing.TB, hub *fakegithub.Server) Site {
	hub.Configure(fakegithub.Settings{MaxPerPage: 2})
	hub.SetRole(Writer, "write")
	hub.SetRole(OtherWriter, "maintain")
	hub.SetRole("nobody-at-all", "none")
	return Site{
		Forge:   Open(t, hub),
		PushURL: strings.Replace(hub.CloneURL, "://", "://x-access-token:"+fakegithub.Token+"@", 1),
		Comment: func(number int, login, body string) { hub.Comment(number, login, body) },
		Review: func(number int, login string, approve bool, path, body string) {
			review := fakegithub.Review{Author: login, State: "APPROVED", Body: body}
			if !approve {
				review.State = "CHANGES_REQUESTED"
			}
			if path != "" {
				review.Comments = []fakegithub.ReviewComment{{Path: path, Line: 1, Body: body}}
			}
			hub.Review(number, review)
		},
		SetStatus: func(sha, name, state, description string) {
			hub.SetCheck(sha, fakegithub.Check{IsStatus: true, Name: name, Result: strings.TrimPrefix(state, "pending"), Summary: description})
		},
		DeleteBranch: hub.DeleteBranch, Close: hub.Close, Reopen: hub.Reopen, Retarget: hub.Retarget, UpdateBranch: hub.UpdateBranch, Merge: hub.TryMerge,
		Protect: func() {
			hub.Configure(fakegithub.Settings{MaxPerPage: 1, NeedsApproval: true, NeedsUpToDate: true, NeedsChecks: []string{"test"}})
		},
		AllowOnly: func(method prs.MergeMethod) {
			hub.Configure(fakegithub.Settings{MaxPerPage: 2, MergeMethods: []string{string(method)}})
		},
		Dispatched:  func() int { return len(hub.Dispatches()) },
		AfterPushes: func() {},
	}
}

// RunActions tries what only GitHub has: check runs, workflow runs and job logs.
func RunActions(t *testing.T, hub *fakegithub.Server) {
	const sha = "0123456789012345678901234567890123456789"
	forge := Open(t, hub)
	want := func(state prs.CheckState) []prs.Check {
		t.Helper()
		list, err := forge.ListChecks(t.Context(), sha)
		checks := list.Checks
		if err != nil || prs.Overall(checks) != state {
			t.Fatalf("got %+v (%v), want %s", checks, err, state)
		}
		return checks
	}
	hub.SetCheck(sha, fakegithub.Check{Name: "docs", Result: "skipped"})
	for conclusion, state := range map[string]prs.CheckState{"": prs.Pending, "action_required": prs.Pending, "startup_failure": prs.Failed} {
		hub.SetWorkflowRun(sha, "ci", conclusion)
		want(state)
	}
	finished := hub.SetWorkflowRun(sha, "ci", "success")
	own := hub.SetWorkflowRun(sha, prs.Workflow, "")
	hub.SetCheck(sha, fakegithub.Check{Name: "advance", Result: "cancelled", Log: "replaced", Run: own})
	want(prs.NoChecks)
	// A workflow that has run again on one commit counts as it last ended.
	hub.SetCheck(sha, fakegithub.Check{Name: "title", Result: "failure", Log: "no", Run: finished})
	want(prs.Failed)
	hub.SetCheck(sha, fakegithub.Check{Name: "title", Result: "success", Log: "yes", Run: hub.AddWorkflowRun(sha, "ci", "success")})
	want(prs.Passed)
	for run, over := range map[int64]bool{finished: true, own: false, 1: false} {
		if ended, err := forge.RunEnded(t.Context(), fmt.Sprint(hub.URL, "/", fakegithub.Repository, "/actions/runs/", run)); ended != over || err != nil {
			t.Errorf("run %d has ended: %v (%v)", run, ended, err)
		}
	}

	hub.SetCheck(sha, fakegithub.Check{Name: "lint", Result: "failure", Summary: "1 problem", Annotation: "unused import"})
	hub.SetCheck(sha, fakegithub.Check{Name: "test", Result: "timed_out", Log: strings.Repeat("compiling\n", 10000) +
		"\x1b[31mFAIL\x1b[0m with " + fakegithub.Token + "\n##[error]Exit code 1.\nPost job cleanup.\n"})
	checks := want(prs.Failed)
	if log, err := forge.CheckLog(t.Context(), checks[2]); log != "1 problem\nREADME.md:1: unused import" {
		t.Errorf("an app's report is %q (%v)", log, err)
	}
	log, err := forge.CheckLog(t.Context(), checks[3])
	if !strings.HasSuffix(log, "\ncompiling\nFAIL with [redacted]\n##[error]Exit code 1.") || len(log) > 32<<10 {
		t.Errorf("a job's log has %d bytes and ends %q (%v)", len(log), log[max(0, len(log)-100):], err)
	}
}
