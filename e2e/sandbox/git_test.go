//go:build e2e

package sandbox_test

import (
	"os"
	"strings"
	"testing"

	"github.com/bloom/action/e2e/kit"
)

func TestCommitsAreLikeTheUsersOwn(t *testing.T) {
	t.Parallel()
	u := newUser(t, "ssh-keygen")
	u.Write(".config/git/ignore", "*.scratch\n")
	u.Write(".bloom/config.yaml", `
agents:
  commits:
    command: [sh, -ec, 'touch a x.scratch; git add -A; git commit -qm "Add a"; git gc -q; touch b; if bloom done work --summary WIP; then exit 1; fi; bloom done work --summary "Add b"']
`)
	repo := u.Repo("app", map[string]string{"tasks.yaml": "tasks:\n  - {id: work, agent: commits, sandbox: true, max_attempts: 1, instructions: Commit.}\n"})
	signCommits(u, repo)
	u.Write("app/.git/hooks/commit-msg", "#!/bin/sh\n! grep -q WIP \"$1\" && printf '\\nChecked: sandbox=%s\\n' \"$BLOOM_SANDBOX\" >> \"$1\"\n")
	u.Write("app/.git/hooks/pre-commit", "#!/bin/sh\necho \"sandbox=$BLOOM_SANDBOX\" >> hooked && git add hooked\n")
	u.Run(repo, "chmod", "+x", ".git/hooks/commit-msg", ".git/hooks/pre-commit")
	u.Run(repo, "bloom", "hooks", "install")
	run(t, u, repo, "work")

	const landed = "bloom/plan/default"
	want := "G Test Add b Checked: sandbox=1\nG Test Add a Checked: sandbox=1"
	if got := u.Run(repo, "git", "log", "--no-merges", "--format=%G? %an %s %(trailers:key=Checked,separator=%x20)", "main.."+landed); got != want {
		t.Errorf("the commits are:\n%s", got)
	}
	if got := u.Run(repo, "git", "show", landed+":hooked"); got != "sandbox=1\nsandbox=1" {
		t.Errorf("pre-commit wrote %q", got)
	}
	if files := u.Run(repo, "git", "ls-tree", "--name-only", landed); strings.Contains(files, "scratch") {
		t.Errorf("a file that the user ignores everywhere has landed:\n%s", files)
	}
}

func TestSubmodulesAndLargeFilesOfAPartialClone(t *testing.T) {
	t.Parallel()
	u := newUser(t, "git-lfs")
	u.Run(u.Home, "git", "config", "--global", "protocol.file.allow", "always")
	u.Run(u.Home, "git", "lfs", "install", "--skip-repo")
	library := u.Repo("library", map[string]string{"lib.txt": "library\n"})
	remote := u.Repo("remote", map[string]string{".gitattributes": "*.big filter=lfs -text\n", "old.big": "large\n", "docs/far.txt": "far\n", "tasks.yaml": `
tasks:
  - {id: all, agent: shell, sandbox: true, max_attempts: 1, instructions: cat lib/lib.txt old.big docs/far.txt > new.big, verify: grep -q far new.big}
`})
	u.Run(remote, "git", "submodule", "add", "-q", library, "lib")
	u.Run(remote, "git", "commit", "-qm", "Add the library")
	u.Run(remote, "git", "config", "uploadpack.allowFilter", "true")
	u.Run(u.Home, "git", "clone", "-q", "--filter=blob:none", "--sparse", "file://"+remote, "app")
	repo := u.Path("app")
	u.Run(repo, "git", "submodule", "update", "-q", "--init")
	run(t, u, repo, "all")

	if got := u.Run(repo, "git", "cat-file", "--filters", "bloom/plan/default:new.big"); got != "library\nlarge\nfar" {
		t.Errorf("the new large file holds %q", got)
	}
}

func TestShippingAndRejectingRunTheWorkOnlyInTheSandbox(t *testing.T) {
	t.Parallel()
	u := withOutbox(newUser(t))
	u.Write(".bloom/config.yaml", `
agent: {defaultNonInteractive: resolves}
agents:
  resolves:
    command: [sh, -ec, 'echo "agent=$BLOOM_SANDBOX" >> $OUT/log; echo both > shared; git add shared']
`)
	repo := u.Repo("app", map[string]string{"shared": "start\n", "tasks.yaml": `
defaults: {agent: shell, sandbox: {write: [~/out], env: [OUT]}, verify: echo "verify=$BLOOM_SANDBOX" >> $OUT/log}
tasks:
  - {id: change, instructions: echo task > shared}
  - {id: extra, depends_on: [change], instructions: touch extra}
`})
	run(t, u, repo, "change", "extra")
	u.Run(u.Home, "rm", "out/log")
	u.Write("app/shared", "user\n")
	u.Run(repo, "git", "commit", "-qam", "Change it too")
	u.Run(repo, "bloom", "reject", "extra", "--no-cache", "--drop", "Not wanted")
	u.Run(repo, "bloom", "ship", "--partial")

	if log, _ := os.ReadFile(u.Path("out/log")); !strings.HasPrefix(string(log), "verify=1\nagent=1\nverify=1\n") || strings.Contains(string(log), "=\n") {
		t.Errorf("the commands wrote:\n%s", log)
	}
	wantIn(t, u.Run(repo, "git", "show", "main:shared"), "both")
}

func TestUnfinishedWorkMovesIntoTheSandboxAndIsHandedOverThere(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.Write(".bloom/config.yaml", `
agents:
  halves:
    command: [sh, -c, 'echo "turn=$BLOOM_SANDBOX" >> log; exit 1']
    interactive: [sh, -c, 'echo "person=$BLOOM_SANDBOX" >> log; bloom note slow "from the conversation"']
`)
	repo := u.Repo("app", map[string]string{"tasks.yaml": "tasks:\n  - {id: slow, agent: halves, max_attempts: 1, instructions: Go on.}\n"})
	try(u, repo, "run")
	u.Run(repo, "bloom", "config", "set", "sandbox", "true")
	u.Run(repo, "bloom", "reset", "slow")
	try(u, repo, "run")
	u.Run(repo, "bloom", "interject", "resume", "slow")

	if got := u.Run(repo, "git", "show", "bloom/task/default/slow:log"); got != "turn=\nturn=1\nperson=1" {
		t.Errorf("the task's branch has %q", got)
	}
	wantIn(t, u.Run(repo, "bloom", "show", "slow"), "from the conversation")
}

// Signing makes the agent's commits anew, which must not make a later attempt, or the remote, lose track of them.
func TestAJobIsSandboxedAndItsSignedWorkSurvivesBeingSentBack(t *testing.T) {
	t.Parallel()
	u := newUser(t, "ssh-keygen")
	u.Write(".bloom/config.yaml", `
agents:
  commits:
    command: [sh, -ec, 'echo "sandbox=$BLOOM_SANDBOX" >> log; git add log; git commit -qm "Add a line"; bloom done $BLOOM_TASK']
`)
	repo := u.Repo("app", map[string]string{
		"bloom.config.yaml": "remote: origin\n",
		"tasks.yaml":        "defaults: {agent: commits, sandbox: true, verify: test $(wc -l < log) = 2}\ntasks: []\n",
	})
	u.Run(u.Home, "git", "clone", "-q", "--bare", repo, "remote.git")
	u.Run(repo, "sh", "-ec", "git remote add origin ../remote.git; git fetch -q")
	signCommits(u, repo)
	u.Run(repo, "bloom", "do", "Write the log")

	tip := u.Run(u.Path("remote.git"), "git", "log", "-1", "--branches", "--format=%H", "--", "log")
	if got := u.Run(repo, "git", "log", "--no-merges", "--format=%G? %s", "main.."+tip) + "\n" + u.Run(repo, "git", "show", tip+":log"); got != "G Add a line\nG Add a line\nsandbox=1\nsandbox=1" {
		t.Errorf("the remote has:\n%s", got)
	}
}

func signCommits(u *kit.User, repo string) {
	u.Run(u.Home, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", u.Path("key"))
	u.Write("signers", "test@example.com "+u.Run(u.Home, "cat", "key.pub"))
	for key, value := range map[string]string{"gpg.format": "ssh", "user.signingKey": u.Path("key"), "commit.gpgSign": "true", "gpg.ssh.allowedSignersFile": u.Path("signers")} {
		u.Run(repo, "git", "config", key, value)
	}
}
