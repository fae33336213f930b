package secrets

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/text/redact"
)

func TestOnlyWhatACommitAddsIsFound(t *testing.T) {
	const start = `git init -q; token() { echo "npm_$1Ab3dEf6hIj9lMn2pQr5tUv8xYz1bCd4fGh7j"; }; save() { git add -A; git commit -qm "${1:-Work}"; }
		token 1 >old; echo same-for-everyone >example; save; git tag base;`
	scratch.Enter(t)
	for script, want := range map[string]string{
		"(echo; token 2; token 2) >>old; save":                     "[old:3 has an npm token]",
		"token 2 >new; save; rm new; save":                         "[new:1 has an npm token]",
		"git mv old moved; echo more >>moved; save":                "[]",
		"echo same-for-everyone >settings; save":                   "[]",
		"mkdir data; token 2 >data/a; save":                        "[]",
		"mkdir data; echo made-up-walrus >data/a; save":            "[data/a:1 has the value of A_TOKEN]",
		`printf '\0made-up-walrus' >binary; save`:                  "[binary:1 has the value of A_TOKEN]",
		"touch made-up-walrus.txt; save":                           "[the name of [redacted].txt has the value of A_TOKEN]",
		"touch a; save 'Use made-up-walrus'":                       "[the message of",
		"mkdir local; touch local/x; save":                         "[local/x is a copied file]",
		"git rm -q example; save; git checkout base example; save": "[example is changed, although it is protected",
		"git switch -qc side; touch a; save; git switch -q main; touch b; save; git merge -q --no-commit side; token 2 >b; save": "[b:1 has an npm token]",
		`id=$(printf '%064d' 7); mkdir -p .git/lfs/objects/00/00; token 2 >.git/lfs/objects/00/00/$id
		printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize 42\n' $id >large; save`: "[large:1 has an npm token]",
	} {
		dir := t.TempDir()
		ends := strings.Fields(scratch.Sh(t, dir, start+script+"; git rev-parse base HEAD"))
		base, tip := git.Hash(ends[len(ends)-2]), git.Hash(ends[len(ends)-1])
		repo, err := git.Open(dir)
		scratch.Must(t, err)
		commits, err := repo.Log(t.Context(), []git.Hash{tip}, []git.Hash{base})
		scratch.Must(t, err)
		check := Check{
			Repo: repo, Known: redact.FromEnv([]string{"A_TOKEN=made-up-walrus", "B_TOKEN=same-for-everyone"}),
			Allow: []string{"data/**"}, Protect: []string{"example"}, Copied: []string{"local/"}, Public: []git.Hash{base},
		}
		if found, err := check.History(t.Context(), commits); err != nil || !strings.HasPrefix(fmt.Sprint(found), want) {
			t.Errorf("%s: found %v (%v), want %s", script, found, err, want)
		}
	}
}

var repositories = flag.String("repositories", "", "the git directories, with commas between them, over whose last 500 commits false alarms are counted")

func TestFewRealCommitsAreStopped(t *testing.T) {
	if *repositories == "" {
		t.Skip("it is a measurement, and needs -repositories")
	}
	for dir := range strings.SplitSeq(*repositories, ",") {
		repo, err := git.Open(dir)
		scratch.Must(t, err)
		newest, err := repo.Commits(t.Context(), "-500", "HEAD")
		scratch.Must(t, err)
		stopped := 0
		for _, hash := range newest {
			parents, err := repo.Commits(t.Context(), "--no-walk", string(hash)+"^@")
			scratch.Must(t, err)
			commits, err := repo.Log(t.Context(), []git.Hash{hash}, parents)
			scratch.Must(t, err)
			found, err := (&Check{Repo: repo, Known: redact.FromEnv(nil), Public: parents}).History(t.Context(), commits)
			scratch.Must(t, err)
			if len(found) > 0 {
				stopped++
				t.Log(hash.Short(), found[0])
			}
		}
		if t.Logf("%s: %d of %d are stopped", dir, stopped, len(newest)); stopped*100 >= len(newest) {
			t.Fail()
		}
	}
}
