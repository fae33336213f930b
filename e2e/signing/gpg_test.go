//go:build e2e

// Package signing runs Bloom with a real gpg.
package signing

import (
	"strings"
	"testing"

	"github.com/bloom/action/e2e/kit"
)

// unlock restarts gpg-agent so that it keeps a passphrase for $1 seconds, and gives it the passphrase.
const unlock = `printf 'default-cache-ttl %s\nmax-cache-ttl %s\n' $1 $1 >~/.gnupg/gpg-agent.conf
gpgconf --reload gpg-agent
gpg --batch --pinentry-mode loopback --passphrase made-up --sign </dev/null >/dev/null
`

const tasks = `defaults: {agent: shell, land: squash, max_attempts: 1}
tasks:
  - {id: before, instructions: touch before}
  - {id: expired, depends_on: [before], instructions: sh -e ~/unlock 1; sleep 3; touch expired}
  - {id: unlocked, depends_on: [expired], instructions: sh -e ~/unlock 3600; touch unlocked}
`

func TestAPassphraseThatExpiresDuringARun(t *testing.T) {
	u := kit.NewUser(t)
	for _, program := range []string{"gpg", "gpgconf"} {
		u.Install("/usr/bin/" + program)
	}
	u.Write("unlock", unlock)
	dir := u.Repo("app", map[string]string{"tasks.yaml": tasks})
	defer u.Run(dir, "gpgconf", "--kill", "gpg-agent")
	u.Run(dir, "sh", "-ec", `gpg --batch --pinentry-mode loopback --passphrase made-up --quick-generate-key signer@example.com ed25519
		sh -e ~/unlock 3600; git config user.signingKey signer@example.com; git config commit.gpgSign true`)

	said := u.Run(dir, "sh", "-c", "bloom run 2>&1")
	if strings.Count(said, "lands unsigned until you unlock the key") != 1 {
		t.Errorf("want one warning in:\n%s", said)
	}
	// G is a good signature, and N is none.
	if got := u.Run(dir, "git", "log", "--reverse", "--format=%G? %s", "main..bloom/plan/default"); got != "G before\nN expired\nG unlocked" {
		t.Errorf("the plan's branch has:\n%s", got)
	}
}
