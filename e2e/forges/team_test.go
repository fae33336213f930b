//go:build e2e

package forges_test

import (
	"flag"
	"fmt"
	"testing"

	"github.com/bloom/action/internal/testkit/teamtest"
	"github.com/bloom/action/prs"
)

func TestARandomTeamOnGitea(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g, remote, token := withRepository(t)
			teamtest.Run(t, teamtest.Setting{Site: g.site(remote, token), Kind: prs.Gitea, Env: append(g.Env, "GITEA_TOKEN="+token)}, seed, 6)
		})
	}
}

var stackSeeds = flag.Uint64("stack-seeds", 2, "how many random mornings TestARandomMorningOnGitea plays")

func TestARandomMorningOnGitea(t *testing.T) {
	for seed := range *stackSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g, remote, token := withRepository(t)
			teamtest.RunStack(t, teamtest.Setting{Site: g.site(remote, token), Kind: prs.Gitea, Env: append(g.Env, "GITEA_TOKEN="+token)}, seed, 4)
		})
	}
}
