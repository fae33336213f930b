package forgetest

import (
	"errors"
	"slices"
	"testing"

	"github.com/bloom/action/internal/testkit/fakegithub"
	"github.com/bloom/action/prs"
)

// RunGitHub tries the merge queue, branch protection and limited tokens, on a fake that [Run] has filled.
func RunGitHub(t *testing.T, hub *fakegithub.Server) {
	s := &suite{Site: OnFake(t, hub), T: t, dir: t.TempDir()}
	s.git("init", "-q")
	s.mergeQueue(hub, "queued", fakegithub.Settings{MergeQueue: true, NeedsApproval: true, NoMergeCommitSHA: true})
	s.mergeQueue(hub, "queued-on-a-server", fakegithub.Settings{MergeQueue: true, NeedsApproval: true, Enterprise: true})

	hub.Configure(fakegithub.Settings{ClassicProtection: true, NeedsApproval: true, NeedsLinearHistory: true, NeedsChecks: []string{"test"}})
	rules, err := s.Forge.Rules(t.Context(), "main")
	if err != nil || rules.Approvals != 1 || len(rules.Checks) != 1 || slices.Contains(rules.Methods, prs.MergeCommit) || rules.Partial {
		t.Errorf("under branch protection: %+v (%v)", rules, err)
	}
	s.fineGrainedToken(hub)
}

func (s *suite) mergeQueue(hub *fakegithub.Server, branch string, settings fakegithub.Settings) {
	ctx, forge := s.Context(), s.Forge
	hub.Configure(settings)
	pull := s.propose(branch, branch+".txt", false)
	if rules, err := forge.Rules(ctx, "main"); !rules.MergeQueue {
		s.Errorf("the rules are %+v (%v)", rules, err)
	}
	s.is(forge.Enqueue(ctx, pull.Number, pull.HeadSHA), prs.ErrNotMergeable)
	s.Review(pull.Number, Writer, true, "", "")
	_, err := forge.Merge(ctx, pull.Number, pull.HeadSHA, prs.MergeOptions{})
	s.is(err, prs.ErrMergeQueue)
	s.is(forge.Enqueue(ctx, pull.Number, "other"), prs.ErrHeadMoved)
	for _, want := range []bool{true, true, false, true} {
		if want {
			s.ok(forge.Enqueue(ctx, pull.Number, pull.HeadSHA))
		} else {
			s.ok(forge.Dequeue(ctx, pull.Number))
		}
		if queued, err := forge.Queued(ctx, pull.Number); queued != want || err != nil {
			s.Fatalf("queued: %v (%v)", queued, err)
		}
	}
	hub.RunQueue(true)
	if merged, err := forge.FindPull(ctx, branch, "main"); merged.MergeCommit != s.fromMain() {
		s.Errorf("after the queue: %+v (%v)", merged, err)
	}
	closed := s.propose(branch+"-closed", "closed.txt", false)
	s.Close(closed.Number)
	s.is(forge.Enqueue(ctx, closed.Number, closed.HeadSHA), prs.ErrNotMergeable)
}

func (s *suite) fineGrainedToken(hub *fakegithub.Server) {
	const sha = "1111111111111111111111111111111111111111"
	hub.Configure(fakegithub.Settings{Denied: []string{"checks:read", "administration:read", "issues:write"}})
	hub.SetCheck(sha, fakegithub.Check{Name: "test", Result: "failure", Log: "3 tests failed", Run: hub.SetWorkflowRun(sha, "ci", "failure")})
	list, err := s.Forge.ListChecks(s.Context(), sha)
	if prs.Overall(list.Checks) != prs.Failed || len(list.Unread) != 1 || !slices.Equal(list.Workflows, []string{".github/workflows/ci.yml"}) {
		s.Fatalf("without check runs: %+v (%v)", list, err)
	}
	if log, err := s.Forge.CheckLog(s.Context(), list.Checks[0]); log != "3 tests failed" {
		s.Errorf("the job's log is %q (%v)", log, err)
	}
	if rules, err := s.Forge.Rules(s.Context(), "main"); !rules.Partial || err != nil {
		s.Errorf("without branch protection: %+v (%v)", rules, err)
	}
	results, err := s.Forge.TryToken(s.Context(), prs.Trial{Branch: "main", Workflow: "next.yml"})
	s.ok(err)
	for _, access := range results {
		if denied := access.Need == prs.NeedCheckRuns || access.Need == prs.NeedIssues; errors.Is(access.Err, prs.ErrDenied) != denied {
			s.Errorf("%s: %v", access.Need, access.Err)
		}
	}
	hub.Configure(fakegithub.Settings{Denied: []string{"checks:read", "actions:read", "statuses:read"}})
	_, err = s.Forge.ListChecks(s.Context(), sha)
	s.is(err, prs.ErrDenied)
	hub.Configure(fakegithub.Settings{})
}
