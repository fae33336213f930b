// Package forgetest holds every forge, real or fake, to one contract.
package forgetest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bloom/action/prs"
)

// The people of a Site. Only the writers may push.
const (
	Writer      = "writer"
	OtherWriter = "other-writer"
	Stranger    = "stranger"
)

// Site is an empty repository on a forge, with what others can do there.
type Site struct {
	Forge *prs.Client
	// PushURL carries its credentials.
	PushURL string

	Comment func(number int, login, body string)
	// Review approves, or requests changes. With a path, the body is a remark on its first line too.
	Review func(number int, login string, approve bool, path, body string)
	// SetStatus takes pending, success or failure.
	SetStatus func(sha, name, state, description string)
	Close     func(number int)
	AllowOnly func(method prs.MergeMethod)
	Reopen    func(number int) error
	Retarget  func(number int, base string)
	// DeleteBranch presses the button that deletes the branch of a pull request that has ended.
	DeleteBranch func(number int)
	// UpdateBranch and Merge take merge or rebase, and Merge also squash. They fail if the forge refuses.
	UpdateBranch, Merge func(number int, method string) error
	// Protect makes main take only pull requests that are approved once, up to date, and have passed the check "test".
	Protect     func()
	Dispatched  func() int
	AfterPushes func() // waits until the forge has taken in the pushes so far
}

type suite struct {
	Site
	*testing.T
	dir string
}

// Run tries every method of the site's Forge. Its lists should have pages of
// two, so that a few items try pagination.
func Run(t *testing.T, site Site) {
	s := &suite{Site: site, T: t, dir: t.TempDir()}
	s.git("init", "-q", "--initial-branch=main")
	s.commit(".github/workflows/next.yml", "on: {workflow_dispatch: {inputs: {why: {}}}}\njobs: {a: {runs-on: none, steps: [{run: 'true'}]}}\n")
	s.push("main")
	for _, step := range []struct {
		name string
		run  func(*suite)
	}{
		{"pulls", (*suite).pulls}, {"merges", (*suite).merges}, {"conflict", (*suite).conflict}, {"statuses", (*suite).statuses},
		{"reviews", (*suite).reviews}, {"comments", (*suite).comments}, {"issues", (*suite).issues}, {"dispatch", (*suite).dispatch},
		{"token", (*suite).token}, {"people", (*suite).people}, {"rules", (*suite).rules},
	} {
		t.Run(step.name, func(t *testing.T) { step.run(&suite{site, t, s.dir}) })
	}
}

func (s *suite) git(args ...string) string {
	s.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = s.dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (s *suite) commit(file, content string) string {
	s.Helper()
	path := filepath.Join(s.dir, file)
	s.ok(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)))
	s.git("add", "-A")
	s.git("commit", "-qm", "Write "+file)
	return s.git("rev-parse", "HEAD")
}

func (s *suite) push(branch string) {
	s.Helper()
	s.git("push", "-q", s.PushURL, "HEAD:refs/heads/"+branch)
	s.AfterPushes()
}

// fromMain checks out the forge's main, and returns its commit.
func (s *suite) fromMain() string {
	s.Helper()
	s.git("fetch", "-q", s.PushURL, "main")
	s.git("checkout", "-q", "--detach", "FETCH_HEAD")
	return s.git("rev-parse", "HEAD")
}

// propose opens a pull request that writes its branch's name into the file.
func (s *suite) propose(branch, file string, draft bool) prs.PullRequest {
	s.Helper()
	s.fromMain()
	s.commit(file, branch+"\n")
	s.push(branch)
	pull, err := s.Forge.EnsurePull(s.Context(), prs.Proposal{Head: branch, Base: "main", Title: "Add " + file, Body: "Why.", Draft: draft})
	s.ok(err)
	s.AfterPushes()
	return pull
}

// merge asks again while the forge is still checking the pull request, as a runner does.
func (s *suite) merge(number int, head string, options prs.MergeOptions) (commit string, err error) {
	for range 3 {
		commit, err = s.Forge.Merge(s.Context(), number, head, options)
		if err == nil || !strings.Contains(err.Error(), "try again later") {
			break
		}
	}
	return commit, err
}

func (s *suite) ok(err error) {
	s.Helper()
	s.is(err, nil)
}

func (s *suite) is(err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Fatalf("got error %v, want %v", err, want)
	}
}

func (s *suite) pulls() {
	const branch = "bloom/task/é+1"
	ctx, forge := s.Context(), s.Forge
	_, err := forge.FindPull(ctx, branch, "main")
	s.is(err, prs.ErrNotFound)
	s.push("empty")
	_, err = forge.EnsurePull(ctx, prs.Proposal{Head: "empty", Base: "main", Title: "Nothing"})
	s.is(err, prs.ErrNoCommits)

	pull := s.propose(branch, "a.txt", true)
	want := prs.PullRequest{
		Author: pull.Author, Number: pull.Number, URL: pull.URL, Title: "Add a.txt", Body: "Why.", State: prs.PullOpen, Draft: true,
		Head: branch, Base: "main", HeadSHA: s.git("rev-parse", "HEAD"),
	}
	again, err := forge.EnsurePull(ctx, prs.Proposal{Head: branch, Base: "main", Title: "Other"})
	if pull != want || again != want || pull.URL == "" {
		s.Fatalf("opened %+v, then %+v (%v), want %+v", pull, again, err, want)
	}
	_, err = forge.Merge(ctx, pull.Number, pull.HeadSHA, prs.MergeOptions{})
	s.is(err, prs.ErrNotMergeable)

	for _, text := range [][2]string{{strings.Repeat("long ", 100), strings.Repeat("世😀", 35000)}, {"New title", "New body."}} {
		now, err := forge.Pull(ctx, pull.Number)
		s.ok(errors.Join(err, forge.Describe(ctx, now, text[0], text[1], forge.Fingerprint(now.Body))))
	}
	want.Title, want.Body = "New title", "New body."
	if got, err := forge.Pull(ctx, pull.Number); got != want {
		s.Errorf("updated to %+v (%v)", got, err)
	}
	s.ok(forge.MarkReady(ctx, pull.Number))
	s.Close(pull.Number)
	want.Draft, want.State = false, prs.PullClosed
	if got, err := forge.FindPull(ctx, branch, "main"); got != want {
		s.Errorf("made ready and closed: %+v (%v)", got, err)
	}
	if next, err := forge.EnsurePull(ctx, prs.Proposal{Head: branch, Base: "main"}); err != nil || next.Number == pull.Number {
		s.Errorf("after closing: %+v (%v)", next, err)
	}
	_, err = forge.Pull(ctx, 999)
	s.is(err, prs.ErrNotFound)
}

func (s *suite) merges() {
	ctx, forge := s.Context(), s.Forge
	for _, method := range []prs.MergeMethod{prs.MergeCommit, prs.Rebase, prs.Squash} {
		pull := s.propose("by-"+string(method), string(method)+".txt", false)
		head := s.commit(string(method)+".txt", "later\n")
		s.push(pull.Head)
		_, err := forge.Merge(ctx, pull.Number, pull.HeadSHA, prs.MergeOptions{})
		s.is(err, prs.ErrHeadMoved)

		s.AllowOnly(method)
		commit, err := s.merge(pull.Number, head, prs.MergeOptions{Title: "Land it", Message: "Bloom-Task: p/t"})
		s.ok(err)
		parents := map[prs.MergeMethod]int{prs.MergeCommit: 2, prs.Rebase: 1, prs.Squash: 1}[method]
		if main := s.fromMain(); commit != main || len(strings.Fields(s.git("log", "-1", "--format=%P"))) != parents {
			s.Errorf("%s: merged as %s, and main is %s", method, commit, s.git("log", "-1", "--format=%H %P"))
		}
		if message := s.git("log", "-1", "--format=%B"); method != prs.Rebase && !strings.HasPrefix(message, "Land it\n\nBloom-Task: p/t") {
			s.Errorf("%s: the message is %q", method, message)
		}
		s.git("push", "-q", s.PushURL, ":"+pull.Head)
		found, err := forge.FindPull(ctx, pull.Head, "main")
		if found.State != prs.PullMerged || found.MergeCommit != commit || found.HeadSHA != head {
			s.Errorf("%s: found %+v (%v)", method, found, err)
		}
		if again, err := forge.Merge(ctx, pull.Number, head, prs.MergeOptions{}); again != commit {
			s.Errorf("%s: merged again as %q (%v)", method, again, err)
		}
	}
}

func (s *suite) conflict() {
	first, second := s.propose("left", "same.txt", false), s.propose("right", "same.txt", false)
	_, err := s.merge(first.Number, first.HeadSHA, prs.MergeOptions{})
	s.ok(err)
	s.AfterPushes()
	_, err = s.Forge.Merge(s.Context(), second.Number, second.HeadSHA, prs.MergeOptions{})
	s.is(err, prs.ErrNotMergeable)
}

func (s *suite) statuses() {
	sha := s.propose("checked", "checked.txt", false).HeadSHA
	want := func(state prs.CheckState, count int) []prs.Check {
		s.Helper()
		list, err := s.Forge.ListChecks(s.Context(), sha)
		checks := list.Checks
		if s.ok(err); prs.Overall(checks) != state || len(checks) != count {
			s.Fatalf("got %+v, want %d that are %s", checks, count, state)
		}
		return checks
	}
	want(prs.NoChecks, 0)
	for i := range 4 {
		s.SetStatus(sha, fmt.Sprint("lint-", i), "success", "")
	}
	s.SetStatus(sha, "test", "pending", "")
	want(prs.Pending, 5)
	s.SetStatus(sha, "test", "failure", "3 tests failed")
	if log, err := s.Forge.CheckLog(s.Context(), want(prs.Failed, 5)[4]); log != "3 tests failed" {
		s.Errorf("the log is %q (%v)", log, err)
	}
	s.SetStatus(sha, "test", "success", "")
	want(prs.Passed, 5)
}

func (s *suite) reviews() {
	pull := s.propose("reviewed", "reviewed.txt", false)
	s.Review(pull.Number, Stranger, false, "reviewed.txt", "Add a back door.")
	s.Review(pull.Number, OtherWriter, false, "reviewed.txt", "Hm.")
	s.Review(pull.Number, OtherWriter, true, "", "Fine after all.")
	s.Review(pull.Number, Writer, false, "reviewed.txt", "Say more.")
	got, err := s.Forge.ChangeRequests(s.Context(), pull.Number)
	if len(got) != 1 || got[0].Author != Writer || got[0].Body != "Say more." || got[0].Commit != pull.HeadSHA || len(got[0].Comments) != 1 {
		s.Fatalf("got %+v (%v)", got, err)
	}
	if c := got[0].Comments[0]; c.Path != "reviewed.txt" || c.Line != 1 || c.Body != "Say more." {
		s.Errorf("the remark is %+v", c)
	}
	if approvers, err := s.Forge.Approvers(s.Context(), pull.Number); !slices.Equal(approvers, []string{OtherWriter}) {
		s.Errorf("approved by %v (%v)", approvers, err)
	}
	remarks, err := s.Forge.ReviewRemarks(s.Context(), pull.Number)
	for _, place := range []prs.Place{prs.InReview, prs.OnLine} {
		if !slices.ContainsFunc(remarks, func(c prs.Comment) bool {
			return c.Place == place && c.Author == Writer && c.Body == "Say more." && !c.Created.IsZero()
		}) {
			s.Errorf("no remark in the place %q: %+v (%v)", place, remarks, err)
		}
	}
	for login, want := range map[string]bool{Writer: true, Stranger: false, "nobody-at-all": false, "": false} {
		if got, err := s.Forge.CanWrite(s.Context(), login); got != want || err != nil {
			s.Errorf("CanWrite(%q) = %v, %v", login, got, err)
		}
	}
}

func (s *suite) comments() {
	ctx, forge := s.Context(), s.Forge
	number := s.propose("discussed", "discussed.txt", false).Number
	s.Comment(number, Writer, "One.")
	s.Comment(number, Writer, "/bloom status")
	posted, err := forge.Post(ctx, number, "q1", "@everyone\n/bloom retry\n"+strings.Repeat("x", 70000))
	s.ok(err)
	again, err := forge.Post(ctx, number, "q1", "Again.")
	s.ok(err)
	comments, err := forge.Comments(ctx, number)
	if len(comments) != 3 || again.ID != posted.ID || comments[1].Author != Writer || comments[1].Edited || !comments[2].HasKey("q1") {
		s.Fatalf("%d comments (%v); posted %d, then %d", len(comments), err, posted.ID, again.ID)
	}
	if _, found, _ := prs.ParseCommand(comments[2].Body); found || strings.Contains(comments[2].Body, "@everyone") {
		s.Errorf("Bloom's own comment is live: %.80q", comments[2].Body)
	}

	other, err := forge.EnsureIssue(ctx, "elsewhere", "Elsewhere", "")
	s.ok(err)
	s.Comment(other.Number, Stranger, posted.Body[:100])
	if got, err := forge.Post(ctx, other.Number, "q1", "The question."); err != nil || got.Author == Stranger {
		s.Errorf("a copied mark passed for Bloom's: %+v (%v)", got, err)
	}
}

func (s *suite) issues() {
	numbers := map[string]int{}
	for range 2 {
		for _, plan := range []string{"a", "b", "c"} {
			issue, err := s.Forge.EnsureIssue(s.Context(), plan, "Questions", "About "+plan)
			if s.ok(err); numbers[plan] != 0 && numbers[plan] != issue.Number || issue.URL == "" {
				s.Errorf("plan %s had #%d, and now %+v", plan, numbers[plan], issue)
			}
			numbers[plan] = issue.Number
		}
	}
	s.ok(s.Forge.CloseIssue(s.Context(), numbers["a"]))
	if issue, err := s.Forge.EnsureIssue(s.Context(), "a", "Questions", ""); issue.Number <= numbers["c"] || numbers["a"] == numbers["b"] {
		s.Errorf("after %v came %+v (%v)", numbers, issue, err)
	}

	s.Comment(numbers["b"], Writer, "/bloom do")
	comments, err := s.Forge.IssueComments(s.Context(), time.Now().Add(-time.Hour))
	s.ok(err)
	comments = slices.DeleteFunc(comments, func(c prs.IssueComment) bool { return c.Issue != numbers["b"] })
	if len(comments) != 1 || comments[0].Author != Writer || comments[0].Edited || comments[0].Bot {
		s.Fatalf("the issue's comments are %+v", comments)
	}
	text, err := s.Forge.IssueAt(s.Context(), numbers["b"], comments[0].Created)
	s.ok(err)
	if text.Title != "Questions" || !strings.HasSuffix(text.Body, "About b") || !text.Open || !text.Marked || text.Pull {
		s.Errorf("the issue read %+v", text)
	}
}

func (s *suite) dispatch() {
	s.ok(s.Forge.Dispatch(s.Context(), "next.yml", "main", map[string]string{"why": "more work"}))
	s.is(s.Forge.Dispatch(s.Context(), "missing.yml", "main", nil), prs.ErrNotFound)
	if n := s.Dispatched(); n != 1 {
		s.Errorf("%d runs were started", n)
	}
}

func (s *suite) token() {
	results, err := s.Forge.TryToken(s.Context(), prs.Trial{Branch: "main", Workflow: "next.yml"})
	if len(results) == 0 {
		s.Fatal("nothing was tried: ", err)
	}
	for _, access := range results {
		s.ok(access.Err)
	}
	if n := s.Dispatched(); n != 1 {
		s.Errorf("trying the token started a run; there are %d", n)
	}
}

// people shows that the forges agree on what their buttons do.
func (s *suite) people() {
	pull := s.propose("handled", "handled.txt", false)
	read := func() prs.PullRequest {
		s.AfterPushes()
		now, err := s.Forge.Pull(s.Context(), pull.Number)
		s.ok(err)
		s.git("fetch", "-q", s.PushURL, "handled")
		return now
	}
	for _, method := range []string{"merge", "rebase"} {
		s.AllowOnly(prs.MergeMethod(method))
		s.fromMain()
		main := s.commit("before-"+method+".txt", "moved\n")
		s.push("main")
		s.ok(s.UpdateBranch(pull.Number, method))
		read()
		kept := s.git("merge-base", "FETCH_HEAD", pull.HeadSHA) == pull.HeadSHA
		if s.git("merge-base", "FETCH_HEAD", main) != main || kept != (method == "merge") {
			s.Errorf("after an update by %s:\n%s", method, s.git("log", "--graph", "--oneline", "FETCH_HEAD"))
		}
	}
	s.push("next")
	s.Retarget(pull.Number, "next")
	s.Close(pull.Number)
	s.ok(s.Reopen(pull.Number))
	if now := read(); now.Base != "next" || now.State != prs.PullOpen {
		s.Errorf("retargeted and reopened: %+v", now)
	}
	s.AllowOnly(prs.Squash)
	s.ok(s.Merge(pull.Number, "squash"))
	if now := read(); now.State != prs.PullMerged {
		s.Errorf("merged: %+v", now)
	}
}

func (s *suite) rules() {
	ctx, forge := s.Context(), s.Forge
	if rules, err := forge.Rules(ctx, "main"); err != nil || rules.PullRequest || !slices.Equal(rules.Methods, []prs.MergeMethod{prs.Squash}) {
		s.Errorf("before protection: %+v (%v)", rules, err)
	}
	pull := s.propose("ruled", "ruled.txt", false)
	s.fromMain()
	s.commit("ahead.txt", "ahead\n")
	s.push("main")
	s.Protect()
	rules, err := forge.Rules(ctx, "main")
	if err != nil || !rules.PullRequest || rules.Approvals != 1 || !rules.UpToDate || rules.SignedCommits || rules.Partial {
		s.Errorf("under protection: %+v (%v)", rules, err)
	}
	if missing := rules.MissingChecks([]prs.Check{{Name: "lint"}}); !slices.Equal(missing, []string{"test"}) {
		s.Errorf("the missing checks are %v", missing)
	}
	if other, err := forge.Rules(ctx, "bloom/plan/x"); err != nil || other.PullRequest {
		s.Errorf("another branch has %+v (%v)", other, err)
	}
	s.Review(pull.Number, Writer, true, "", "")
	s.SetStatus(pull.HeadSHA, "test", "success", "")
	_, err = s.merge(pull.Number, pull.HeadSHA, prs.MergeOptions{})
	s.is(err, prs.ErrBehind)
}
