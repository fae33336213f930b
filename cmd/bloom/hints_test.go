package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bloom/action/internal/view"
)

var hintSeeds = flag.Uint64("hints", 2, "how many seeded repositories to follow Bloom's hints in")

// hintedPlan has the same task ids in every folder, so that a hint which reaches the wrong plan succeeds, and is caught by what it changes.
const hintedPlan = `defaults: {agent: shell, max_attempts: 1, instructions: 'date +%N >>"$BLOOM_PLAN-$BLOOM_TASK"'}
tasks: [{id: a}, {id: b, review: human}, {id: c, checkpoint: true, depends_on: [a]}]`

// Every command that status suggests succeeds where status was typed, and changes no plan but the one that it was suggested for.
func TestEveryHintActsOnWhatWasMeant(t *testing.T) {
	for seed := range *hintSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 2))
			s := newSite(t, hintedPlan, `echo x >>"$BLOOM_TASK.txt"`)
			s.sh("git rm -rq .github; git remote remove origin; sed -i.old /^remote:/d bloom.config.yaml; rm *.old")
			// The folder "job" has no plan, and "api/web" has one whose id is not "web".
			s.sh("mkdir -p web job api/web; cp tasks.yaml web; (echo plan_id: api; cat tasks.yaml) >api/web/tasks.yaml; touch job/x; git add .; git commit -qm Plans")
			s.sh("bloom do --agent scripted Job")
			plans := []string{"default", "web", "api"}
			for range 4 {
				step := []string{"run --task a", "run --task b", "block a", "start a"}[random.IntN(4)]
				plan := plans[random.IntN(len(plans))]
				command := "bloom -f " + plan + " " + step
				if step == "start a" { // The person does some work, or there would be nothing to land.
					command = `checkout=$(` + command + `) && test -d "$checkout" && echo x >"$checkout"/` + plan + "-by-hand.txt"
				}
				s.shell(s.clone, s.env, command) // What cannot be done only leaves the state as it is.
			}
			for range 10 {
				dir := filepath.Join(s.clone, []string{".", "web", "api", "api/web", "job"}[random.IntN(5)])
				hints := hintsIn(t, s, dir)
				if len(hints) == 0 {
					t.Fatal("status suggests nothing, although no plan has shipped")
				}
				follow(t, s, dir, hints[random.IntN(len(hints))])
			}
		})
	}
}

type planHint struct{ plan, command string }

// hintsIn returns the commands that status suggests in a folder, with an answer or a text where one is asked for.
func hintsIn(t *testing.T, s *site, dir string) (hints []planHint) {
	out, _ := s.shell(dir, s.env, "bloom status --json")
	var summary view.Summary
	if err := json.Unmarshal([]byte(out), &summary); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	add := func(plan, text string) {
		for _, command := range regexp.MustCompile(`bloom [^;,]+`).FindAllString(text, -1) {
			hints = append(hints, planHint{plan, strings.Replace(command, "<yes|no>", "yes", 1)})
		}
	}
	add(summary.Plan, strings.Join(summary.Next, ";"))
	for _, need := range summary.Needs {
		add(need.Plan, need.Command)
	}
	for _, entry := range append(summary.Plans, summary.Jobs...) {
		add(entry.ID, entry.Next)
	}
	return hints
}

func follow(t *testing.T, s *site, dir string, hint planHint) {
	before := strings.TrimSpace(s.sh("git rev-parse refs/bloom/state"))
	out, code := s.shell(dir, s.env, hint.command)
	fields := strings.Fields(hint.command)
	endsWithTheTasks := fields[1] == "run" && strings.Contains(out, hint.plan+": ")
	if code != 0 && !endsWithTheTasks {
		t.Fatalf("in %s, `%s` for %s exits with %d:\n%s", dir, hint.command, hint.plan, code, out)
	}
	changed := s.sh("git diff --name-only " + before + " refs/bloom/state -- plans")
	for path := range strings.FieldsSeq(changed) {
		if !strings.HasPrefix(path, "plans/"+hint.plan) {
			t.Fatalf("in %s, `%s` for %s has changed %s", dir, hint.command, hint.plan, path)
		}
	}
	if reads := fields[1] == "diff" || fields[1] == "logs" || fields[1] == "status"; changed == "" && !reads && !endsWithTheTasks {
		t.Fatalf("in %s, `%s` has not changed %s:\n%s", dir, hint.command, hint.plan, out)
	} else if fields[1] == "diff" && !strings.Contains(out, "+++ b/"+hint.plan) {
		t.Fatalf("in %s, `%s` does not show the work of %s:\n%s", dir, hint.command, hint.plan, out)
	}
}
