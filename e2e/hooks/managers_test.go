//go:build e2e

package hooks_test

import (
	"strings"
	"testing"

	"github.com/bloom/action/e2e/kit"
)

var managerConfigs = map[string]string{
	"lefthook.yml":      "pre-commit: {jobs: [{run: echo manager >>.git/ran}]}\n",
	".husky/pre-commit": "echo manager >>.git/ran\n",
	".pre-commit-config.yaml": `repos: [{repo: local, hooks: [
  {id: mark, name: mark, language: system, always_run: true, entry: "sh -c 'echo manager >>.git/ran'"}]}]`,
}

const (
	writeOwnHook = `printf '#!/bin/sh\necho own >>.git/ran\n' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit`
	commit       = `: >.git/ran; echo more >>file; git add file; git commit -qm More >&2; cat .git/ran`
	commitBroken = `echo 'tasks: [{id: a, depends_on: [b]}]' >tasks.yaml; git add tasks.yaml; ! git commit -m Broken 2>&1; git rm -qf tasks.yaml`
	listHooks    = `git config core.hooksPath || :; ls -d .git/*hooks*; grep -r '' .git/hooks | sort`
)

// Each step is also taken in a twin repository that Bloom never touches. The same hooks must run in both.
func TestHookManagersWorkAsWithoutBloom(t *testing.T) {
	for program, install := range map[string]string{
		"bin/lefthook":            "lefthook install",
		"bin/pre-commit":          "pre-commit install",
		"node_modules/.bin/husky": "husky",
	} {
		for _, order := range []string{
			"manager install manager uninstall",
			"own manager install manager install uninstall",
			"own install manager install manager uninstall",
		} {
			t.Run(install+"/"+order, func(t *testing.T) {
				t.Parallel()
				u := kit.NewUser(t)
				u.Install(kit.Tool(t, "hooks/"+program))
				u.Env = append(u.Env, "BLOOM_HOOK=1") // No advance may outlive the test.
				repo, twin := u.Repo("repo", managerConfigs), u.Repo("twin", managerConfigs)
				inBoth := func(step, script string) string {
					t.Helper()
					got, want := u.Run(repo, "sh", "-ec", script), u.Run(twin, "sh", "-ec", script)
					if got != want {
						t.Fatalf("after %s:\n%s\nwithout Bloom:\n%s", step, got, want)
					}
					return got
				}
				ran := ""
				for step := range strings.FieldsSeq(order) {
					switch step {
					case "own":
						inBoth(step, writeOwnHook)
					case "manager":
						inBoth(step, install+" >&2")
					default:
						u.Run(repo, "bloom", "hooks", step)
					}
					ran = inBoth(step, commit)
					if step == "install" {
						if said := u.Run(repo, "sh", "-ec", commitBroken); strings.Count(said, "tasks.yaml:1") != 1 {
							t.Fatalf("a broken plan was met with:\n%s", said)
						}
					}
				}
				if strings.Count(ran, "manager") != 1 {
					t.Errorf("the last commit ran %q", ran)
				}
				inBoth("all steps", listHooks)
			})
		}
	}
}

func TestUninstallNamesWhatTwoManagersLeave(t *testing.T) {
	u := kit.NewUser(t)
	u.Install(kit.Tool(t, "hooks/bin/lefthook"))
	u.Install(kit.Tool(t, "hooks/bin/pre-commit"))
	repo := u.Repo("repo", managerConfigs)
	u.Run(repo, "sh", "-ec", writeOwnHook+"; pre-commit install; bloom hooks install; lefthook install")
	said := u.Run(repo, "sh", "-ec", "bloom hooks uninstall 2>&1")
	if kept := u.Run(repo, "grep", "-rl", "echo own", ".git"); !strings.Contains(said, kept+";") {
		t.Errorf("the user's hook is in %s, but uninstall said:\n%s", kept, said)
	}
}
