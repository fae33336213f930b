//go:build e2e

package agents_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/bloom/action/e2e/kit"
	"github.com/bloom/action/internal/testkit/mockmodel"
	"github.com/bloom/action/internal/testkit/scratch"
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

func TestCodexFinishesWhatClaudeBeganBeforeItsWeeklyLimit(t *testing.T) {
	t.Parallel()
	u, claude, codex := kit.NewUser(t), mockmodel.Start(t), mockmodel.Start(t)
	markers := t.TempDir()
	u.Env = append(u.Env, scratch.Markers(markers)...)
	begun := filepath.Join(markers, "begun")
	claude.Script = func(string) string { return "RUN: echo claude > work; touch " + begun }
	claude.Fault = func(int) int {
		if _, err := os.Stat(begun); err == nil {
			return mockmodel.WeeklyLimit
		}
		return 0
	}
	codex.Script = func(prompt string) string {
		if done := regexp.MustCompile(`(?m)^.* done greet$`).FindString(prompt); done != "" {
			return "RUN: echo codex >> work; " + done
		}
		return prompt
	}
	u.UseAgent("claude", claude.URL)
	u.UseAgent("codex", codex.URL)
	// Only a subscription has a weekly limit.
	u.Env = append(slices.DeleteFunc(u.Env, func(v string) bool { return strings.HasPrefix(v, "ANTHROPIC_API_KEY=") }), "CLAUDE_CODE_OAUTH_TOKEN=dummy")
	repo := u.Repo("app", map[string]string{"tasks.yaml": "tasks: [{id: greet, agent: claude, fallback: codex, merge_into: main, instructions: Say hello.}]"})
	u.Run(repo, "bloom", "run")

	if got := u.Run(repo, "git", "show", "main:work"); got != "claude\ncodex" {
		t.Errorf("main has %q", got)
	}
	task := gjson.Parse(u.Run(repo, "bloom", "show", "greet", "--json"))
	if got := task.Get("[attempts,history.#.agent,history.#.outcome]").Raw; got != `[1,["claude","codex"],["rate_limited","sealed"]]` {
		t.Errorf("the attempts are %s", got)
	}
	if day := time.Now().Add(4 * 24 * time.Hour).Format(time.DateOnly); !strings.Contains(task.Get("history.0.detail").String(), day) {
		t.Errorf("the limit does not end on %s: %s", day, task.Get("history.0.detail"))
	}
}
