package git

import (
	"errors"
	"strings"
	"testing"
)

func TestARefusalGivesTheReasonAndThenTheCure(t *testing.T) {
	const porcelain = "To example.com:o/r\n!\tabc:refs/heads/main\t[remote rejected] (protected branch hook declined)\n" +
		"!\tdef:refs/bloom/state\t[remote rejected] (atomic transaction failed)\nDone"
	for said, cure := range map[string]string{
		"GH006: Protected branch update failed. This branch must not contain merge commits.": "land: squash",
		"GH006: Protected branch update failed. Commits must have verified signatures.":      "commit.gpgSign",
		"GH006: Protected branch update failed. Changes must be made through a pull request": "open_pr: true",
		"Gitea: branch main is protected from unverified commit 1234":                        "commit.gpgSign",
		"unknown committer": "user.email",
		"closed for lunch":  "(refused: refs/heads/main, refs/bloom/state)",
	} {
		err := explainRefusal(porcelain, &Error{Stderr: "remote: error: " + said + "        \nremote: \nerror: failed to push some refs"})
		rest, reasonFirst := strings.CutPrefix(err.Error(), "the remote refused the push: "+strings.TrimSuffix(said, "."))
		if !errors.Is(err, ErrRefused) || !reasonFirst || !strings.Contains(rest, cure) || strings.Contains(rest, "atomic") {
			t.Errorf("for %q: %v", said, err)
		}
	}

	workflow := explainRefusal("", &Error{Stderr: "To example.com:o/r\n ! [remote rejected] abc -> task (refusing to allow a GitHub App to " +
		"create or update workflow `.github/workflows/ci.yml` without `workflows` permission)\nerror: failed to push some refs"})
	refusal, ok := errors.AsType[*RefusalError](workflow)
	if !ok || !refusal.AboutWorkflows() || refusal.Refs[0] != "task" {
		t.Errorf("for a workflow: %v", workflow)
	}

	stale := explainRefusal("!\tabc:refs/bloom/state\t[rejected] (stale info)", &Error{Stderr: "error: failed to push some refs"})
	if errors.Is(stale, ErrRefused) {
		t.Errorf("a lost race counts as a refusal: %v", stale)
	}
}

func TestTwoAddressesOfOneRepository(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"https://u:p@example.com/O/r", "git@example.com:o/r.git"}:                   true,
		{"https://example.com/o/r", "work-alias:o/r"}:                                true,
		{"https://example.com/scm/o/r.git", "ssh://git@example.com:7999/o/r.git"}:    true,
		{"https://example.com/org/team/_git/r", "git@ssh.example.com:v3/org/team/r"}: true,
		{"../r.git", "file:///srv/r.git/"}:                                           true,
		{"https://example.com/o/r", "git@example.com:me/r.git"}:                      false,
		{"https://example.com/o/r", "git@example.com:foo/r.git"}:                     false,
		{"https://mirror.example.com/o/r", "https://example.com/o/r"}:                false,
		{"/srv/r.git", "/srv/fork.git"}:                                              false,
		{"https://example.com/o/r", "no_push"}:                                       false,
	} {
		if got := sameRepository(parseAddress("/srv/clone", pair[0]), parseAddress("/srv/clone", pair[1])); got != want {
			t.Errorf("%q are the same: %v", pair, got)
		}
	}
}
