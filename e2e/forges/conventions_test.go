//go:build e2e

package forges_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bloom/action/e2e/kit"
)

// The agent's first summary is refused by commitlint, so it writes another.
const conventionalAgent = `
agents:
  scripted:
    command:
      - sh
      - -ec
      - |
        cat > /dev/null; touch $BLOOM_TASK.1; git add -A; git commit -qm 'chore: begin'; touch $BLOOM_TASK.2
        if bloom done $BLOOM_TASK --summary 'Did some things'; then exit 1; fi
        bloom done $BLOOM_TASK --summary "feat: add $BLOOM_TASK"
`

const linearHistory = `#!/bin/sh
[ "$1" != refs/heads/main ] || [ -z "$(git rev-list --merges "$2..$3")" ] || { echo 'main takes no merge commits'; exit 1; }
`

func TestAPlanLandsWhereHistoryMustBeSignedLinearAndConventional(t *testing.T) {
	g, remote, _ := withRepository(t)
	keygen, err := exec.LookPath("ssh-keygen")
	if err != nil {
		t.Fatal(err)
	}
	g.Install(keygen)
	g.Install("/bin/ln")
	g.Run(g.Home, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "key")
	// Gitea verifies the commits that its own key has signed without a step in its web pages.
	g.restartWith(fmt.Sprintf("[repository.signing]\nSIGNING_KEY = %s\nSIGNING_FORMAT = ssh\nSIGNING_NAME = Test\nSIGNING_EMAIL = test@example.com\n", g.Path("key.pub")))
	modules := kit.Tool(t, "hooks/node_modules")
	dir := g.Repo("app", map[string]string{
		"bloom.config.yaml":  "remote: origin\n" + conventionalAgent,
		"tasks.yaml":         "defaults: {agent: scripted, land: squash, merge_into: main, setup: ['ln -sfn " + modules + " node_modules']}\ntasks: [{id: api}, {id: page}, {id: docs, depends_on: [api]}]",
		".gitignore":         "node_modules\n",
		".husky/commit-msg":  `commitlint --edit "$1"`,
		".commitlintrc.json": `{"extends": ["@commitlint/config-conventional"]}`,
	})
	if err := os.Symlink(modules, filepath.Join(dir, "node_modules")); err != nil {
		t.Fatal(err)
	}
	g.Install(kit.Tool(t, "hooks/node_modules/.bin/commitlint"))
	g.Run(dir, "sh", "-ec", `node_modules/.bin/husky; git remote add origin "$0"; git push -q -u origin main
git config gpg.format ssh; git config user.signingKey ~/key; git config commit.gpgSign true`, remote)
	g.api("acme", "POST "+repo+"/branch_protections", `{"rule_name":"main","enable_push":true,"require_signed_commits":true}`)
	if err := os.WriteFile(g.Path("data/gitea-repositories/acme/app.git/hooks/update.d/linear"), []byte(linearHistory), 0o755); err != nil {
		t.Fatal(err)
	}
	unsigned := `git push origin $(git commit-tree --no-gpg-sign -p main -m 'chore: try' 'main^{tree}'):main`
	if out, err := g.Command(dir, "sh", "-c", unsigned).CombinedOutput(); err == nil {
		t.Fatalf("Gitea takes an unsigned commit:\n%s", out)
	}

	g.Run(dir, "bloom", "run")
	var subjects []string
	for commit := range strings.FieldsSeq(g.Run(dir, "sh", "-ec", "git fetch -q; git rev-list main..origin/main")) {
		found := g.api("acme", "GET "+repo+"/git/commits/"+commit, "").Get("commit")
		subject, _, _ := strings.Cut(found.Get("message").String(), "\n")
		if subjects = append(subjects, subject); !found.Get("verification.verified").Bool() {
			t.Errorf("%q is not verified: %s", subject, found.Get("verification.reason"))
		}
	}
	if slices.Sort(subjects); !slices.Equal(subjects, []string{"feat: add api", "feat: add docs", "feat: add page"}) {
		t.Errorf("main has gained %q", subjects)
	}
}
