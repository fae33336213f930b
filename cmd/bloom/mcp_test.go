package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bloom/action/internal/testkit/scratch"
)

// inRepository returns a function that prepares commands to run in a new repository with the given plan.
func inRepository(t *testing.T, plan string) func(name string, args ...string) *exec.Cmd {
	t.Helper()
	bin, _, _ := strings.Cut(os.Getenv("PATH"), string(os.PathListSeparator))
	dir, env := t.TempDir(), scratch.Env(t, bin, scratch.Tools(t))
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), name, args...)
		cmd.Dir, cmd.Env = dir, env
		return cmd
	}
	if err := os.WriteFile(filepath.Join(dir, "tasks.yaml"), []byte(plan), 0o644); err != nil {
		t.Fatal(err)
	}
	succeed(t, command("sh", "-c", "git init -q && git add -A && git commit -qm Start"))
	return command
}

func succeed(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, out)
	}
	return string(out)
}

func TestMCP(t *testing.T) {
	t.Parallel()
	command := inRepository(t, "tasks:\n  - {id: hub}\n  - {id: auth, phase: 2, steps: [{id: auth.1, instruction: Begin}]}\n")
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil)
	session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: command("bloom", "mcp")}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	call := func(tool, arguments, want string) []string {
		t.Helper()
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
		if err != nil {
			t.Fatalf("%s %s: %v", tool, arguments, err)
		}
		text := result.Content[0].(*mcp.TextContent).Text
		if result.IsError {
			text = "error: " + text
		}
		match := regexp.MustCompile(want).FindStringSubmatch(text)
		if match == nil {
			t.Fatalf("%s %s gave %s, want %s", tool, arguments, text, want)
		}
		return match
	}
	prompt := func(action, data, want string) {
		t.Helper()
		call("memory_context", `{"action": "`+action+`", "type": "dynamic_prompt", "data": `+data+`}`, want)
	}
	planContext := func(action, data, want string) {
		t.Helper()
		call("memory_context", `{"action": "`+action+`", "type": "plan_context", "data": `+data+`}`, want)
	}

	call("list_tasks", `{}`, `"index":2,"id":"auth"`)
	call("get_task", `{"task_id": "ath"}`, `^error: .*did you mean "auth"`)
	prompt("store", `{"prompt_id": "jwt", "version": 1, "target_agent": "Executor", "content": "Old", "phase": 2, "step_indices": [2]}`, `"version":1.*"tasks":\["auth"\]`)
	prompt("store", `{"prompt_id": "jwt", "version": 1, "changes": "Design", "content": "Follow {{architectureContext}} on {{port}}"}`, `"version":2`)
	prompt("store", `{"prompt_id": "jwt", "content": "<!-- @endif -->"}`, `^error: content:line 1: Unexpected @endif`)
	prompt("get", `{"prompt_id": "jwt", "version": 1}`, `Old`)
	prompt("history", `{"prompt_id": "jwt"}`, `"changes":"Design"`)
	planContext("store", `{"key": "architectureContext", "value": "the hexagon"}`, `^Stored architectureContext$`)
	planContext("store", `{"port": 8080, "spare": "x"}`, `^Stored port, spare$`)
	planContext("delete", `{"key": "spare"}`, `^Deleted`)
	planContext("list", `{}`, `^\{"architectureContext":"the hexagon","port":"8080"\}$`)
	if got := succeed(t, command("bloom", "prompt", "compile", "claude", "--template", "jwt")); !strings.Contains(got, "Follow the hexagon on 8080") {
		t.Errorf("the compiled prompt is %q", got)
	}

	path := call("deploy_prompt", `{"prompt_id": "jwt"}`, `"path":"(.*/plan-default-jwt.prompt.md)"`)[1]
	if _, err := os.Stat(path); err != nil {
		t.Error(err)
	}
	prompt("archive", `{"prompt_id": "jwt"}`, `^Archived jwt v2$`)
	if _, err := os.Stat(path); err == nil {
		t.Error("the archived prompt is still deployed")
	}

	call("ask_question", `{"task_id": "auth", "question": "Which?", "type": "yes_no", "choices": ["a", "b"]}`, `^error: .*has no choices`)
	id := call("ask_question", `{"task_id": "auth", "question": "Which?", "choices": ["a", "b"]}`, `"id":"(q-\w+)"`)[1]
	call("get_answer", `{"question_id": "`+id+`"}`, `"status":"pending"`)
	succeed(t, command("bloom", "answer", id, "2"))
	call("get_answer", `{"question_id": "`+id+`"}`, `"answer":"b"`)
	call("report_progress", `{"task_id": "auth", "note": "Halfway", "status": "done", "step_id": "auth.1"}`, `^auth.1 is reported done$`)
	call("report_progress", `{"task_id": "auth", "status": "todo"}`, `^error: `)
	call("get_task", `{"task_id": "auth"}`, `"instruction":"Begin","status":"done".*"Halfway"`)

	id = call("propose_task", `{"text": "Rotate the keys", "after": ["auth"]}`, `^rotate-keys is a proposal.* (q-\w+) `)[1]
	call("get_task", `{"task_id": "rotate-keys"}`, `^error: no task`)
	succeed(t, command("bloom", "answer", id, "yes"))
	call("get_task", `{"task_id": "rotate-keys"}`, `"depends_on":\["auth"\].*"instructions":"Rotate the keys"`)
}
