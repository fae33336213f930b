package main

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/bloom/action/internal/testkit/fakegithub"
	"github.com/bloom/action/internal/testkit/forgetest"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/testkit/teamtest"
	"github.com/bloom/action/prs"
)

var teamSeeds = flag.Uint64("team-seeds", 1, "how many random teams TestARandomTeam plays")

func TestARandomTeam(t *testing.T) {
	long(t)
	bin, _, _ := strings.Cut(os.Getenv("PATH"), string(os.PathListSeparator))
	for seed := range *teamSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			hub := fakegithub.Start(t)
			env := append(scratch.Env(t, bin, scratch.Tools(t)), "GH_ENTERPRISE_TOKEN="+fakegithub.Token)
			teamtest.Run(t, teamtest.Setting{Site: forgetest.OnFake(t, hub), Kind: prs.GitHub, Env: env}, seed, 6)
		})
	}
}

var stackSeeds = flag.Uint64("stack-seeds", 2, "how many random mornings TestARandomMorningWithAStack plays")

func TestARandomMorningWithAStack(t *testing.T) {
	long(t)
	bin, _, _ := strings.Cut(os.Getenv("PATH"), string(os.PathListSeparator))
	for seed := range *stackSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			env := append(scratch.Env(t, bin, scratch.Tools(t)), "GH_ENTERPRISE_TOKEN="+fakegithub.Token)
			teamtest.RunStack(t, teamtest.Setting{Site: forgetest.OnFake(t, fakegithub.Start(t)), Kind: prs.GitHub, Env: env}, seed, 4)
		})
	}
}
