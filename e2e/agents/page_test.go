//go:build e2e

package agents_test

import (
	"net/http"
	"testing"

	"github.com/bloom/action/e2e/kit"
	"github.com/bloom/action/internal/testkit/mockmodel"
)

func TestPageShowsClaudesCostAndLogAndCodexsRefusedKey(t *testing.T) {
	t.Parallel()
	u, claude, codex := kit.NewUser(t), mockmodel.Start(t), mockmodel.Start(t)
	claude.Script = func(string) string { return "RUN: echo hello | tee greeting; bloom done greet" }
	codex.Fault = func(int) int { return http.StatusUnauthorized }
	u.UseAgent("claude", claude.URL)
	u.UseAgent("codex", codex.URL)
	repo := u.Repo("app", map[string]string{
		"tasks.yaml": "tasks: [{id: greet, agent: claude, instructions: Say hello.}, {id: locked, agent: codex, instructions: Say goodbye.}]",
	})
	u.Run(repo, "sh", "-c", "bloom run; test $? != 0")
	u.Browse(repo, `
		const [cost] = shell('bloom status').match(/\$\d+\.\d+/);
		assert.ok(Number(cost.slice(1)) > 0);
		await sees('#totals', 'Spent' + cost);
		await sees('#summary section:first-child', /Needs you.*locked.*codex/s);
		await page.goto(url + '/#task=greet');
		await sees('#panel .facts', 'Cost' + cost);
		await page.locator('.waiting[data-task="locked"]').waitFor();
		await button('Log').click();
		await sees('#panel .line.tool', 'echo hello | tee greeting');
		await sees('#panel .line.muted', 'hello');`)
}
