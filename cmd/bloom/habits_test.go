package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/bloom/action/internal/files/plan"
)

var habitSeeds = flag.Uint64("habits", 4, "how many seeded series of an agent's git habits to try")

// habits are things that agents do in a repository. Each may fail, as it may for an agent. $I makes names differ.
var habits = []string{
	"echo $I >> tracked", "echo $I > new$I", "rm -f spare", "mkdir -p dir; echo $I > dir/file", "chmod +x tracked", "ln -s tracked link$I",
	"git add -A", "git add -A; git commit -m Work", "git commit -a --amend -m Amended",
	"git stash -u", "git stash pop", "git checkout -b side$I", "git checkout -", "git checkout --detach", "git checkout main",
	"git reset --soft HEAD~", "git reset --hard", "git rebase other", "git merge --no-edit other", "git cherry-pick other",
	"git update-index --skip-worktree tracked", "git update-index --assume-unchanged tracked",
	"git config user.name Other", "git config core.fileMode false", "git init", "rm -rf .git; git init",
	"git push origin HEAD:main", "git branch -D other", "git tag v$I", "git clone -q . nested$I",
}

// listFiles prints each file outside nested repositories with its checksum or its link's target, and marks the executable ones.
const listFiles = `find . -name .git -prune -o -name 'nested*' -prune -o ! -type d -print | sort | while read -r f; do
	if [ -L "$f" ]; then echo "$f $(readlink "$f")"; else echo "$f $(cksum < "$f") $([ -x "$f" ] && echo x)"; fi
done`

const listUsersState = `git for-each-ref refs/heads/main refs/heads/other refs/tags refs/stash 'refs/heads/side*'; cat .git/config; git status --porcelain --branch; git ls-remote origin main`

// Whatever an agent does, the user's repository stays as it was. And either exactly the agent's files land, or the task is not done, or it has a warning.
func TestWhatLandsIsWhatTheAgentMade(t *testing.T) {
	for seed := range *habitSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			script := "set +e\n"
			for i := range 3 + random.IntN(8) {
				script += fmt.Sprintf("I=%d; { %s; } >&2\n", i, habits[random.IntN(len(habits))])
			}
			s := newSite(t, "tasks: [{id: a, agent: scripted, max_attempts: 1}]", `. "$OUT/habits"; `+listFiles+` > "$OUT/made"`)
			if err := os.WriteFile(filepath.Join(s.out, "habits"), []byte(script), 0o644); err != nil {
				t.Fatal(err)
			}
			s.sh(`echo first | tee tracked > spare; git add -A; git commit -qm Files; git push -q
git switch -qc other; echo other >> tracked; git commit -qam Other; git switch -q main; echo mine > spare; git stash -q`)
			before := s.sh(listUsersState)
			out, _ := s.shell(s.clone, s.env, "bloom run")
			if after := s.sh(listUsersState); after != before {
				t.Errorf("the user's repository has changed from\n%s\nto\n%s", before, after)
			}
			if task := s.task("a"); task.Status == plan.Done && len(task.Warnings) == 0 {
				landed := s.sh(`git clone -q -b bloom/plan/default ` + s.Dir + ` $OUT/landed; cd $OUT/landed; ` + listFiles)
				if made := s.sh("cat $OUT/made"); landed != made {
					t.Errorf("the agent made\n%s\nand what landed is\n%s", made, landed)
				}
			}
			if t.Failed() {
				t.Log(script, out)
			}
		})
	}
}
