//go:build e2e

package storage

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/bloom/action/e2e/kit"
)

const largeFiles = `
defaults: {agent: shell, merge_into: main, max_attempts: 1}
tasks:
  - {id: make, instructions: "grep -x seed seed.bin; echo made > made.bin", verify: [grep -x made made.bin]}
  - {id: begin, depends_on: [make], instructions: "grep -x made made.bin; test ! -e half.bin || exit 0; echo half > half.bin; false"}
  - {id: check, depends_on: [begin], instructions: "cat made.bin half.bin > both.bin"}
`

func install(t *testing.T, u *kit.User, programs ...string) {
	t.Helper()
	for _, name := range programs {
		path, err := exec.LookPath(name)
		if err != nil {
			t.Fatal(err)
		}
		u.Install(path)
	}
}

func TestLargeFilesReachWorktreesAndSurviveTheMerge(t *testing.T) {
	for name, config := range map[string]string{"alone": "", "shared": "remote: origin\n"} {
		t.Run(name, func(t *testing.T) {
			u := kit.NewUser(t)
			install(t, u, "git-lfs")
			u.Run(u.Home, "git", "lfs", "install", "--skip-repo")
			first := u.Repo("first", map[string]string{
				".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n", "seed.bin": "seed\n", "tasks.yaml": largeFiles, "bloom.config.yaml": config,
			})
			origin := "file://" + u.Path("origin.git")
			u.Run(u.Home, "git", "init", "-q", "--bare", "origin.git")
			u.Run(first, "git", "remote", "add", "origin", origin)
			u.Run(first, "git", "push", "-q", "origin", "main")
			cloneIfShared := func(name string) string {
				if config == "" {
					return first
				}
				u.Run(u.Home, "git", "clone", "-q", origin, name)
				return u.Path(name)
			}
			second := cloneIfShared("second")

			// The second clone goes on from a large file that only the first one's unfinished work has.
			if out, _ := u.Command(first, "bloom", "run").CombinedOutput(); !strings.Contains(string(out), "1 of 3 tasks done, 1 failed") {
				t.Fatalf("the first run:\n%s", out)
			}
			u.Run(second, "bloom", "reset", "begin")
			u.Run(second, "bloom", "run")

			result := cloneIfShared("third")
			if got := u.Run(result, "cat", "both.bin"); got != "made\nhalf" {
				t.Errorf("both.bin holds %q", got)
			}
			if got := u.Run(result, "git", "show", "main:both.bin"); !strings.Contains(got, "oid sha256:") {
				t.Errorf("git holds %q, not a pointer", got)
			}
		})
	}
}
