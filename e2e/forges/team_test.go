//go:build e2e

package forges_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/bloom/action/internal/testkit/forgetest"
	"github.com/bloom/action/internal/testkit/teamtest"
	"github.com/bloom/action/prs"
)

var (
	teamSeeds  = flag.Uint64("team-seeds", 1, "how many random teams TestARandomTeamOnGitea plays")
	stackSeeds = flag.Uint64("stack-seeds", 2, "how many random mornings TestARandomMorningOnGitea plays")
)

func TestARandomTeamOnGitea(t *testing.T) {
	for seed := range *teamSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g, remote, token := withRepository(t)
			teamtest.Run(t, teamtest.Setting{Site: g.site(remote, token), Kind: prs.Gitea, Env: append(g.Env, "GITEA_TOKEN="+token)}, seed, 6)
		})
	}
}

// requireApproval makes main take only pull requests that have been approved once.
func (g *gitea) requireApproval() {
	g.api("acme", "POST "+repo+"/branch_protections", `{"rule_name":"main","required_approvals":1}`)
}

func TestARandomMorningOnGitea(t *testing.T) {
	for seed := range *stackSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g, remote, token := withRepository(t)
			site := g.site(remote, token)
			merge, refused := site.Merge, false
			site.Merge = func(number int, method string) error {
				if !refused && g.api("acme", fmt.Sprint("GET ", repo, "/pulls/", number), "").Get("base.ref").String() == "main" {
					err := merge(number, method)
					if refused = err != nil && strings.Contains(err.Error(), "approvals"); err == nil {
						t.Errorf("main has taken #%d without an approval", number)
					}
				}
				site.Review(number, forgetest.OtherWriter, true, "", "")
				return merge(number, method)
			}
			teamtest.RunStack(t, teamtest.Setting{Site: site, Kind: prs.Gitea, Env: append(g.Env, "GITEA_TOKEN="+token), Protect: g.requireApproval}, seed, 4)
			if !refused {
				t.Error("main has never asked for an approval")
			}
		})
	}
}
