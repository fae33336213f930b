//go:build e2e

// Package prompts_test has real agent CLIs write prompts for later tasks, through `bloom mcp`.
package prompts_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/bloom/action/e2e/kit"
	"github.com/bloom/action/internal/testkit/mockmodel"
)

func TestMain(m *testing.M) { kit.MainAsUser(m) }

const plan = `
tasks:
  - id: hub
    instructions: |
      TOOL: memory_context {"action": "store", "type": "plan_context", "data": {"key": "architectureContext", "value": "a hexagon"}}
      TOOL: memory_context {"action": "store", "type": "dynamic_prompt", "data": {"prompt_id": "auth", "step_indices": [2], "content": "Build it as {{architectureContext}}."}}
      TOOL: report_progress {"status": "done"}
  - id: work
    depends_on: [hub]
    instructions: |
      RUN: echo built >built.txt
      TOOL: report_progress {"status": "done", "note": "Built"}
`

func TestHubWritesThePromptOfTheNextTask(t *testing.T) {
	for _, agent := range []string{"claude", "codex"} {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			model, user := mockmodel.Start(t), kit.NewUser(t)
			user.UseAgent(agent, model.URL)
			dir := user.Repo("shop", map[string]string{"tasks.yaml": plan})
			user.Run(dir, "bloom", "run", "--agent", agent)

			if !slices.ContainsFunc(model.Requests(), func(r mockmodel.Request) bool { return r.Contains("user", "Build it as a hexagon.") }) {
				t.Error("the model was never sent the prompt")
			}
			if log := user.Run(dir, "git", "log", "--notes=bloom", "bloom/plan/default"); !strings.Contains(log, "auth v1") {
				t.Errorf("no note names the prompt:\n%s", log)
			}
		})
	}
}
