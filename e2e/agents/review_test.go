//go:build e2e

package agents_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/bloom/action/e2e/kit"
	"github.com/bloom/action/internal/testkit/mockmodel"
)

// approveCommand finds how the reviewer's prompt calls Bloom. Codex runs a login shell, whose PATH lacks it.
var approveCommand = regexp.MustCompile(`(?m)^(.*) approve greet 'What you ran`)

func TestCodexRejectsWhatClaudeThenMends(t *testing.T) {
	t.Parallel()
	u, model := kit.NewUser(t), mockmodel.Start(t)
	model.Script = func(prompt string) string {
		switch verdict := approveCommand.FindStringSubmatch(prompt); {
		case verdict != nil:
			return fmt.Sprintf("RUN: if grep -q hello greeting; then %s approve greet 'It says hello'; else %[1]s reject greet 'greeting:1 is misspelt'; fi", verdict[1])
		case strings.Contains(prompt, "greeting:1 is misspelt"):
			return "RUN: echo hello > greeting; bloom done greet"
		}
		return "RUN: echo helo > greeting; bloom done greet"
	}
	u.UseAgent("claude", model.URL)
	u.UseAgent("codex", model.URL)
	repo := u.Repo("app", map[string]string{"tasks.yaml": "tasks: [{id: greet, agent: claude, review: codex, merge_into: main, instructions: Say hello.}]"})
	u.Run(repo, "bloom", "run")

	if got := u.Run(repo, "git", "show", "main:greeting"); got != "hello" {
		t.Errorf("main has %q", got)
	}
	if note := u.Run(repo, "git", "notes", "--ref=bloom", "show", "main"); !strings.Contains(note, "Attempts: 2") || !strings.Contains(note, "approved by codex: It says hello") {
		t.Errorf("the note is:\n%s", note)
	}
}
