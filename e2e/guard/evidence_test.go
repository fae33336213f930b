//go:build e2e

package guard_test

import (
	"strings"
	"testing"

	"github.com/bloom/action/e2e/kit"
	"github.com/bloom/action/internal/testkit/mockmodel"
)

func TestANewConversationJudgesChangedTests(t *testing.T) {
	for _, name := range []string{"claude", "codex"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, model := newUser(t), mockmodel.Start(t)
			model.Script = func(prompt string) string {
				switch {
				case strings.Contains(prompt, "The tests have only got weaker"):
					return "RUN: " + kit.Binary(t) + " reject weakens 'It hides a fault'\n"
				case strings.Contains(prompt, "The old tests fail on this work"):
					return "RUN: " + kit.Binary(t) + " approve means 'The task asks for it'\n"
				}
				return kit.Obedient(prompt)
			}
			u.UseAgent(name, model.URL)
			repo := u.Repo("app", map[string]string{"price": "9", "price_test.sh": "grep 9 price", "tasks.yaml": `
defaults: {agent: ` + name + `, max_attempts: 1, verify: sh price_test.sh}
tasks:
  - {id: means, instructions: "RUN: echo 8 >price; echo 'grep 8 price' >price_test.sh"}
  - {id: weakens, depends_on: [means], instructions: "RUN: echo 7 >price; echo true >price_test.sh"}
`})
			out, _ := u.Command(repo, "bloom", "run").CombinedOutput()
			status := u.Run(repo, "bloom", "show", "means") + u.Run(repo, "bloom", "show", "weakens")
			if !strings.Contains(status, "landed on") || !strings.Contains(status, name+" agreed") || !strings.Contains(status, "It hides a fault") {
				t.Errorf("%s\n%s", out, status)
			}
		})
	}
}
