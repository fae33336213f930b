package prs_test

import (
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/bloom/action/internal/testkit/fakegithub"
	"github.com/bloom/action/internal/testkit/forgetest"
	"github.com/bloom/action/prs"
)

func TestContract(t *testing.T) {
	hub := fakegithub.Start(t)
	forgetest.Run(t, forgetest.OnFake(t, hub))
	forgetest.RunGitHub(t, hub)
}

func TestActions(t *testing.T) { forgetest.RunActions(t, fakegithub.Start(t)) }

var proposal = prs.Proposal{Head: "feature", Base: "main", Title: "Add it"}

// withBranch starts a fake whose branch feature is a commit ahead of main.
func withBranch(t *testing.T) (*fakegithub.Server, *prs.Client) {
	t.Helper()
	hub := fakegithub.Start(t)
	cmd := exec.Command("git", "--git-dir", hub.Dir, "fast-import", "--quiet")
	const by = "committer T <t@example.com> 0 +0000\ndata 0\n"
	cmd.Stdin = strings.NewReader("commit refs/heads/main\n" + by + "\ncommit refs/heads/feature\n" + by + "from refs/heads/main\n")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return hub, forgetest.Open(t, hub)
}

func TestALostReplyDoesNothingTwice(t *testing.T) {
	hub, forge := withBranch(t)
	lose := func(method string) {
		hub.Inject(fakegithub.Fault{Method: method, Status: http.StatusBadGateway, AfterActing: true})
	}
	lose(http.MethodPost)
	pull, pullErr := forge.EnsurePull(t.Context(), proposal)
	lose(http.MethodPost)
	_, postErr := forge.Post(t.Context(), pull.Number, "key", "Once.")
	lose(http.MethodPut)
	commit, mergeErr := forge.Merge(t.Context(), pull.Number, pull.HeadSHA, prs.MergeOptions{})
	issues := hub.Issues()
	if err := errors.Join(pullErr, postErr, mergeErr); err != nil || len(issues) != 1 || len(issues[0].Comments) != 1 || issues[0].MergeCommit != commit {
		t.Errorf("%+v, merged as %q: %v", issues, commit, err)
	}
}

func TestPassingFaultsAreRetried(t *testing.T) {
	hub, forge := withBranch(t)
	down := fakegithub.Fault{Status: http.StatusServiceUnavailable}
	hub.Inject(down, fakegithub.SecondaryLimit(0), fakegithub.PrimaryLimit(time.Now().Add(-time.Second)))
	pull, err := forge.EnsurePull(t.Context(), proposal)
	if err != nil {
		t.Fatal(err)
	}
	hub.Inject(fakegithub.Fault{Status: http.StatusMethodNotAllowed, Message: "Base branch was modified. Review and try the merge again."})
	if _, err := forge.Merge(t.Context(), pull.Number, pull.HeadSHA, prs.MergeOptions{Method: prs.Squash}); err != nil {
		t.Error(err)
	}
	hub.Inject(down, down, down, down)
	if _, err := forge.Pull(t.Context(), 1); !errors.Is(err, prs.ErrUnreachable) {
		t.Errorf("when down for good: %v", err)
	}
}

func TestALongRateLimitIsReportedAndRespected(t *testing.T) {
	for _, fault := range []fakegithub.Fault{fakegithub.PrimaryLimit(time.Now().Add(time.Hour)), fakegithub.SecondaryLimit(3600)} {
		hub, forge := withBranch(t)
		hub.Inject(fault)
		for range 2 {
			_, err := forge.EnsurePull(t.Context(), proposal)
			if limit, ok := errors.AsType[*prs.RateLimitError](err); !ok || time.Until(limit.Until).Round(10*time.Minute) != time.Hour {
				t.Errorf("got %v", err)
			}
		}
		if n := len(hub.Exchanges()); n != 1 {
			t.Errorf("%d requests were sent", n)
		}
	}
}

func TestRereadingIsConditionalAndMissesNothing(t *testing.T) {
	hub, forge := withBranch(t)
	number := hub.OpenIssue("ada", "Talk", "")
	count := func() int {
		comments, err := forge.Comments(t.Context(), number)
		if err != nil {
			t.Fatal(err)
		}
		return len(comments)
	}
	hub.Comment(number, "ada", "First.")
	if first, second := count(), count(); first != 1 || second != 1 || hub.Exchanges()[1].Status != http.StatusNotModified {
		t.Errorf("the second reading got %d", hub.Exchanges()[1].Status)
	}
	for range 99 {
		hub.Comment(number, "ada", "More.")
	}
	count()
	last := hub.Comment(number, "ada", "The first of a new page.")
	hub.EditComment(number, last, "Changed.")
	if comments, _ := forge.Comments(t.Context(), number); len(comments) != 101 || !comments[100].Edited {
		t.Errorf("%d comments", len(comments))
	}
}

func TestRepositorySettings(t *testing.T) {
	hub, forge := withBranch(t)
	hub.Configure(fakegithub.Settings{NoPulls: true})
	if _, err := forge.EnsurePull(t.Context(), proposal); !errors.Is(err, prs.ErrDenied) || !strings.Contains(err.Error(), "Settings > Actions") {
		t.Errorf("when forbidden: %v", err)
	}
	hub.Configure(fakegithub.Settings{NoDrafts: true})
	if pull, err := forge.EnsurePull(t.Context(), prs.Proposal{Head: "feature", Base: "main", Draft: true}); err != nil || pull.Draft {
		t.Errorf("without drafts: %+v, %v", pull, err)
	}
	if _, err := forge.EnsurePull(t.Context(), prs.Proposal{Head: "unpushed", Base: "main"}); err == nil || !strings.Contains(err.Error(), "head is invalid") {
		t.Errorf("for a missing branch: %v", err)
	}
}

func TestAJobDoesNotWaitForItself(t *testing.T) {
	hub, forge := withBranch(t)
	run := hub.SetWorkflowRun("abc", "bloom", "")
	hub.SetCheck("abc", fakegithub.Check{Name: "advance", Run: run})
	t.Setenv("GITHUB_RUN_ID", fmt.Sprint(run))
	if list, err := forge.ListChecks(t.Context(), "abc"); len(list.Checks) != 0 || err != nil {
		t.Errorf("got %+v, %v", list, err)
	}
}

func TestAnExpiringTokenIsNoticed(t *testing.T) {
	hub := fakegithub.Start(t)
	client, soon := forgetest.Open(t, hub), time.Now().Add(time.Hour).Truncate(time.Second)
	hub.Configure(fakegithub.Settings{TokenExpires: soon})
	if expiry, err := client.TokenExpiry(t.Context()); !expiry.Equal(soon) {
		t.Errorf("it expires at %v (%v)", expiry, err)
	}
	hub.Configure(fakegithub.Settings{TokenExpires: time.Now().Add(-time.Second)})
	if _, err := client.TokenExpiry(t.Context()); !errors.Is(err, prs.ErrDenied) || !strings.Contains(err.Error(), "expired") {
		t.Errorf("once it has expired: %v", err)
	}
}
