package hooks_test

import (
	"strings"
	"testing"

	"github.com/bloom/action/hooks"
)

const (
	// own writes a hook that says the name it was run by.
	own = `own() { mkdir -p "${1%/*}"; printf '#!/bin/sh\necho "theirs ${0##*/}" >>"$CALLS"\n' >"$1"; chmod +x "$1"; }; `
	// wrap renames Bloom's pre-commit hook, and runs it from a new one.
	wrap = `wrap() { mv .git/hooks/pre-commit .git/hooks/$1; echo ".git/hooks/$1" >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit; }; `

	inPlace   = `own .git/hooks/pre-commit`
	elsewhere = `own mine/pre-commit; git config core.hooksPath mine`
)

// refused checks that an error names the file, and that the attempt has changed nothing.
func (s sandbox) refused(want string, attempt func() error) {
	s.Helper()
	const snapshot = `find .git/*hooks* | sort; find .git/config .git/*hooks* -type f -exec cksum {} + | sort`
	before := s.sh(snapshot)
	if err := attempt(); err == nil || !strings.Contains(err.Error(), want) {
		s.Errorf("got %v, want an error with %q", err, want)
	}
	if after := s.sh(snapshot); after != before {
		s.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
}

func (s sandbox) tryInstall() error {
	_, err := hooks.Install(s.Context(), s.dir, hooks.Options{Executable: s.bloom})
	return err
}

func (s sandbox) tryUninstall() error { return hooks.Uninstall(s.Context(), s.dir) }

func TestChangesToBloomsHooksAreNotUndone(t *testing.T) {
	for name, c := range map[string]struct{ setup, change, want, remedy string }{
		"appended": {inPlace, `echo mine >>.git/hooks/pre-commit`, "hooks/pre-commit is Bloom's hook, but was edited", `rm .git/hooks/pre-commit`},
		"prepended": {inPlace, `text=$(cat .git/hooks/pre-commit); printf '#!/bin/bash\nmine\n%s\n' "$text" >.git/hooks/pre-commit`,
			"was edited", `rm .git/hooks/pre-commit`},
		"set aside": {inPlace, `cd .git/hooks; echo mine >>post-merge; mv post-merge post-merge.old; echo call_lefthook >post-merge`,
			"post-merge.old is Bloom's hook, but was edited", `rm .git/hooks/post-merge.old`},
		"forwarder":    {elsewhere, `echo mine >>.git/bloom-hooks/commit-msg`, "bloom-hooks/commit-msg is Bloom's hook, but was edited", `rm .git/bloom-hooks/commit-msg`},
		"wrapped":      {inPlace, `wrap pre-commit.local`, "pre-commit.local is Bloom's pre-commit hook", `cd .git/hooks; mv pre-commit.local pre-commit`},
		"wrapped .old": {inPlace, `wrap pre-commit.old`, "pre-commit.old is Bloom's pre-commit hook", `cd .git/hooks; mv pre-commit.old pre-commit`},
		"in a folder":  {inPlace, `mkdir .git/hooks/d; wrap d/first`, "d/first is Bloom's pre-commit hook", `cd .git/hooks; mv d/first pre-commit`},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSandbox(t)
			s.sh(own + c.setup)
			s.install(".")
			s.sh(wrap + c.change)
			s.refused(c.want, s.tryInstall)
			s.refused(c.want, s.tryUninstall)
			s.sh(c.remedy)
			s.install(".")
			s.sh(`BLOOM_HOOK=1 git commit -q --allow-empty -m once`)
			s.expect("theirs pre-commit")
		})
	}
}

func TestACopyOrAnotherBinaryIsNoEdit(t *testing.T) {
	s := newSandbox(t)
	s.install(".")
	s.sh(`cd .git/hooks; cp pre-commit pre-commit.bak; echo mine >>pre-commit.bak`)
	s.bloom += "2"
	s.install(".")
}

func TestLinksToAHookThatMustMoveAreRefused(t *testing.T) {
	for name, link := range map[string]string{
		"by name":        `ln -s pre-commit commit-msg`,
		"absolute":       `ln -s "$PWD/pre-commit" post-merge`,
		"by the folder":  `ln -s ../hooks/pre-commit post-merge`,
		"through a link": `ln -s .git/hooks/pre-commit ../../check; ln -s ../../check commit-msg; ln -s loop loop`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newSandbox(t)
			s.sh(own + inPlace + "; cd .git/hooks; " + link)
			s.refused("is a link to the pre-commit hook", s.tryInstall)
		})
	}
}

func TestOthersHooksInBloomsFolderAreNotOverwritten(t *testing.T) {
	s := newSandbox(t)
	s.sh(own + elsewhere)
	s.install(".")
	s.sh(own + `own "$(git rev-parse --git-path hooks)/commit-msg"`)
	s.refused("bloom-hooks/commit-msg is not Bloom's", s.tryInstall)
	s.sh(`mv .git/bloom-hooks/commit-msg mine`)
	s.install(".")
	s.sh(`BLOOM_HOOK=1 git commit -q --allow-empty -m once`)
	s.expect("theirs pre-commit", "theirs commit-msg")
}

func TestBloomsHookAmongTheUsersIsRefused(t *testing.T) {
	for setup, move := range map[string]string{
		inPlace:   `mv .git/hooks/post-merge .git/hooks.before-bloom`,
		elsewhere: `mv .git/bloom-hooks/commit-msg mine`,
	} {
		s := newSandbox(t)
		s.sh(own + setup)
		s.install(".")
		s.sh(move)
		s.refused("would run itself", s.tryInstall)
	}
}
