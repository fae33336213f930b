//go:build e2e

package storage

import (
	"testing"

	"github.com/bloom/action/e2e/kit"
)

const fillingInVerify = `
tasks:
  - id: fill
    agent: shell
    max_attempts: 1
    instructions: echo turn >> ~/turns; touch work
    verify:
      - '[ -e ~/filled ] || { touch ~/filled; cat /dev/zero > ~/disk/fill; }'
`

func TestAFullDiskInVerifyCostsNoAttempt(t *testing.T) {
	u := kit.NewUser(t)
	install(t, u, "unshare", "mount")
	u.Repo("seed", map[string]string{"tasks.yaml": fillingInVerify})
	u.Run(u.Home, "unshare", "--map-root-user", "--mount", "sh", "-ec", `
mkdir disk; mount -t tmpfs -o size=8m tmpfs disk; export BLOOM_HOME=$HOME/disk/bloom; cd seed
if bloom run; then exit 1; fi
rm ~/disk/fill; bloom run`)
	if turns := u.Run(u.Home, "cat", "turns"); turns != "turn" {
		t.Errorf("the agent's turns: %q", turns)
	}
}
