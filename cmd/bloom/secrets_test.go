package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var leakSeeds = flag.Uint64("leaks", 3, "how many seeded series of an agent's leaks to try")

// leaks are the places where an agent may put the secret $S. $I makes names differ.
var leaks = []string{
	`echo "$S" >file$I`,
	`touch "name-$S"`,
	`touch "$S.orig" "$S.local"`,
	`echo $I >plain$I; git add plain$I; git commit -qm "Use $S"`,
	`git commit -q --allow-empty --author "$S <a@example.test>" -m Empty`,
	`echo "$S" >early$I; git add early$I; git commit -qm Early; git rm -q early$I; git commit -qm Later`,
	`git switch -qc "side-$S-$I"; echo "$S" >side$I; git add side$I; git commit -qm Side; git switch -q -`,
	`bloom note a "It is $S"`,
	`bloom add "Look into $S"`,
	`echo "It is $S"`,
}

// endings are the ways in which its first turn ends. Each makes Bloom save or seal the work.
var endings = []string{`echo "$S"; exit 1`, `bloom done a --summary "Use $S"; exit`, `bloom ask me "Is it $S?"; exit`}

func TestNoSecretReachesTheForge(t *testing.T) {
	values := []string{"zq81Lw0pXv73Kd92MbT5", "made-up-walrus-4471", "npm_" + strings.Repeat("Ab3dEf6hI", 4)}
	for seed := range *leakSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			script := "set +e; echo work >work\n"
			for i, leak := range random.Perm(len(leaks))[:3+random.IntN(len(leaks)-2)] {
				script += fmt.Sprintf("I=%d; S=%s; %s\n", i, values[random.IntN(len(values))], leaks[leak])
			}
			script += endings[seed%uint64(len(endings))]
			s := newSite(t, "tasks: [{id: a, agent: scripted, open_pr: true, copy: [.env]}]", `[ $N != 1 ] || . "$OUT/leaks"; rm -f file* name-*`)
			if err := os.WriteFile(filepath.Join(s.out, "leaks"), []byte(script), 0o644); err != nil {
				t.Fatal(err)
			}
			s.env = append(s.env, "PAYMENTS_API_KEY="+values[0])
			s.write(".env", "DB_PASSWORD="+values[1])
			s.sh(`printf '.env\n*.local\n' >>.gitignore; git add -A; git commit -qm Ignore; git push -q`)
			out, _ := s.shell(s.clone, s.env, `bloom run || true; for q in $(bloom questions | grep -o 'q-[a-z0-9]*' | uniq); do bloom answer $q no; done; bloom run`)
			t.Log(script, out)
			s.origin("cat-file -e bloom/task/default/a:work")
			published := s.origin("cat-file --batch-all-objects --batch") + s.origin("for-each-ref") + fmt.Sprint(s.Issues())
			for _, value := range values {
				if at := strings.Index(published, value); at >= 0 {
					t.Errorf("the forge has %q", published[max(0, at-200):at+len(value)])
				}
			}
		})
	}
}
