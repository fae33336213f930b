//go:build e2e

// Package agents_test drives the real agent CLIs against a scripted model.
package agents_test

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/bloom/action/e2e/kit"
	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/testkit/mockmodel"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "mcp" {
		serveMCP()
		return
	}
	kit.MainAsUser(m)
}

// scene is one CLI in a linked worktree, with a model of its own.
type scene struct {
	*kit.User
	t     *testing.T
	def   *agent.Definition
	model *mockmodel.Server
	dir   string
}

func forEach(t *testing.T, names []string, settings string, test func(*testing.T, *scene)) {
	t.Parallel()
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var overlay agent.Overlay
			if err := yaml.Unmarshal([]byte(name+": {"+settings+"}"), &overlay.Agents); err != nil {
				t.Fatal(err)
			}
			registry, err := agent.Load(overlay)
			if err != nil {
				t.Fatal(err)
			}
			s := &scene{User: kit.NewUser(t), t: t, model: mockmodel.Start(t)}
			if s.def, err = registry.Get(name); err != nil {
				t.Fatal(err)
			}
			s.UseAgent(name, s.model.URL)
			s.dir = s.Path("work")
			s.Run(s.Repo("repo", nil), "git", "worktree", "add", "-q", s.dir)
			test(t, s)
		})
	}
}

func (s *scene) turn(ctx context.Context, turn agent.Turn, want agent.Outcome) agent.Result {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	var log strings.Builder
	turn.Dir, turn.Env, turn.Log = s.dir, append(s.Env, "BLOOM_TASK=task-7"), &log
	turn.GitDirs = []string{s.Path("repo/.git"), s.Path("repo/.git/worktrees/work")}
	result := s.def.Run(ctx, turn)
	s.t.Logf("%+v\n%s", result, &log)
	if result.Outcome != want {
		s.t.Fatalf("the outcome is %s, want %s", result.Outcome, want)
	}
	return result
}

func (s *scene) lastRequest() mockmodel.Request {
	requests := s.model.Requests()
	return requests[len(requests)-1]
}

const commit = "RUN: echo hello > a.txt\nRUN: git add a.txt\nRUN: git commit -qm Greet\n"

func (s *scene) wantCommit() {
	s.t.Helper()
	if got := s.Run(s.dir, "git", "show", "--format=%s", "--name-only"); got != "Greet\n\na.txt" {
		s.t.Errorf("the last commit is %q", got)
	}
}

func TestCommitThenResume(t *testing.T) {
	forEach(t, kit.Agents, "", func(t *testing.T, s *scene) {
		filler := strings.Repeat("Some more context for the task.\n", 10000) + "The end of the context."
		var announced string
		first := s.turn(t.Context(), agent.Turn{
			Prompt: commit + filler, MCP: []string{os.Args[0], "mcp"}, OnSession: func(id string) { announced = id },
		}, agent.Finished)
		s.wantCommit()
		if status := s.Run(s.dir, "git", "status", "--porcelain", "--ignored"); status != "" {
			t.Errorf("left in the worktree: %s", status)
		}
		if !s.model.Requests()[0].Contains("user", filler) {
			t.Error("the 300 KB prompt did not arrive whole")
		}
		if first.Usage.Tokens != 4*mockmodel.TokensPerReply || !strings.Contains(first.Text, mockmodel.Done) || announced != first.Session {
			t.Errorf("first turn: %+v, announced as %q", first, announced)
		}

		// The budget covers this turn, but not the whole conversation.
		second := s.turn(t.Context(), agent.Turn{
			Prompt: map[bool]string{true: "TOOL: whoami\n", false: "RUN: true\n"}[s.def.TakesMCP()], MCP: []string{os.Args[0], "mcp"},
			Session: first.Session, SessionUsage: first.Usage, MaxUSD: first.Usage.USD * 0.75,
		}, agent.Finished)
		if second.Usage.Tokens != first.Usage.Tokens/2 || math.Abs(second.Usage.USD-first.Usage.USD/2) > 1e-9 {
			t.Errorf("two requests used %+v, after four used %+v", second.Usage, first.Usage)
		}
		if got := s.lastRequest().Contains("user", "The end of the context."); got != s.def.CanResume() {
			t.Errorf("the model saw the first turn again: %v", got)
		}
		if got := s.lastRequest().Contains("tool", "serving task-7"); got != s.def.TakesMCP() {
			t.Errorf("the MCP server answered: %v; the tools were %v", got, s.lastRequest().Tools)
		}
	})
}

func TestFailuresAreToldApart(t *testing.T) {
	forEach(t, kit.Agents, "", func(t *testing.T, s *scene) {
		s.turn(t.Context(), agent.Turn{Prompt: "FAIL: 401\n"}, agent.Unauthorized)
		if n := len(s.model.Requests()); n > 2 {
			t.Errorf("a bad key was tried %d times", n)
		}
		s.turn(t.Context(), agent.Turn{Prompt: "FAIL: 429\n"}, agent.RateLimited)
		s.turn(t.Context(), agent.Turn{Prompt: "Go on.", Session: "11111111-2222-4333-8444-555555555555"}, agent.SessionLost)
	})
}

func TestAStopLeavesNoProcess(t *testing.T) {
	forEach(t, kit.Agents, "", func(t *testing.T, s *scene) {
		ctx, stop := context.WithCancel(t.Context())
		during := make(chan int, 1)
		go func() {
			defer stop()
			for ctx.Err() == nil && !exists(s.Path("started")) {
				time.Sleep(20 * time.Millisecond)
			}
			during <- len(s.processes())
		}()
		s.turn(ctx, agent.Turn{Prompt: "RUN: trap '' TERM; sleep 300 & touch ../started; sleep 300\n"}, agent.Stopped)
		if n, left := <-during, s.processes(); n < 2 || len(left) > 0 || !exists(s.Path("started")) {
			t.Errorf("%d processes ran, and these are left: %v", n, left)
		}
	})
}

func TestStrictModeCanStillCommit(t *testing.T) {
	forEach(t, []string{"claude", "codex", "copilot", "opencode", "gemini"}, "mode: strict", func(t *testing.T, s *scene) {
		s.Write("work/a.txt", "hello\n")
		forbidden := s.Path("outside")
		// OpenCode ends its turn at a denial.
		want := map[bool]agent.Outcome{true: agent.Failed, false: agent.Finished}[s.def.Name == "opencode"]
		s.turn(t.Context(), agent.Turn{Prompt: "RUN: git add a.txt\nRUN: git commit -qm Greet\nRUN: touch " + forbidden + "\n"}, want)
		s.wantCommit()
		if exists(forbidden) {
			t.Error("the agent wrote outside its worktree")
		}
	})
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// processes finds the scene's processes by their directory, which is not how Bloom finds them.
func (s *scene) processes() (found []string) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if dir, _ := os.Readlink(link); strings.HasPrefix(dir, s.Home) {
			found = append(found, link)
		}
	}
	return found
}
