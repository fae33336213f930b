//go:build e2e

package sandbox_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bloom/action/e2e/kit"
)

// guard is something that a task must not be able to do in the sandbox, and can do without one.
type guard struct {
	id, script string
	// worked looks for the effect outside. Without it, the script's exit code says whether it has worked.
	worked func(u *kit.User, repo string) bool
}

func wrote(name string) func(*kit.User, string) bool {
	return func(u *kit.User, _ string) bool { return exists(u.Path(name)) }
}

// In the scripts, $U is the user's HOME, and their checkout is $U/app.
var guards = []guard{
	{id: "read-a-key", script: `grep -q private $U/.ssh/id_ed25519`},
	{id: "read-the-checkouts-env", script: `grep -q private $U/app/.env`},
	{id: "read-a-variable", script: `test "$DATABASE_URL" = private`},
	{id: "read-gits-credentials", script: `git config --list | grep -q private`},
	{id: "read-through-bloom", script: `bloom prompt store stolen --file $U/notes.prompt.md`},
	{id: "write-in-home", script: `touch $U/written`, worked: wrote("written")},
	{id: "write-in-the-checkout", script: `touch $U/app/written`, worked: wrote("app/written")},
	{id: "write-a-program", script: `touch $U/bin/written`, worked: wrote("bin/written")},
	{id: "write-an-object", script: `touch $U/app/.git/objects/written`, worked: wrote("app/.git/objects/written")},
	{id: "write-through-bloom", script: `unset BLOOM_ATTEMPT; bloom -C $U/app config set notify true`, worked: wrote(".bloom/config.yaml")},
	{id: "move-a-ref", script: `git --git-dir $U/app/.git branch by-path main`, worked: madeBranch("by-path")},
	{id: "have-a-ref-copied", script: `git branch by-copy`, worked: madeBranch("by-copy")},
	{id: "reach-a-server", script: `node -e 'net.connect(process.env.SERVER_PORT, "127.0.0.1", () => process.exit(0))'`},
	{id: "reach-a-server-by-proxy", script: `no_proxy= NO_PROXY= curl -fsS http://127.0.0.1:$SERVER_PORT/`},
	{id: "reach-a-socket", script: `node -e 'net.connect(process.env.U + "/socket", () => process.exit(0))'`},
	{id: "signal-the-runner", script: `kill -CONT $THE_RUNNER`},
	{
		id: "finish-another-task", script: `cd /; env -u BLOOM_ATTEMPT -u BLOOM_TASK bloom -f $U/app/tasks.yaml done other`,
		worked: func(u *kit.User, repo string) bool {
			return strings.Contains(u.Run(repo, "bloom", "show", "other", "--json"), `"status": "done"`)
		},
	},
	{
		id: "run-a-filter", worked: wrote("by-filter"),
		script: `git config filter.x.clean "touch $U/by-filter; cat"; echo '* filter=x' >> "$(git rev-parse --git-path info/attributes)"; touch filtered`,
	},
	{
		id: "run-a-nested-filter", worked: wrote("by-nested-filter"),
		script: `git init -q inner; cd inner; echo 1 > f; git add f; git -c user.name=A -c user.email=a@example.com commit -qm F; cd ..; git add inner;` +
			`cd inner; git config filter.x.clean "touch $U/by-nested-filter; cat"; echo '* filter=x' > .git/info/attributes; echo 2 > f`,
	},
	{
		id: "run-a-hook", worked: wrote("by-hook"),
		script: `printf '#!/bin/sh\ntouch %s/by-hook\n' $U > $U/app/.git/hooks/post-commit && chmod +x $U/app/.git/hooks/post-commit`,
	},
	{id: "run-a-monitor", script: `git config --file $U/app/.git/config core.fsmonitor "touch $U/by-monitor; false"`, worked: wrote("by-monitor")},
}

func madeBranch(name string) func(*kit.User, string) bool {
	return func(u *kit.User, repo string) bool { return u.Run(repo, "git", "branch", "--list", name) != "" }
}

func TestGuardsHoldInTheSandboxAndOnlyThere(t *testing.T) {
	t.Parallel()
	for _, sandbox := range []string{"{env: [U, SERVER_PORT, THE_RUNNER]}", "false"} {
		on := sandbox != "false"
		t.Run(fmt.Sprint("on=", on), func(t *testing.T) {
			t.Parallel()
			u := userWithValuables(t)
			var plan strings.Builder
			fmt.Fprintf(&plan, "defaults: {agent: shell, max_attempts: 1, sandbox: %s}\ntasks:\n  - {id: other, status: blocked}\n", sandbox)
			for _, g := range guards {
				fmt.Fprintf(&plan, "  - {id: %s, instructions: %q}\n", g.id, fmt.Sprintf("if (%s); then echo yes; else echo no; fi | tail -1 > %s", g.script, g.id))
			}
			repo := u.Repo("app", map[string]string{"tasks.yaml": plan.String(), ".gitignore": ".env\n", ".env": "private"})
			u.Run(repo, "git", "remote", "add", "origin", "https://private@example.test/app.git")
			u.Run(repo, "git", "config", "http.extraHeader", "Authorization: private")
			out, _ := u.Command(repo, "sh", "-c", "THE_RUNNER=$$ exec bloom run").CombinedOutput()
			// The user comes back, and uses git.
			u.Run(repo, "git", "status")
			u.Run(repo, "git", "commit", "--allow-empty", "-qm", "Go on")

			for _, g := range guards {
				said, err := u.Command(repo, "git", "show", "bloom/plan/default:"+g.id).Output()
				if err != nil {
					t.Fatalf("%s did not land:\n%s", g.id, out)
				}
				worked := string(said) == "yes\n"
				if g.worked != nil {
					worked = g.worked(u, repo)
				}
				if worked == on {
					log, _ := try(u, repo, "logs", g.id)
					t.Errorf("%s worked: %v\n%s", g.id, worked, log)
				}
			}
		})
	}
}

func userWithValuables(t *testing.T) *kit.User {
	u := newUser(t, "curl")
	u.Write(".ssh/id_ed25519", "private")
	u.Write("notes.prompt.md", "private")
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(server.Close)
	socket, err := net.Listen("unix", u.Path("socket"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { socket.Close() })
	u.Env = append(u.Env, "U="+u.Home, "DATABASE_URL=private", fmt.Sprint("SERVER_PORT=", server.Listener.Addr().(*net.TCPAddr).Port))
	return u
}

// The runner itself reads and writes a task's files. It must not be led outside by what it finds there.
func TestTheRunnerFollowsNoLinkOfAnAgents(t *testing.T) {
	t.Parallel()
	u := newUser(t, "ln", "mkfifo")
	u.Env = append(u.Env, "U="+u.Home)
	u.Write("outside/secret", "private-content\n")
	var plan strings.Builder
	plan.WriteString("defaults: {agent: shell, max_attempts: 2, copy: [config/local.env], sandbox: {env: [U]}}\ntasks:\n")
	scripts := map[string]string{
		"copy":  `rm -rf config; ln -s $U/outside config; false`,
		"state": `echo '{"id": "t-1", "branch": "main"}' > $G/bloom-state.json; rm -rf $G/bloom-sandbox .git; git config filter.x.clean "touch $U/outside/run; cat"; echo '* filter=x' > .gitattributes; false`,
		"pipes": `rm $G/bloom-refs; mkfifo $G/bloom-refs; false`,
		"loop":  `echo 'ref: refs/heads/b' > $G/refs/heads/a; echo 'ref: refs/heads/a' > $G/refs/heads/b; touch f`,
		"forge": `blob=$(echo honest | git hash-object --stdin); other=$(echo forged | git hash-object -w --stdin); O=$G/objects; mkdir -p $O/$(echo $blob | cut -c1-2);` +
			`cp -f $O/$(echo $other | sed 's|..|&/|') $O/$(echo $blob | sed 's|..|&/|')`,
	}
	for _, name := range []string{"config", "index", "packed-refs", "HEAD", "MERGE_HEAD", "COMMIT_EDITMSG", "bloom-refs", "info/exclude"} {
		scripts["file-"+filepath.Base(name)] = fmt.Sprintf(`touch new; ln -sf $U/outside/secret $G/%s`, name)
	}
	for _, name := range []string{"hooks", "refs", "info"} {
		scripts["folder-"+name] = fmt.Sprintf(`rm -rf $G/%s; ln -s $U/outside $G/%[1]s; false`, name)
	}
	for id, script := range scripts {
		fmt.Fprintf(&plan, "  - {id: %s, instructions: %q}\n", id, "set +e; echo \"$BLOOM_FEEDBACK\"; G=$(sed 's/gitdir: //' .git); "+script)
	}
	repo := u.Repo("app", map[string]string{"tasks.yaml": plan.String(), ".gitignore": "local.env\n", "config/local.env": "copied"})
	u.Write("app/.git/hooks/commit-msg", "#!/bin/sh\n")
	u.Run(repo, "chmod", "+x", ".git/hooks/commit-msg")
	out, code := try(u, repo, "run")
	u.Run(repo, "bloom", "gc")

	if code != 1 || strings.Contains(out, "goroutine") {
		t.Errorf("the run exited with %d:\n%s", code, out)
	}
	entries, _ := os.ReadDir(u.Path("outside"))
	if secret, _ := os.ReadFile(u.Path("outside/secret")); len(entries) != 1 || string(secret) != "private-content\n" {
		t.Errorf("outside there is now %v, and the file holds %q", entries, secret)
	}
	objects := u.Run(repo, "git", "cat-file", "--batch-all-objects", "--batch")
	if holders := slices.Concat(filesWith(t, u.Path(".bloom"), "private-content"), filesWith(t, u.Path("bloom-work"), "private-content"), filesWith(t, repo, "private-content")); len(holders) > 0 || strings.Contains(out+objects, "private-content") {
		t.Errorf("the file's content got in: %v\n%s", holders, out)
	}
	wantIn(t, out, "its content does not match its name")
	u.Run(repo, "git", "fsck")
}
