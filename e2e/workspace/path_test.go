//go:build e2e

// Package workspace_test follows a user of the built binary from an idea to landed work.
package workspace_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/bloom/action/e2e/kit"
	"github.com/bloom/action/internal/testkit/mockmodel"
)

const generated = `git: {push_to_remote: true, auto_cleanup_merged: true}
defaults: {merge_into: main}
tasks:
  - {id: endpoint, repo: api, instructions: "RUN: echo orders > endpoint.txt", verify: test -s endpoint.txt}
  - {id: form, repo: web, depends_on: [endpoint], instructions: "RUN: git -C ~/api.git show main:endpoint.txt > form.txt"}`

// planner answers each planning prompt, and gets the name of a repository wrong until it is told.
func planner(prompt string) string {
	write := func(file, text string) string {
		return fmt.Sprintf("RUN: printf '%s\\n' > %s", strings.ReplaceAll(text, "\n", `\n`), file)
	}
	switch {
	case strings.Contains(prompt, "# Write the requirements"):
		return write("PRD.md", "Guests can order.") + "\n" + write("CLAUDE.md", "Spell it colour.")
	case strings.Contains(prompt, "# Refine"):
		return "RUN: echo No refunds. >> PRD.md"
	case strings.Contains(prompt, "# Write the plan"):
		return write("plan.md", "The endpoint comes before the form.")
	case strings.Contains(prompt, `unknown repo "webb"; did you mean "web"`):
		return "RUN: sed -i s/webb/web/ tasks.yaml"
	case strings.Contains(prompt, "# Write the tasks"):
		return write("tasks.yaml", strings.Replace(generated, "repo: web", "repo: webb", 1))
	}
	return kit.Obedient(prompt)
}

func TestFromAnIdeaToWorkOnTwoRemotes(t *testing.T) {
	t.Parallel()
	u, model := kit.NewUser(t), mockmodel.Start(t)
	model.Script = planner
	u.UseAgent("codex", model.URL)
	shop := u.Path("shop")
	u.Run(u.Home, "bloom", "init", shop)
	u.Run(shop, "bloom", "config", "set", "agent.defaultNonInteractive", "codex")
	for _, name := range []string{"api", "web"} {
		u.Run(u.Home, "git", "clone", "-q", "--bare", u.Repo("seeds/"+name, map[string]string{"README": name}), name+".git")
		u.Run(shop, "bloom", "repo", "clone", "../"+name+".git")
	}
	u.Run(shop, "bloom", "create", "checkout", "Let guests order")
	u.Run(shop, "bloom", "refine", "Leave out refunds")
	u.Run(shop, "bloom", "plan")
	if out := u.Run(shop, "bloom", "generate"); !strings.Contains(out, "valid: 2 tasks") {
		t.Fatal(out)
	}
	if requests := model.Requests(); !requests[len(requests)-1].Contains("user", "# Write the tasks") {
		t.Error("the mistake went to a new conversation")
	}
	u.Run(shop, "bloom", "doctor")
	planning := len(model.Requests())
	u.Run(shop, "bloom", "run")

	// The form could be written only after the endpoint had reached its remote.
	for remote, file := range map[string]string{"api.git": "endpoint.txt", "web.git": "form.txt"} {
		if got := u.Run(u.Path(remote), "git", "show", "main:"+file); got != "orders" {
			t.Errorf("%s has %q in %s", remote, got, file)
		}
	}
	for _, text := range []string{"Guests can order.\nNo refunds.", "The endpoint comes before the form.", "Spell it colour."} {
		if slices.ContainsFunc(model.Requests()[planning:], func(r mockmodel.Request) bool { return !r.Contains("user", text) }) {
			t.Errorf("a task's agent was not told %q", text)
		}
	}
}

func TestRootIsToldThatClaudeRefusesIt(t *testing.T) {
	t.Parallel()
	u, model := kit.NewUser(t), mockmodel.Start(t)
	u.UseAgent("claude", model.URL)
	run := u.Command(u.Repo("app", map[string]string{"tasks.yaml": "tasks: [{id: a, agent: claude}]"}), "bloom", "run")
	if os.Geteuid() != 0 { // Anyone can be root in a namespace of their own.
		run.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		run.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
	}
	out, _ := run.CombinedOutput()
	if run.ProcessState.ExitCode() != 1 || !strings.Contains(string(out), "as root: run bloom as an ordinary user") || len(model.Requests()) > 0 {
		t.Errorf("%v, after %d requests:\n%s", run.ProcessState, len(model.Requests()), out)
	}
}
