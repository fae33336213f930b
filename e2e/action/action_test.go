//go:build e2e

// Package action_test runs the action as a runner would: its Dockerfile under podman, and its workflow under act.
package action_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/bloom/action/e2e/kit"
	"github.com/bloom/action/internal/testkit/fakegithub"
)

// The agent says who it is, and whether it can read the token of the process that started it.
const tasks = `tasks:
  - id: who
    title: Say who works
    agent: shell
    open_pr: true
    instructions: |
      echo "$(id -u) $(id -G) $(cat /tmp/installed)" > who.txt; touch "$HOME/writable"
      if cat /proc/$PPID/environ >/dev/null 2>&1; then echo exposed >> who.txt; fi
      echo '::set-output name=ready::9'
      server=$(sh -c 'sleep 100 >/dev/null 2>&1 & echo $!'); kill $server # Process 1 must reap it.
      while kill -0 $server 2>/dev/null; do sleep 0.1; done
    timeout: 1m
  - {id: side, agent: shell, instructions: touch side}
  - {id: after, agent: shell, depends_on: [side], instructions: touch after}
`

// publish puts a repository with the generated workflow on a fake GitHub.
func publish(t *testing.T) (*fakegithub.Server, *kit.User, string) {
	hub, u := fakegithub.Start(t), kit.NewUser(t)
	dir := u.Repo("app", map[string]string{
		"tasks.yaml":               tasks,
		".github/workflows/ci.yml": "name: 'C++ [main]: \"all\"'\non: [pull_request]\njobs: {test: {runs-on: ubuntu-latest, steps: [run: make]}}\n",
	})
	u.Run(dir, "git", "remote", "add", "origin", hub.CloneURL)
	u.Run(dir, "sh", "-ec", "bloom init --github --no-hooks; git add -A; git commit -qm 'Add Bloom'; git push -q "+hub.Dir+" main")
	return hub, u, dir
}

func expect(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
			t.Fatalf("want %s in:\n%s", pattern, text)
		}
	}
}

func TestWorkflowsPassActionlint(t *testing.T) {
	_, u, dir := publish(t)
	u.Install(kit.Tool(t, "actions/bin/actionlint"))
	manual, err := os.ReadFile(source(t) + "/docs/github.md")
	if err != nil {
		t.Fatal(err)
	}
	workflow := u.Run(dir, "cat", ".github/workflows/bloom.yml")
	expect(t, workflow, `workflows: \["C\\\\\+\\\\\+ `)
	// The manual's steps for a worker on the runner, in the place of the generated ones.
	steps := regexp.MustCompile("(?s)```yaml\n( +- uses: actions/setup-go.*?)```").FindSubmatch(manual)
	before, _, found := strings.Cut(workflow, "      - uses: bloom/action@v1\n        with:\n          github-token: ${{ secrets.BLOOM_GITHUB_TOKEN || github.token }}\n          plan")
	if steps == nil || !found {
		t.Fatal("the manual or the workflow has no steps for a worker")
	}
	u.Write("app/.github/workflows/host.yml", before+string(steps[1]))
	u.Run(dir, "actionlint")
	u.Run(source(t), "actionlint")

	u.Write("app/tasks.yaml", "{defaults: {sandbox: true}, tasks: [{id: a}]}")
	u.Run(dir, "sh", "-ec", "rm .github/workflows/bloom*; bloom init --github --no-hooks; grep -q setup@ .github/workflows/bloom.yml; actionlint")
}

// step runs the action's container as a runner does, on a new checkout that belongs to another user.
func (e *engine) step(hub *fakegithub.Server, inputs string) string {
	return e.sh(`mkdir -p job; cd $(mktemp -d job/XXXX); mkdir home files; touch files/{output,summary}
		GIT_LFS_SKIP_SMUDGE=1 git clone -q --depth=1 $GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git workspace; chown -R 1001:121 .
		podman run --rm --pull=never --network=host -w /github/workspace -e HOME=/github/home \
			-v $PWD/workspace:/github/workspace -v $PWD/home:/github/home -v $PWD/files:/github/file_commands \
			-e GITHUB_ACTIONS=true -e GITHUB_SERVER_URL -e GITHUB_API_URL -e GITHUB_REPOSITORY -e INPUT_GITHUB-TOKEN=$GITHUB_TOKEN \
			-e GITHUB_OUTPUT=/github/file_commands/output -e GITHUB_STEP_SUMMARY=/github/file_commands/summary `+inputs+" "+actionImage+`
		cat files/*; echo "foreign files: [$(find . ! -user 1001)]"`, hub.Env()...)
}

func TestTheContainer(t *testing.T) {
	e := newEngine(t)
	e.build()

	t.Run("on a workspace of another user", func(t *testing.T) {
		hub, u, _ := publish(t)
		step := func(inputs string) string { return e.step(hub, inputs) }
		expect(t, step(""), `"task":"who"`, "^```mermaid", `^foreign files: \[\]`)
		expect(t, step(`-e INPUT_TASK=who -e 'INPUT_INSTALL=id -u > /tmp/installed'`), "opened .*/pull/1", `^foreign files: \[\]`)
		expect(t, u.Run(hub.Dir, "git", "show", hub.Issues()[0].HeadSHA+":who.txt"), `\A1001 65534 0\z`)
	})

	t.Run("with an agent under the guard", func(t *testing.T) {
		hub, u := fakegithub.Start(t), kit.NewUser(t)
		dir := u.Repo("app", map[string]string{
			"bloom.config.yaml": `agents: {scripted: {command: [sh, -c, 'touch ~/outside 2>said; bloom done a']}}`,
			"tasks.yaml":        "tasks: [{id: a, agent: scripted, open_pr: true, max_attempts: 1}]",
		})
		u.Run(dir, "git", "push", "-q", hub.Dir, "main")
		e.step(hub, "")
		expect(t, e.step(hub, "-e INPUT_TASK=a"), "opened .*/pull/1")
		expect(t, u.Run(hub.Dir, "git", "show", hub.Issues()[0].HeadSHA+":said"), "outside.*Permission denied")
	})

	t.Run("with an agent that is installed in HOME", func(t *testing.T) {
		hub, u := fakegithub.Start(t), kit.NewUser(t)
		dir := u.Repo("app", map[string]string{
			"bloom.config.yaml": `agents: {scripted: {command: [homely, -c, 'echo ran >said; bloom done a']}}`,
			"tasks.yaml":        "tasks: [{id: a, agent: scripted, open_pr: true, max_attempts: 1}]",
		})
		u.Run(dir, "git", "push", "-q", hub.Dir, "main")
		e.step(hub, "")
		const install = `-e 'INPUT_INSTALL=umask 077; mkdir -p ~/.local/bin; cp /bin/sh ~/.local/bin/homely'`
		expect(t, e.step(hub, "-e INPUT_TASK=a "+install), "opened .*/pull/1", `^foreign files: \[\]`)
	})

	t.Run("with Git LFS and a submodule", func(t *testing.T) {
		hub, u := fakegithub.Start(t), kit.NewUser(t)
		u.Install("/usr/bin/git-lfs")
		u.Env = append(u.Env, "ORIGIN="+strings.Replace(hub.CloneURL, "://", "://x:"+fakegithub.Token+"@", 1))
		// The fake has one repository, so the submodule is another branch of it.
		library := u.Repo("library", map[string]string{"library.txt": "from the submodule\n"})
		u.Run(library, "git", "push", "-q", hub.Dir, "main:library")
		u.Run(u.Home, "git", "lfs", "install", "--skip-repo")
		dir := u.Repo("app", map[string]string{
			".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n",
			".gitmodules":    "[submodule \"library\"]\npath = library\nurl = git@127.0.0.1:" + fakegithub.Repository + ".git\n",
			"old.bin":        "a large file\n",
			"tasks.yaml":     "tasks: [{id: a, agent: shell, open_pr: true, instructions: cat old.bin library/library.txt > new.bin, verify: [test -s library/library.txt]}]",
		})
		u.Run(dir, "sh", "-ec", `git update-index --add --cacheinfo 160000,$(git -C ../library rev-parse HEAD),library; git commit -qm Submodule
			git remote add origin $ORIGIN; git lfs push origin main; git push -q origin main`)
		e.step(hub, "")
		expect(t, e.step(hub, "-e INPUT_TASK=a"), "opened .*/pull/1")
		expect(t, u.Run(hub.Dir, "git", "show", hub.Issues()[0].HeadSHA+":new.bin"), "^oid sha256:")
		expect(t, u.Run(u.Home, "sh", "-ec", "git clone -q -b "+hub.Issues()[0].Head+" $ORIGIN review; cat review/new.bin"), `\Aa large file\nfrom the submodule\z`)
	})

	t.Run("in the generated workflow under act", func(t *testing.T) {
		hub, u, dir := publish(t)
		service := e.command("exec podman system service --time=0 unix://$W/podman.sock")
		service.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
		if err := service.Start(); err != nil {
			t.Fatal(err)
		}
		defer func() {
			_ = service.Process.Signal(syscall.SIGTERM)
			_ = service.Wait()
		}()
		// Two lines need a network: act cannot give the Dockerfile its arguments, and npm has no registry.
		e.sh(`mkdir action; sed "s|image: Dockerfile|image: docker://$IMAGE|" "$SOURCE/action.yml" > action/action.yml
			cp -r "$REPO/.github/workflows" .; rm workflows/ci.yml; sed -i 's|npm install .*|id -u > /tmp/installed|' workflows/bloom.yml
			until [ -S podman.sock ]; do sleep 0.1; done`, "IMAGE="+actionImage, "SOURCE="+source(t), "REPO="+dir)
		act := func(event fakegithub.Event) string {
			u.Write("event.json", string(event.Payload))
			return e.sh(`cd "$REPO"; token=$GITHUB_TOKEN; unset GITHUB_TOKEN
				ACT_DISABLE_VERSION_CHECK=1 DOCKER_HOST=unix://$W/podman.sock "$ACT" $EVENT -e ../event.json -W $W/workflows \
				--action-offline-mode --no-cache-server --container-daemon-socket - --pull=false --network host -P ubuntu-latest=$BASE \
				--local-repository bloom/action@v1=$W/action -s GITHUB_TOKEN=$token \
				--env GITHUB_SERVER_URL=$GITHUB_SERVER_URL --env GITHUB_API_URL=$GITHUB_API_URL --env GITHUB_REPOSITORY=$GITHUB_REPOSITORY`,
				append(hub.Env(), "REPO="+dir, "ACT="+kit.Tool(t, "actions/bin/act"), "EVENT="+event.Name, "BASE="+baseImage)...)
		}
		expect(t, act(hub.PushEvent()), "opened .*/pull/1", "side.* landed on", "Started the next run")
		expect(t, u.Run(hub.Dir, "git", "show", hub.Issues()[0].HeadSHA+":who.txt"), `\A65534 65534 0\z`)

		hub.SetRole("maintainer", "write")
		expect(t, act(hub.CommentEvent(1, hub.Comment(1, "maintainer", "/bloom status"))), "after.* landed on")
		for what, event := range map[string]fakegithub.Event{
			"Bloom's own comment":        hub.CommentEvent(1, hub.Issues()[0].Comments[1].ID),
			"a fork's pull request":      hub.PullEvent("closed", 1, "stranger/app"),
			"a status on another branch": {Name: "status", Payload: []byte(`{"state": "success", "branches": [{"name": "not-bloom/x"}]}`)},
			"a suite on another branch":  {Name: "check_suite", Payload: []byte(`{"action": "completed", "check_suite": {"head_branch": "main"}}`)},
		} {
			// act knows neither `types` nor `paths`, so it starts validate for every event of a pull request.
			if out := act(event); regexp.MustCompile(`/(advance|relay) *\]`).MatchString(out) {
				t.Errorf("%s started a job with a token that can write:\n%s", what, out)
			}
		}
		expect(t, act(fakegithub.Event{Name: "status", Payload: []byte(`{"state": "success", "branches": [{"name": "bloom/task/default/who"}]}`)}), "advance.*Job succeeded")
		for _, event := range []fakegithub.Event{
			hub.PullEvent("closed", 1, ""), hub.DispatchEvent(fakegithub.Dispatch{Ref: "main", Inputs: map[string]string{"not_before": "1"}}),
		} {
			before := len(hub.Dispatches())
			if out := act(event); len(hub.Dispatches()) != before+1 || strings.Contains(out, "/advance") {
				t.Errorf("%s should only start a run on main:\n%s", event.Name, out)
			}
		}
		expect(t, act(hub.PullEvent("opened", 1, "stranger/app")), "validate.*0 errors in")
	})
}

func TestTheSetupAction(t *testing.T) {
	u := kit.NewUser(t)
	u.Install(kit.Tool(t, "actions/bin/act"))
	u.Write("releases/v1.2.3/.keep", "")
	u.Env = append(u.Env, "PATH="+u.Path("bin")+":/usr/bin")
	u.Run(u.Path("releases/v1.2.3"), "sh", "-ec", "tar -ch -C ../../bin bloom | gzip -1 > bloom_1.2.3_linux_"+runtime.GOARCH+".tar.gz; sha256sum bloom_* > checksums.txt")
	releases := httptest.NewServer(http.FileServer(http.Dir(u.Path("releases"))))
	defer releases.Close()

	// From source, as by default.
	install := (&engine{t: t, dir: source(t), env: os.Environ()}).sh("setup/install.sh; $(cat $GITHUB_PATH)/bloom --version",
		"VERSION=", "RUNNER_TEMP="+t.TempDir(), "GITHUB_PATH="+u.Path("path"))
	expect(t, install, "^bloom ")

	dir := u.Repo("app", map[string]string{".github/workflows/setup.yml": `on: push
jobs:
  work:
    runs-on: ubuntu-latest
    steps:
      - uses: bloom/action/setup@v1
        with: {version: v1.2.3, releases: "` + releases.URL + `", sandbox: true}
      - run: echo "found $(command -v bloom)"; bloom --version
`})
	u.Run(u.Home, "sh", "-ec", "mkdir action; cp -r '"+source(t)+"/setup' action")
	act := func() string {
		out, _ := u.Command(dir, "env", "ACT_DISABLE_VERSION_CHECK=1", "DOCKER_HOST=unix://"+u.Path("none.sock"), "act", "push", "--action-offline-mode", "--no-cache-server",
			"--container-daemon-socket", "-", "-P", "ubuntu-latest=-self-hosted", "-s", "GITHUB_TOKEN=none", "--local-repository", "bloom/action@v1="+u.Path("action")).CombinedOutput()
		return string(out)
	}
	expect(t, act(), `found .*/bloom\.\w+/bloom$`, `Success - Main .*sandbox\.sh`, "Job succeeded")
	u.Write("releases/v1.2.3/checksums.txt", "0000  bloom_1.2.3_linux_"+runtime.GOARCH+".tar.gz\n")
	expect(t, act(), "does not match checksums.txt", "Job failed")
}
