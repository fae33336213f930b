package git_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/bloom/action/internal/system/git"
)

func TestPackedRefsAreFoundAsGitFindsThem(t *testing.T) {
	dir := t.TempDir()
	runScript(t, dir, `git init -q; git -c user.name=A -c user.email=a@example.com commit -qm Start --allow-empty
		git -c user.name=A -c user.email=a@example.com tag -m Annotated v
		for n in $(seq 150); do printf 'create refs/heads/b%s HEAD\ncreate refs/heads/b%s-x/y HEAD\ncreate refs/tags/v%s v\n' $n $n $n; done | git update-ref --stdin
		git pack-refs --all`)
	repo, err := git.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	listed, err := repo.Run(t.Context(), "for-each-ref", "--format=%(refname) %(objectname)")
	all := map[string]git.Hash{}
	for line := range strings.SplitSeq(listed, "\n") {
		name, hash, _ := strings.Cut(line, " ")
		all[name] = git.Hash(hash)
	}
	if len(all) != 452 || err != nil {
		t.Fatalf("git lists %d refs: %v", len(all), err)
	}
	// A file with no header may be in any order.
	for _, rewrite := range []string{"true", "grep -v '^[#^]' .git/packed-refs | sort -r >refs; mv refs .git/packed-refs"} {
		runScript(t, dir, rewrite)
		for name, want := range all {
			hash, err := repo.Ref(name)
			other, otherErr := repo.Ref(name + "z")
			if hash != want || other != "" || err != nil || otherErr != nil {
				t.Fatalf("after %q, %s is %q (%v), and a longer name is %q (%v)", rewrite, name, hash, err, other, otherErr)
			}
		}
		for _, prefix := range []string{"refs/", "refs/a/", "refs/heads/", "refs/heads/b77-x/", "refs/tags/", "refs/z/"} {
			want := maps.Clone(all)
			maps.DeleteFunc(want, func(name string, _ git.Hash) bool { return !strings.HasPrefix(name, prefix) })
			if refs, err := repo.Refs(prefix); !maps.Equal(refs, want) || err != nil {
				t.Errorf("after %q, %s has %d refs, want %d: %v", rewrite, prefix, len(refs), len(want), err)
			}
		}
	}
}
