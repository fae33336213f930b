package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"
)

// served is a running `bloom view`.
type served struct {
	t   *testing.T
	url string
}

func serve(t *testing.T, view *exec.Cmd) served {
	t.Helper()
	out, err := view.StdoutPipe()
	if err = cmp.Or(err, view.Start()); err != nil {
		t.Fatal(err)
	}
	view.Cancel = func() error { return view.Process.Signal(os.Interrupt) }
	t.Cleanup(func() { _ = view.Wait() })
	var address struct{ URL string }
	if err := json.NewDecoder(out).Decode(&address); err != nil || !strings.HasPrefix(address.URL, "http://127.0.0.1:") {
		t.Fatalf("it listens at %q: %v", address.URL, err)
	}
	return served{t, address.URL}
}

func (s served) send(request, body string, headers ...string) *http.Response {
	s.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	r.Header.Set("Content-Type", "application/json")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	r.Host = r.Header.Get("Host")
	response, err := (&http.Client{Timeout: time.Minute}).Do(r)
	if err != nil {
		s.t.Fatal(err)
	}
	return response
}

// expect matches the status and body of the reply against a pattern.
func (s served) expect(request, body, want string, headers ...string) {
	s.t.Helper()
	response := s.send(request, body, headers...)
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	if got := response.Status[:4] + string(text); !regexp.MustCompile("(?s)^" + want).MatchString(got) {
		s.t.Errorf("%s %v gave %s, want %s", request, headers, got, want)
	}
}

func TestViewAPI(t *testing.T) {
	t.Parallel()
	command := inRepository(t, `tasks:
  - {id: "../a b", agent: shell, instructions: echo hello}
  - {id: next, prompt: auth, depends_on: ["../a b"]}
`)
	succeed(t, command("sh", "-c", "echo One | bloom prompt store auth --file - && echo 'Two {{x}}' | bloom prompt store auth --file -"))
	succeed(t, command("sh", "-c", "bloom run --task '../a b'; test $? != 1"))
	question := strings.TrimSpace(succeed(t, command("bloom", "ask", "me", "Go on?", "--task", "next", "--type", "yes_no")))
	answer := "POST /api/questions/" + question + "/answer"
	s := serve(t, command("bloom", "view", "--port", "0", "--json"))

	s.expect("GET /", "", "200 <!doctype html>")
	s.expect("GET /api/plan", "", `200 .*"state":"done".*"state":"asking".*"critical_path":\["../a b","next"\].*"Go on\?"`)
	s.expect("GET /api/task/log?id=..%2Fa+b", "", `200 .*hello\\n.*"found":true`)
	s.expect("GET /api/task/log?id=next", "", "404 ")
	s.expect("GET /api/task/log?id=next&attempt=-1", "", "400 ")
	s.expect("GET /api/task?id=nxet", "", "404 .*did you mean")
	s.expect("GET /api/task/prompt?id=next", "", `200 .*Two \{\{x\}\}.*"prompts":\["auth v2"\],"unset":\["x"\]`)

	s.expect("GET /api/prompts", "", `200 \[\{"id":"auth","version":2,"created_by":"Test","plan_id":"default".*"source":"dynamic".*"id":"fix-bug"`)
	s.expect("GET /api/prompts/auth?version=1", "", `200 .*One\\n`)
	s.expect("GET /api/prompts/auth/history", "", `200 .*"version":1.*"version":2`)
	s.expect("GET /api/prompts/auth/diff", "", `200 .*-One\\n\+Two`)
	s.expect("GET /api/prompts/..%2F..%2Ftasks", "", "404 ")
	s.expect("POST /api/prompts/auth/deploy", "", `200 .*/plan-default-auth.prompt.md"`)

	// Knowing the port is not enough.
	port := served{t, s.url[:strings.LastIndex(s.url, "/")]}
	port.expect("GET /", "", "404 .*whole address")
	port.expect("GET /api/plan", "", "404 .*whole address")
	port.expect(answer, `{"answer": "no"}`, "404 .*whole address")
	page := s.send("GET ", "")
	defer page.Body.Close()
	if policy := page.Header.Get("Referrer-Policy"); page.Request.URL.String() != s.url+"/" || policy != "no-referrer" {
		t.Errorf("the page is at %s, with the referrer policy %q", page.Request.URL, policy)
	}

	// Another site can neither read nor write.
	s.expect("GET /api/plan", "", "403 ", "Host: site.example")
	s.expect("GET /", "", "403 ", "Host: localhost.site.example")
	s.expect("GET /api/plan", "", "200 ", "Host: localhost:8000")
	s.expect(answer, `{"answer": "no"}`, "403 ", "Origin: http://site.example")
	s.expect(answer, `{"answer": "no"}`, "403 ", "Sec-Fetch-Site: same-site")
	s.expect(answer, `{"answer": "no"}`, "415 ", "Content-Type: text/plain")

	s.expect(answer, `{"anwser": "yes"}`, "400 ")
	s.expect(answer, `{"answer": "maybe"}`, "409 .*yes or no")
	s.expect(answer, `{"answer": "yes"}`, `200 .*"answer":"yes"`)
	s.expect(answer, `{"answer": "no"}`, "409 ")
	s.expect("GET /api/questions", "", `200 .*"answer":"yes"`)
	s.expect("POST /api/task/retry?id=..%2Fa+b", "", "409 .*only a blocked task")
	s.expect("POST /api/task/stop?id=..%2Fa+b", "", "409 .*done already")
	s.expect("POST /api/task/stop?id=next", "", `200 .*"status":"blocked"`)
	s.expect("POST /api/task/retry?id=next", "", `200 .*"status":"ready_for_agent"`)
	s.expect("POST /api/task/interject?id=next", `{"text": "Mind the gap"}`, "200 ")
	s.expect("GET /api/task/prompt?id=next", "", "200 .*Mind the gap")
}

func TestViewServesEveryPlan(t *testing.T) {
	t.Parallel()
	command := inRepository(t, "defaults: {land: squash}\ntasks: [{id: a, agent: shell, instructions: echo a >>a}, {id: b, agent: shell, review: human, instructions: echo b >b}]\n")
	succeed(t, command("sh", "-c", "mkdir back front; cp tasks.yaml back; mv tasks.yaml front; git add -A; git commit -qm Two; bloom run -f back; test $? = 3"))
	s := serve(t, command("bloom", "view", "--port", "0", "--json"))

	s.expect("GET /api/repository", "", `200 .*"id":"back".*"state":"review".*"id":"front".*"needs_you":\[\{"plan":"back","task":"b"`)
	s.expect("GET /api/plan", "", "409 .*several plans")
	s.expect("GET /api/plan?plan=front", "", `200 .*"file":"front/tasks.yaml"`)
	s.expect("GET /api/plan?plan=middle", "", "404 .*no plan or job")
	s.expect("POST /api/task/approve?plan=back&id=b", `{"commit": "`+strings.Repeat("0", 40)+`"}`, "409 .*has newer work")
	s.expect("POST /api/ship/preview?plan=back", "", `200 .*"land":"squash".*"Would ship 1 task to main: a","1 task is not done`)
	s.expect("POST /api/ship?plan=back", "", "409 .*ship again to leave them out")
	s.expect("POST /api/task/amend?plan=back&id=a", `{"text": "Again", "drafts": ["gone"]}`, "409 .*sent or discarded")
	s.expect("POST /api/task/amend?plan=back&id=a", `{"text": "Again"}`, `200 .*"status":"done".*a is a script.*amend-work-of\."`)
}

func TestViewGivesACommentToTheTaskThatChangedItsLine(t *testing.T) {
	t.Parallel()
	command := inRepository(t, `defaults: {agent: shell, land: squash}
tasks:
  - {id: first, instructions: 'printf "%s\n" 1 two 3 4 5 6 7 8 9 >old'}
  - {id: second, depends_on: [first], instructions: 'printf "%s\n" 0 1 two 3 4 5 6 7 9 >old; mv old new'}
`)
	succeed(t, command("sh", "-ec", `printf '%s\n' 1 2 3 4 5 6 7 8 9 >old; git add -A; git commit -qm List; bloom run`))
	commits := strings.Fields(succeed(t, command("git", "rev-parse", "main", "bloom/plan/default")))
	s := serve(t, command("bloom", "view", "--port", "0", "--json"))
	comment := func(commit, place, want string) {
		t.Helper()
		s.expect("POST /api/drafts", `{"id": "d", "text": "Why?", "commit": "`+commit+`", `+place+`}`, want)
	}
	comment(commits[1], `"path": "new", "line": 1`, `200 .*"task":"second"`)
	comment(commits[1], `"path": "new", "line": 3`, `200 .*"task":"first"`)
	comment(commits[0], `"path": "new", "line": 2, "removed": true`, `200 .*"task":"first"`)
	comment(commits[0], `"path": "new", "line": 8, "removed": true`, `200 .*"task":"second"`)
	comment(commits[1], `"path": "new", "line": 5`, `200 .*"task":"second"`)
	comment(commits[1], `"path": "new", "line": 3, "task": "second"`, `200 .*"task":"second"`)
	comment(commits[1], `"path": "tasks.yaml", "line": 1`, "409 .*no task has landed a change to tasks.yaml")
}

func TestViewKeepsADraftFromTheTaskOfALaterRound(t *testing.T) {
	t.Parallel()
	command := inRepository(t, "tasks: [{id: a, agent: shell, instructions: echo a >a}]\n")
	succeed(t, command("bloom", "run"))
	commit := strings.TrimSpace(succeed(t, command("git", "rev-parse", "bloom/plan/default")))
	s := serve(t, command("bloom", "view", "--port", "0", "--json"))
	draft := `{"id": "d", "task": "a", "path": "a", "line": 1, "commit": "` + commit + `", `
	s.expect("POST /api/drafts", draft+`"text": "Why?"}`, "200 ")
	succeed(t, command("sh", "-ec", "bloom ship; bloom close"))
	s.expect("GET /api/drafts", "", `200 .*"text":"Why\?","created":"[^"]*","at":{"path":"a","line":1}}`)

	succeed(t, command("sh", "-ec", `echo 'tasks: [{id: a, agent: shell, instructions: echo b >b}]' >tasks.yaml; bloom apply`))
	s.expect("POST /api/drafts", draft+`"text": "Why so?", "previous": "Why?"}`, "200 ")
	s.expect("GET /api/drafts", "", `200 .*"text":"Why so\?".*"round_ended":true`)
}

func TestViewShipsOnlyWhatItsPreviewNamed(t *testing.T) {
	t.Parallel()
	command := inRepository(t, "tasks: [{id: a, agent: shell, instructions: echo a >a}, {id: b, agent: shell, instructions: echo b >b}, {id: c, agent: shell, instructions: echo c}]\n")
	s := serve(t, command("bloom", "view", "--port", "0", "--json"))
	landAndPreview := func(id string) string {
		succeed(t, command("bloom", "run", "--task", id))
		var preview struct{ Landed json.RawMessage }
		if err := json.Unmarshal([]byte(succeed(t, command("bloom", "ship", "--dry-run", "--json"))), &preview); err != nil {
			t.Fatal(err)
		}
		return `{"partial": true, "landed": ` + string(preview.Landed) + `}`
	}
	earlier, later := landAndPreview("a"), landAndPreview("b")
	s.expect("POST /api/ship", earlier, "409 .*new work of b has landed")
	s.expect("POST /api/ship", later, `200 .*"tasks":\["a","b"\]`)
	s.expect("GET /api/summary", "", `200 .*"shipped":true,"paths":\["a"\]`)
}

func TestViewShowsAnotherClonesWork(t *testing.T) {
	t.Parallel()
	command := inRepository(t, "tasks: [{id: a, agent: shell, instructions: echo hello}]\n")
	succeed(t, command("sh", "-ec", `echo 'remote: origin' >bloom.config.yaml; git add -A; git commit -qm Share
		git init -q --bare ~/remote; git remote add origin ~/remote; git push -q origin main; bloom apply; git clone -q ~/remote ~/other`))
	s := serve(t, command("bloom", "view", "--port", "0", "--json"))
	response := s.send("GET /api/events", "")
	defer response.Body.Close()
	events := bufio.NewScanner(response.Body)
	await := func(text string) {
		t.Helper()
		for !strings.Contains(events.Text(), text) {
			if !events.Scan() {
				t.Fatalf("no event has %s: %v", text, events.Err())
			}
		}
	}
	await(`"state":"ready"`)
	succeed(t, command("sh", "-c", "cd ~/other && bloom run"))
	await(`"state":"done"`)
	s.expect("GET /api/task/log?id=a", "", `200 .*"found":false`)
}

func TestViewNamesAMissingAgentBeforeAnyRun(t *testing.T) {
	t.Parallel()
	command := inRepository(t, "tasks: [{id: a, agent: goose}, {id: b, agent: shell, instructions: 'true'}]\n")
	s := serve(t, command("bloom", "view", "--port", "0", "--json"))
	s.expect("GET /api/repository", "", `200 .*"needs_you":\[\{"plan":"default","task":"a","text":"goose is not installed[^}]*\}\]`)
	s.expect("GET /api/plan", "", `200 .*"id":"a".*"state":"waiting".*"id":"b".*"state":"ready"`)
}

func TestViewRefusesInThePagesWords(t *testing.T) {
	t.Parallel()
	command := inRepository(t, "defaults: {verify: ['true']}\ntasks: [{id: a, agent: shell, instructions: echo a >a}]\n")
	succeed(t, command("sh", "-ec", "sed -i.old s/true/:/ tasks.yaml; bloom run; mv tasks.yaml.old tasks.yaml"))
	s := serve(t, command("bloom", "view", "--port", "0", "--json"))
	s.expect("POST /api/ship", `{"pr": true}`, "409 .*has no remote to open a pull request on")
	succeed(t, command("sh", "-ec", `git init -q --bare .git/remote.git; git remote add origin .git/remote.git; echo 'remote: origin' >bloom.config.yaml
		git add bloom.config.yaml; git commit -qm Share; git push -qu origin HEAD; bloom sync`))

	s = serve(t, command("bloom", "view", "--port", "0", "--json", "--no-sync"))
	s.expect("POST /api/ship", "", "409 .*cannot be done until `bloom view` is started without --no-sync")
	s = serve(t, command("bloom", "view", "--port", "0", "--json"))
	s.expect("POST /api/ship/preview", "", "409 .*a landed before the plan was shared.*run `bloom advance`")
	succeed(t, command("sh", "-ec", "bloom advance; git clone -q .git/remote.git ~/other"))
	s = serve(t, command("sh", "-c", "cd ~/other && exec bloom view --port 0 --json"))
	s.expect("POST /api/ship", "", "409 .*and run `bloom ship --trust` in a terminal")
	s.expect("POST /api/task/reject?id=a", `{"text": "Wrong"}`, "409 .*and run `bloom reject a REASON --trust` in a terminal")
	s.expect("POST /api/task/reject?id=a", `{"drop": true}`, "409 .*and run `bloom drop a --trust` in a terminal")

	succeed(t, command("sh", "-ec", "cd ~/other; bloom ship --trust"))
	s.expect("POST /api/task/reject?id=a", `{"dry_run": true}`, "409 .*does not take it out; choose “Ask for changes”\"")
}
