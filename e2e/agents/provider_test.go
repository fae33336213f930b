//go:build e2e

// Package agents_test drives the real agent CLIs against a scripted model.
package agents_test

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/bloom/action/e2e/kit"
	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/testkit/mockmodel"
)

func TestMain(m *testing.M) {
	_ = os.Setenv("GOTMPDIR", os.TempDir()) // Codex's own sandbox has a new /dev, which hides folders in /dev/shm.
	testing.Init()
	_ = flag.Set("test.parallel", "4") // The CLIs spend much of their time waiting to retry.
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
	turn.Dir, turn.Env, turn.Log = s.dir, s.Env, &log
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

func (s *scene) wantCommit() {
	s.t.Helper()
	if got := s.Run(s.dir, "git", "show", "--format=%s", "--name-only"); got != "Greet\n\na.txt" {
		s.t.Errorf("the last commit is %q", got)
	}
}

func TestClaudesLimitCoversOnlyTheResumedTurn(t *testing.T) {
	forEach(t, []string{"claude"}, "", func(t *testing.T, s *scene) {
		first := s.turn(t.Context(), agent.Turn{Prompt: strings.Repeat("RUN: true\n", 3)}, agent.Finished)
		s.turn(t.Context(), agent.Turn{
			Prompt: "RUN: true\n", Session: first.Session, SessionUsage: first.Usage, MaxUSD: first.Usage.USD * 0.75,
		}, agent.Finished)
	})
}

func TestALostConversationIsNoticed(t *testing.T) {
	forEach(t, kit.Agents, "", func(t *testing.T, s *scene) {
		s.turn(t.Context(), agent.Turn{Prompt: "Go on.", Session: "11111111-2222-4333-8444-555555555555"}, agent.SessionLost)
	})
}

func TestAStopIsPaidForAndLeavesNoProcess(t *testing.T) {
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
		result := s.turn(ctx, agent.Turn{Prompt: "RUN: trap '' TERM; sleep 300 & touch ../started; sleep 300\n"}, agent.Stopped)
		if s.def.Name == "claude" && result.Usage.USD == 0 {
			t.Error("the turn that was stopped has cost nothing")
		}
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

func TestAnOutageIsNotTheAgentsFailure(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]int{"overloaded": 529, "dropped": mockmodel.Drop} {
		t.Run(name, func(t *testing.T) {
			forEach(t, kit.Agents, "", func(t *testing.T, s *scene) {
				s.model.Fault = func(int) int { return fault }
				if result := s.turn(t.Context(), agent.Turn{Prompt: "SAY: hello"}, agent.RateLimited); !result.Outage {
					t.Error("it counts as a limit")
				}
			})
		})
	}
}

func TestASingle401CostsNoAttempt(t *testing.T) {
	forEach(t, kit.Agents, "", func(t *testing.T, s *scene) {
		s.model.Fault = func(earlier int) int { return map[int]int{0: 401}[earlier] }
		// The others do not try again, and neither outcome costs an attempt.
		want := map[bool]agent.Outcome{true: agent.Finished, false: agent.Unauthorized}[slices.Contains([]string{"claude", "codex", "copilot"}, s.def.Name)]
		s.turn(t.Context(), agent.Turn{Prompt: "SAY: hello"}, want)
	})
}

func TestClaudeDoesNotWaitForABackgroundJob(t *testing.T) {
	forEach(t, []string{"claude"}, "", func(t *testing.T, s *scene) {
		s.turn(t.Context(), agent.Turn{Prompt: `TOOL: Bash {"command": "sleep 900", "run_in_background": true}`}, agent.Finished)
	})
}
