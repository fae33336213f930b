//go:build e2e

package storage

import (
	"strings"
	"testing"

	"github.com/bloom/action/e2e/kit"
)

const encrypted = `
tasks:
  - id: edit
    agent: shell
    merge_into: main
    max_attempts: 1
    instructions: grep -x first secret.txt; echo second >> secret.txt
    verify: [grep -x second secret.txt]
`

func TestGitCryptIsUnlockedForTheAgentAndForVerify(t *testing.T) {
	u := kit.NewUser(t)
	install(t, u, "git-crypt")
	dir := u.Repo("app", map[string]string{"tasks.yaml": encrypted})
	u.Run(dir, "sh", "-ec", `git-crypt init; echo 'secret.txt filter=git-crypt' > .gitattributes; echo first > secret.txt; git add -A; git commit -qm Encrypt`)
	u.Run(dir, "bloom", "run")
	if got := u.Run(dir, "cat", "secret.txt"); got != "first\nsecond" {
		t.Errorf("the checkout has %q", got)
	}
	if stored := u.Run(dir, "git", "cat-file", "blob", "main:secret.txt"); !strings.Contains(stored, "GITCRYPT") || strings.Contains(stored, "second") {
		t.Errorf("git holds %q", stored)
	}
}
