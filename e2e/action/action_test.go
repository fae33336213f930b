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
	before, _, found := strings.Cut(workflow, "      - uses: bloom/action@v1\n        with:\n          plan")
	if steps == nil || !found {
		t.Fatal("the manual or the workflow has no steps for a worker")
	}
	u.Write("app/.github/workflows/host.yml", before+string(steps[1]))
	u.Run(dir, "actionlint")
	u.Run(source(t), "actionlint")
}

func TestTheContainer(t *testing.T) {
	e := newEngine(t)
	e.build()

	t.Run("on a workspace of another user", func(t *testing.T) {
		hub, u, _ := publish(t)
		step := func(inputs string) string {
			return e.sh(`mkdir -p job; cd $(mktemp -d job/XXXX); mkdir home files; touch files/{output,summary}
				git clone -q --depth=1 $GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git workspace; chown -R 1001:121 .
				podman run --rm --pull=never --network=host -w /github/workspace -e HOME=/github/home \
					-v $PWD/workspace:/github/workspace -v $PWD/home:/github/home -v $PWD/files:/github/file_commands \
					-e GITHUB_ACTIONS=true -e GITHUB_SERVER_URL -e GITHUB_API_URL -e GITHUB_REPOSITORY -e INPUT_GITHUB-TOKEN=$GITHUB_TOKEN \
					-e GITHUB_OUTPUT=/github/file_commands/output -e GITHUB_STEP_SUMMARY=/github/file_commands/summary `+inputs+" "+actionImage+`
				cat files/*; echo "foreign files: [$(find . ! -user 1001)]"`, hub.Env()...)
		}
		expect(t, step(""), `"task":"who"`, "^```mermaid", `^foreign files: \[\]`)
		expect(t, step(`-e INPUT_TASK=who -e 'INPUT_INSTALL=id -u > /tmp/installed'`), "opened .*/pull/1", `^foreign files: \[\]`)
		expect(t, u.Run(hub.Dir, "git", "show", hub.Issues()[0].HeadSHA+":who.txt"), `\A1001 65534 0\z`)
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
			sed 's|install: npm .*|install: id -u > /tmp/installed|' "$REPO/.github/workflows/bloom.yml" > bloom.yml
			until [ -S podman.sock ]; do sleep 0.1; done`, "IMAGE="+actionImage, "SOURCE="+source(t), "REPO="+dir)
		act := func(event fakegithub.Event) string {
			u.Write("event.json", string(event.Payload))
			return e.sh(`cd "$REPO"; token=$GITHUB_TOKEN; unset GITHUB_TOKEN
				ACT_DISABLE_VERSION_CHECK=1 DOCKER_HOST=unix://$W/podman.sock "$ACT" $EVENT -e ../event.json -W $W/bloom.yml \
				--action-offline-mode --no-cache-server --container-daemon-socket - --pull=false --network host -P ubuntu-latest=$BASE \
				--local-repository bloom/action@v1=$W/action -s GITHUB_TOKEN=$token \
				--env GITHUB_SERVER_URL=$GITHUB_SERVER_URL --env GITHUB_API_URL=$GITHUB_API_URL --env GITHUB_REPOSITORY=$GITHUB_REPOSITORY`,
				append(hub.Env(), "REPO="+dir, "ACT="+kit.Tool(t, "actions/bin/act"), "EVENT="+event.Name, "BASE="+baseImage)...)
		}
		expect(t, act(hub.PushEvent()), "opened .*/pull/1", "side.* landed on", "Started the next run")
		expect(t, u.Run(hub.Dir, "git", "show", hub.Issues()[0].HeadSHA+":who.txt"), `\A65534 65534 0\z`)

		hub.SetRole("maintainer", "write")
		expect(t, act(hub.CommentEvent(1, hub.Comment(1, "maintainer", "/bloom status"))), "after.* landed on")
		if out := act(hub.CommentEvent(1, hub.Issues()[0].Comments[1].ID)); strings.Contains(out, "Job") {
			t.Errorf("Bloom's own comment started a job:\n%s", out)
		}
		if out := act(hub.PullEvent("closed", 1, "stranger/app")); strings.Contains(out, "Job") {
			t.Errorf("a fork's pull request started a job with a token that can write:\n%s", out)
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
        with: {version: v1.2.3, releases: "` + releases.URL + `"}
      - run: echo "found $(command -v bloom)"; bloom --version
`})
	u.Run(u.Home, "sh", "-ec", "mkdir action; cp -r '"+source(t)+"/setup' action")
	act := func() string {
		out, _ := u.Command(dir, "env", "ACT_DISABLE_VERSION_CHECK=1", "DOCKER_HOST=unix://"+u.Path("none.sock"), "act", "push", "--action-offline-mode", "--no-cache-server",
			"--container-daemon-socket", "-", "-P", "ubuntu-latest=-self-hosted", "-s", "GITHUB_TOKEN=none", "--local-repository", "bloom/action@v1="+u.Path("action")).CombinedOutput()
		return string(out)
	}
	expect(t, act(), `found .*/bloom\.\w+/bloom$`, "Job succeeded")
	u.Write("releases/v1.2.3/checksums.txt", "0000  bloom_1.2.3_linux_"+runtime.GOARCH+".tar.gz\n")
	expect(t, act(), "does not match checksums.txt", "Job failed")
}
