//go:build e2e

package agents_test

import (
	"bufio"
	"fmt"
	"math"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/bloom/action/e2e/kit"
	"github.com/bloom/action/internal/testkit/mockmodel"
)

func TestClaudeAndCodexShareAPlan(t *testing.T) {
	t.Parallel()
	u, model := kit.NewUser(t), mockmodel.Start(t)
	model.Script = kit.Obedient
	u.UseAgent("claude", model.URL)
	u.UseAgent("codex", model.URL)
	repo := u.Repo("app", map[string]string{"tasks.yaml": `
defaults: {merge_into: main}
tasks:
  - {id: left, agent: claude, model: claude-sonnet-4-5, instructions: "RUN: echo left > left.txt && git add . && git commit -qm Left"}
  - {id: right, agent: codex, model: mock-large, instructions: "RUN: echo right > right.txt"}
  - {id: both, agent: codex, depends_on: [left, right], instructions: "RUN: cat left.txt right.txt > both.txt", verify: grep -q left both.txt}
  - {id: count, agent: claude, depends_on: [both], instructions: "RUN: wc -l < both.txt > count.txt"}
`})
	u.Run(repo, "bloom", "run", "--jobs", "2")

	if got := u.Run(repo, "git", "show", "main:both.txt", "main:count.txt"); got != "left\nright\n2" {
		t.Errorf("main has %q", got)
	}
	log := u.Run(repo, "git", "log", "--notes=bloom", "main")
	for _, want := range []string{"default/left", "default/right", "default/both", "default/count", "claude", "codex", "360 tokens"} {
		if !strings.Contains(log, want) {
			t.Errorf("the log and its notes lack %q:\n%s", want, log)
		}
	}
	asked := map[string]bool{}
	for _, request := range model.Requests() {
		asked[request.Model] = true
	}
	if !asked["claude-sonnet-4-5"] || !asked["mock-large"] {
		t.Errorf("the models asked for were %v", asked)
	}
}

const steppedPlan = `
tasks:
  - id: greet
    agent: %s
    instructions: |
      %s
    steps:
      - instruction: "RUN: echo hello > a.txt && git add a.txt && git commit -qm Greet"
      - instruction: "RUN: echo world >> a.txt\n%s"
`

// One task meets a bad key, then a rate limit, and then does two steps. Starting these CLIs is slow, so it is one story.
func TestATaskOutlastsFailuresAndLands(t *testing.T) {
	forEach(t, kit.Agents, "", func(t *testing.T, s *scene) {
		var failure atomic.Int64
		s.model.Script = func(prompt string) string {
			if status := failure.Load(); status != 0 {
				return fmt.Sprint("FAIL: ", status)
			}
			return kit.Obedient(prompt)
		}
		instructions := strings.Repeat("Some more context for the task. ", 10_000) + "The end."
		useMCP := map[bool]string{true: `TOOL: report_progress {\"note\": \"by MCP\"}`}[s.def.TakesMCP()]
		repo := s.Repo("app", map[string]string{"tasks.yaml": fmt.Sprintf(steppedPlan, s.def.Name, instructions, useMCP)})
		show := func() gjson.Result { return gjson.Parse(s.Run(repo, "bloom", "show", "greet", "--json")) }

		failure.Store(http.StatusUnauthorized)
		if code, turns := s.run(repo, func() {}); code != 1 || turns != "unauthorized" || len(s.model.Requests()) > 3 || show().Get("attempts").Int() != 0 {
			t.Fatalf("with a bad key: exit %d after %d requests, and the turns were %q", code, len(s.model.Requests()), turns)
		}

		failure.Store(http.StatusTooManyRequests)
		code, turns := s.run(repo, func() { failure.Store(0) })
		// A CLI may not have saved a conversation in which it got no reply.
		if code != 0 || strings.ReplaceAll(turns, "session_lost ", "") != "rate_limited finished finished" {
			t.Fatalf("with a rate limit: exit %d, and the turns were %q", code, turns)
		}

		if got := s.Run(repo, "git", "diff", "main", "bloom/plan/default", "--numstat"); got != "2\t0\ta.txt" {
			t.Errorf("what landed is %q", got)
		}
		task, last := show(), s.lastRequest()
		if task.Get("attempts").Int() != 1 || strings.Contains(task.Get("ai_notes").Raw, "by MCP") != s.def.TakesMCP() {
			t.Errorf("attempts: %s, notes: %s, tools: %v", task.Get("attempts"), task.Get("ai_notes"), last.Tools)
		}
		if !last.Contains("user", instructions) {
			t.Error("the last step's model had not been told the whole 300 KB of the task")
		}
		if resumed := last.Contains("user", "# Step 1 of 2"); resumed != s.def.CanResume() {
			t.Errorf("the steps were one conversation: %v", resumed)
		}
		s.wantEachReplyCountedOnce(task.Get("usage"))
	})
}

// run runs the plan, and returns the exit code and how each turn ended.
func (s *scene) run(repo string, afterLimit func()) (code int, turns string) {
	s.t.Helper()
	cmd := s.Command(repo, "bloom", "run", "--json")
	cmd.Stderr = s.t.Output()
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		s.t.Fatal(err)
	}
	var outcomes []string
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		s.t.Logf("%.400s", lines.Text())
		if event := gjson.Parse(lines.Text()); event.Get("type").String() == "agent:process_ended" {
			if outcomes = append(outcomes, event.Get("message").String()); event.Get("message").String() == "rate_limited" {
				afterLimit()
			}
		}
	}
	_ = cmd.Wait() // The exit code tells.
	return cmd.ProcessState.ExitCode(), strings.Join(outcomes, " ")
}

func (s *scene) wantEachReplyCountedOnce(usage gjson.Result) {
	s.t.Helper()
	replies := 0
	for _, request := range s.model.Requests() {
		if request.Status == http.StatusOK {
			replies++
		}
	}
	// These two know the model's price: 3 dollars for a million tokens in, and 15 out.
	dollars := map[string]float64{"claude": 0.0006, "opencode": 0.0006}[s.def.Name] * float64(replies)
	if usage.Get("tokens").Int() != int64(replies*mockmodel.TokensPerReply) || math.Abs(usage.Get("usd").Float()-dollars) > 1e-9 {
		s.t.Errorf("%d replies were recorded as %s", replies, usage)
	}
}
