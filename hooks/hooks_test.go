package hooks_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bloom/action/hooks"
)

// sandbox is a repository whose hooks, and a stand-in for bloom, write what they were asked to $CALLS.
type sandbox struct {
	*testing.T
	dir, bloom, calls string
}

func newSandbox(t *testing.T) sandbox {
	home := filepath.Join(t.TempDir(), "it's home")
	s := sandbox{t, filepath.Join(home, "repo"), filepath.Join(home, "bloom"), filepath.Join(home, "calls")}
	for name, value := range map[string]string{
		"HOME": home, "XDG_CONFIG_HOME": home, "GIT_CONFIG_GLOBAL": filepath.Join(home, ".gitconfig"), "GIT_CONFIG_NOSYSTEM": "1",
		"CALLS": s.calls, "BLOOM_HOOK": "", "BLOOM_ATTEMPT": "",
	} {
		t.Setenv(name, value)
	}
	if err := os.MkdirAll(s.dir, 0o777); err != nil {
		t.Fatal(err)
	}
	s.sh(`git init -qb main; git config user.name Ada; git config user.email ada@example.com; mkdir -p .git/hooks
		printf '#!/bin/sh\necho "bloom $*" >>"$CALLS"\n' >../bloom; chmod +x ../bloom; : >"$CALLS"`)
	return s
}

func (s sandbox) sh(script string) string {
	s.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = s.dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func (s sandbox) install(dir string) {
	s.Helper()
	if _, err := hooks.Install(s.Context(), filepath.Join(s.dir, dir), hooks.Options{Executable: s.bloom, RunAgents: true}); err != nil {
		s.Fatal(err)
	}
}

// expect waits for the calls, since an advance starts in the background, and then forgets them.
func (s sandbox) expect(want ...string) {
	s.Helper()
	var got []byte
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if got, _ = os.ReadFile(s.calls); strings.Count(string(got), "\n") >= len(want) {
			break
		}
	}
	if strings.TrimSpace(string(got)) != strings.Join(want, "\n") {
		s.Errorf("got calls:\n%swant:\n%s", got, strings.Join(want, "\n"))
	}
	s.sh(`: >"$CALLS"`)
}

const (
	validate = "bloom prompt validate --staged --quiet"
	advance  = "bloom hooks advance"
)

func TestEarlierHooksKeepRunningAndComeBack(t *testing.T) {
	// Like husky's, these hooks find their helper and their own name through $0.
	const write = `write() { mkdir -p "$1"; echo 'echo "theirs ${0##*/}" >>"$CALLS"' >"$1/h"
		for hook in pre-commit commit-msg; do echo '. "$(dirname "$0")/h"' >"$1/$hook"; chmod +x "$1/$hook"; done; }; `
	for name, setup := range map[string]string{
		"standard":      `write .git/hooks`,
		"linked hook":   `write .git/hooks; mv .git/hooks/pre-commit check; ln -s ../../check .git/hooks/pre-commit`,
		"linked pair":   `write .git/hooks; echo : >.git/hooks/post-commit; chmod +x .git/hooks/post-commit; ln -s post-commit .git/hooks/post-merge`,
		"both linked":   `write .git/hooks; cd .git/hooks; mv pre-commit all; ln -s all pre-commit; ln -sf all commit-msg`,
		"linked folder": `write tracked; rm -r .git/hooks; ln -s ../tracked .git/hooks`,
		"hooksPath":     `write .husky/_; git config core.hooksPath .husky/_`,
		"global":        `write ~/hooks; git config --global core.hooksPath '~/hooks'`,
	} {
		t.Run(name, func(t *testing.T) {
			const snapshot = `find .. -path '*hooks*' -o -path '*husky*' -o -path '*tracked*' | sort; cat .git/config .git/hooks/*`
			s := newSandbox(t)
			s.sh(write + setup)
			before := s.sh(snapshot)
			s.install(".")
			s.install(".")
			s.sh(`touch tasks.yaml; git add tasks.yaml; git --literal-pathspecs commit -qm plan`)
			s.expect("theirs pre-commit", validate, "theirs commit-msg", advance)
			if err := hooks.Uninstall(t.Context(), s.dir); err != nil {
				t.Fatal(err)
			}
			if after := s.sh(snapshot); after != before {
				t.Errorf("before:\n%s\nafter:\n%s", before, after)
			}
		})
	}
}

func TestEarlierHookCanStillRefuse(t *testing.T) {
	s := newSandbox(t)
	s.sh(`echo 'exit 1' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit`)
	s.install(".")
	s.sh(`! git commit -q --allow-empty -m refused`)
}

func TestWhatStartsBloom(t *testing.T) {
	s := newSandbox(t)
	s.sh(`git init -q --bare ../remote; git remote add origin ../remote; mkdir -p ../remote/hooks
		echo 'echo "theirs $(cut -d" " -f3)" >>"$CALLS"' >../remote/hooks/post-receive; chmod +x ../remote/hooks/post-receive
		echo '[ $1 != committed ] || grep -o "refs/remotes/.*" >>"$CALLS" || :' >.git/hooks/reference-transaction; chmod +x .git/hooks/reference-transaction`)
	s.install(".")
	s.sh(`touch main.go; git add .; git commit -qm code`)
	s.expect(advance)
	s.sh(`mkdir -p .github/prompts; touch .github/prompts/a.prompt.md; git add .; BLOOM_ATTEMPT=1 git commit -qm prompt; git branch side`)
	s.expect(validate)
	s.sh(`git push -q origin main`)
	s.expect("theirs refs/heads/main", "refs/remotes/origin/main", advance)

	s.install("../remote")
	s.sh(`git push -q ../remote main:other`)
	s.expect("theirs refs/heads/other", advance)
	s.sh(`BLOOM_HOOK=1 git push -q ../remote main:third; rm ../bloom; git commit -q --allow-empty -m "without bloom"`)
	s.expect("theirs refs/heads/third")
}

func TestPrePushStandsInForLFSUntilTheUserHasOne(t *testing.T) {
	s := newSandbox(t)
	s.sh(`git init -q --bare ../remote; git commit -q --allow-empty -m first; git config core.hooksPath mine
		mkdir ../bin; printf '#!/bin/sh\necho "lfs $1 $2" >>"$CALLS"\n' >../bin/git-lfs; chmod +x ../bin/git-lfs`)
	s.install(".")
	const push = `PATH=$HOME/bin:$PATH git push -q ../remote main:`
	s.sh(push + "without")
	s.expect()
	s.sh(`mkdir -p .git/lfs/objects; ` + push + "with")
	s.expect("lfs pre-push ../remote")
	s.sh(own + `own mine/pre-push; ` + push + "own")
	s.expect("theirs pre-push")
}
