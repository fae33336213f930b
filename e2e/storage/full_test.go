//go:build e2e

package storage

import (
	"strings"
	"testing"

	"github.com/bloom/action/e2e/kit"
)

// fillAndRun works a plan on a small disk, which its task fills, and again once there is room.
const fillAndRun = `
mkdir disk; mount -t tmpfs -o size=8m tmpfs disk
case $1 in
repository) git clone -q seed disk/clone; cd disk/clone ;;
worktrees) export BLOOM_HOME=$HOME/disk/bloom; cd seed ;;
esac
if bloom run; then exit 1; fi
rm ~/disk/fill
bloom run
git show main:early main:late
`

const filling = `
tasks:
  - id: fill
    agent: shell
    merge_into: main
    max_attempts: 1
    instructions: |
      [ -e ~/filled ] || { touch ~/filled; echo before > early; cat /dev/zero > ~/disk/fill 2>/dev/null || true; }
      echo after > late
`

func TestAFullDiskCostsNoWorkAndNoAttempt(t *testing.T) {
	for _, holding := range []string{"repository", "worktrees"} {
		t.Run(holding, func(t *testing.T) {
			u := kit.NewUser(t)
			install(t, u, "unshare", "mount")
			u.Repo("seed", map[string]string{"tasks.yaml": filling})
			out, err := u.Command(u.Home, "unshare", "--map-root-user", "--mount", "sh", "-ec", fillAndRun, "sh", holding).CombinedOutput()
			named := strings.Contains(string(out), "is full; make room") || strings.Contains(string(out), "no space left on device")
			if err != nil || !named || !strings.HasSuffix(string(out), "before\nafter\n") {
				t.Fatalf("%v\n%s", err, out)
			}
		})
	}
}
