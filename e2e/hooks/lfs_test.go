//go:build e2e

package hooks_test

import (
	"os/exec"
	"testing"

	"github.com/bloom/action/e2e/kit"
)

func TestPushesUploadLargeFiles(t *testing.T) {
	lfs, err := exec.LookPath("git-lfs")
	if err != nil {
		t.Fatal(err)
	}
	for place, configure := range map[string]string{
		"in place":    ":",
		"hooksPath":   "git config core.hooksPath .githooks",
		"lfs.storage": "git config core.hooksPath .githooks; git config lfs.storage large",
	} {
		for order, install := range map[string]string{
			"LFS first":       "git lfs install; bloom hooks install",
			"Bloom first":     "bloom hooks install; ! git lfs install",
			"LFS by itself":   "bloom hooks install",
			"installed again": "bloom hooks install; git lfs track '*.iso'; bloom hooks install",
		} {
			t.Run(place+"/"+order, func(t *testing.T) {
				t.Parallel()
				u := kit.NewUser(t)
				u.Install(lfs)
				u.Env = append(u.Env, "BLOOM_HOOK=1") // No advance may outlive the test.
				u.Run(u.Home, "sh", "-ec", "git lfs install --skip-repo; git init -q --bare origin.git")
				u.Run(u.Repo("repo", nil), "sh", "-ec", configure+"; "+install+`
					git remote add origin "file://$HOME/origin.git"
					git lfs track '*.bin'; echo large >a.bin; git add -A; git commit -qm Large; git push -q origin main`)
				u.Run(u.Home, "git", "clone", "-q", "file://"+u.Path("origin.git"), "clone")
				if got := u.Run(u.Home, "cat", "clone/a.bin"); got != "large" {
					t.Errorf("a.bin holds %q", got)
				}
			})
		}
	}
}
