package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/testkit/fakegithub"
	"github.com/bloom/action/internal/testkit/scratch"
)

// siteConfig defines an agent that keeps each prompt as $OUT/TASK.N, runs the repository's agent.sh, and reports done.
const siteConfig = `remote: origin
agents:
  scripted:
    command: [sh, -ec, 'N=1; while [ -e "$OUT/$BLOOM_TASK.$N" ]; do N=$((N+1)); done; cat >"$OUT/$BLOOM_TASK.$N"; . ./agent.sh; bloom done "$BLOOM_TASK"']
`

// site is a repository on a fake GitHub, with a maintainer's clone of it.
type site struct {
	*fakegithub.Server
	t          *testing.T
	clone, out string
	path       []string
	// env is the maintainer's, who has a token.
	env []string
}

func newSite(t *testing.T, tasks, agent string) *site {
	long(t)
	bin, _, _ := strings.Cut(os.Getenv("PATH"), string(os.PathListSeparator))
	s := &site{Server: fakegithub.Start(t), t: t, clone: t.TempDir(), out: t.TempDir(), path: []string{bin, scratch.Tools(t)}}
	s.env = slices.Concat(scratch.Env(t, s.path...), scratch.Markers(s.out), []string{"GH_ENTERPRISE_TOKEN=" + fakegithub.Token})
	s.SetRole("maintainer", "write")
	s.write("tasks.yaml", tasks)
	s.write("agent.sh", agent)
	s.write("bloom.config.yaml", siteConfig+"forge: {kind: github}\n")
	s.sh("git init -q; git remote add origin " + strings.Replace(s.CloneURL, "://", "://x:"+fakegithub.Token+"@", 1) +
		"; bloom init --github --no-hooks; git add -A; git commit -qm Start; git push -q -u origin main")
	return s
}

// long marks a test that talks to the fake GitHub. Each fetch and push there starts several processes, so -short leaves it out.
func long(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs without -short")
	}
	t.Parallel()
}

func (s *site) write(name, content string) {
	if err := os.WriteFile(filepath.Join(s.clone, name), []byte(content), 0o644); err != nil {
		s.t.Fatal(err)
	}
}

// shell returns a script's output and exit code.
func (s *site) shell(dir string, env []string, script string) (string, int) {
	cmd := exec.CommandContext(s.t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, env
	out, _ := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), cmd.ProcessState.ExitCode()
}

// exits runs a script as the maintainer, and checks its exit code and output.
func (s *site) exits(code int, script string, patterns ...string) string {
	s.t.Helper()
	out, got := s.shell(s.clone, s.env, script)
	if got != code {
		s.t.Fatalf("%s exited with %d, want %d:\n%s", script, got, code, out)
	}
	s.expect(out, patterns...)
	return out
}

func (s *site) sh(script string, patterns ...string) string {
	s.t.Helper()
	return s.exits(0, script, patterns...)
}

// origin runs git on the server's repository.
func (s *site) origin(args string, patterns ...string) string {
	s.t.Helper()
	return s.sh("git -C "+s.Dir+" "+args, patterns...)
}

// expect checks that text matches each pattern, or with a leading ! that it does not.
func (s *site) expect(text string, patterns ...string) {
	s.t.Helper()
	for _, pattern := range patterns {
		if rest, negated := strings.CutPrefix(pattern, "!"); regexp.MustCompile("(?m)"+rest).MatchString(text) == negated {
			s.t.Fatalf("want %s in:\n%s", pattern, text)
		}
	}
}

func (s *site) task(id string) (view ledger.TaskView) {
	s.t.Helper()
	if err := json.Unmarshal([]byte(s.sh("bloom show --json "+id+" 2>/dev/null")), &view); err != nil {
		s.t.Fatal(err)
	}
	return view
}

// thread returns the newest pull request or issue with a title.
func (s *site) thread(title string) fakegithub.Issue {
	s.t.Helper()
	for _, issue := range slices.Backward(s.Issues()) {
		if strings.HasPrefix(issue.Title, title) {
			return issue
		}
	}
	s.t.Fatalf("nothing is titled %q: %+v", title, s.Issues())
	return fakegithub.Issue{}
}

// said checks that Bloom's comments in a thread are just those that match the patterns, in order.
func (s *site) said(title string, patterns ...string) {
	s.t.Helper()
	comments := slices.DeleteFunc(s.thread(title).Comments, func(c fakegithub.Comment) bool { return c.Author != fakegithub.Bot })
	if len(comments) != len(patterns) {
		s.t.Fatalf("want %q, got %+v", patterns, comments)
	}
	for i, comment := range comments {
		s.expect(comment.Body, patterns[i])
	}
}

// turns checks which turns agents have taken so far, as TASK.N.
func (s *site) turns(want string) {
	s.t.Helper()
	if got := strings.Join(strings.Fields(s.sh(`ls "$OUT"`)), " "); got != want {
		s.t.Fatalf("the turns are %q, want %q", got, want)
	}
}

// job is a step that has run.
type job struct {
	log, summary string
	code         int
	outputs      map[string]string
}

const checkoutMain = "git clone -q --depth=1 $GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git .; git remote set-head origin -d; "

// job runs the action on a new machine, after a script that stands for the earlier steps.
func (s *site) job(run int64, event fakegithub.Event, steps string, variables ...string) job {
	s.t.Helper()
	temp := s.t.TempDir()
	if err := os.WriteFile(temp+"/event.json", event.Payload, 0o644); err != nil {
		s.t.Fatal(err)
	}
	env := slices.Concat(slices.DeleteFunc(s.Env(), func(v string) bool { return strings.HasPrefix(v, "GITHUB_TOKEN=") }), []string{
		"HOME=" + s.t.TempDir(), "PATH=" + strings.Join(s.path, ":"), "GIT_CONFIG_NOSYSTEM=1", "CI=true", "GITHUB_ACTIONS=true",
		"GITHUB_EVENT_NAME=" + event.Name, "GITHUB_EVENT_PATH=" + temp + "/event.json", fmt.Sprint("GITHUB_RUN_ID=", run),
		"GITHUB_OUTPUT=" + temp + "/output", "GITHUB_STEP_SUMMARY=" + temp + "/summary",
		"GITHUB_WORKFLOW_REF=" + fakegithub.Repository + "/.github/workflows/bloom.yml@refs/heads/main",
	}, scratch.Markers(s.out), variables)
	j := job{outputs: map[string]string{}}
	j.log, j.code = s.shell(s.t.TempDir(), env, steps+"exec env INPUT_GITHUB-TOKEN="+fakegithub.Token+" INPUT_JOB-TOKEN=${JOB_TOKEN:-"+fakegithub.Token+"} bloom action")
	summary, _ := os.ReadFile(temp + "/summary")
	outputs, _ := os.ReadFile(temp + "/output")
	for _, match := range regexp.MustCompile(`(?m)^([\w-]+)<<\w+\n(.*)\n`).FindAllStringSubmatch(string(outputs), -1) {
		j.outputs[match[1]] = match[2]
	}
	j.summary = string(summary)
	return j
}

// workflow runs the jobs that an event starts, all of which must pass, and returns them.
func (s *site) workflow(event fakegithub.Event) []job {
	s.t.Helper()
	run := s.SetWorkflowRun(ledger.NewID(""), "Bloom", "")
	jobs := []job{s.job(run, event, checkoutMain)}
	var matrix struct{ Include []struct{ Plan, Task string } }
	if err := json.Unmarshal([]byte(jobs[0].outputs["matrix"]), &matrix); err != nil || jobs[0].outputs["ready"] != fmt.Sprint(len(matrix.Include)) {
		s.t.Fatalf("the outputs are %v (%v):\n%s", jobs[0].outputs, err, jobs[0].log)
	}
	for _, row := range matrix.Include {
		jobs = append(jobs, s.job(run, event, checkoutMain, "INPUT_PLAN="+row.Plan, "INPUT_TASK="+row.Task))
	}
	for _, j := range jobs {
		if j.code != 0 {
			s.t.Fatalf("a job on %s failed:\n%s", event.Name, cmp.Or(j.log, "with no log"))
		}
	}
	return jobs
}
