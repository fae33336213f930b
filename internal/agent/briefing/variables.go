package briefing

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bloom/action/internal/files/yamlfile"
	"github.com/bloom/action/internal/text/shellquote"
)

// variables returns the values for one template; of two with a name, the later wins.
func (r Request) variables(prompt TaskPrompt) map[string]string {
	values := map[string]string{}
	maps.Copy(values, prompt.Defaults)
	maps.Copy(values, r.Context)
	maps.Copy(values, ScopeVariables(r.Task.Scope))
	maps.Copy(values, ScopeVariables(prompt.Scope))
	maps.Copy(values, r.Task.Vars)
	maps.Copy(values, r.commands())
	values["AGENT_NAME"] = r.AgentName
	values["TASK_CLI"] = r.CLI
	values["SPECIAL_INSTRUCTIONS"] = list(r.Capabilities.SpecialInstructions)
	values["TESTS_AND_DOCS"] = r.testsAndDocs()
	values["SITUATION"] = r.situation()
	values["CONFLICTED_FILES"] = list(r.Conflicts)
	values["CONFLICTING_WORK"] = conflictingWork(r.ConflictsWith)
	if r.Task.ID != "" {
		values["TASK_TITLE"] = r.Task.Title
	}
	return values
}

// situation says who else is at work, and how much time there is.
func (r Request) situation() string {
	text := "Other agents are doing other tasks at the same time, and later tasks will build on yours."
	if r.Task.Job {
		text = "This task is the whole job, so nobody will finish what you leave."
	}
	if limit := r.Task.TimeLimit; limit > 0 {
		text += fmt.Sprintf(" You have %s, after which you are stopped and the attempt has failed.", yamlfile.Duration(limit))
	}
	return text
}

// ScopeVariables returns the variables that describe a scope. An empty scope has none.
func ScopeVariables(scope []string) map[string]string {
	if len(scope) == 0 {
		return nil
	}
	return map[string]string{"scopeFiles": strings.Join(scope, ", "), "scopeDirs": cmp.Or(strings.Join(folders(scope), ", "), "(none)")}
}

const testAndDocument = "Give new behaviour a test that fails without your change, and update the documentation that your change makes wrong."

// testsAndDocs asks for tests and documentation only as far as the task may change them.
func (r Request) testsAndDocs() string {
	scoped := len(r.Task.Scope) > 0
	for _, prompt := range r.Prompts {
		if prompt.Mode == modeAsk {
			return ""
		}
		scoped = scoped || len(prompt.Scope) > 0
	}
	if scoped {
		return testAndDocument + " Do both as far as the task's scope has room for them. If a test or a document outside it ought to change, leave it as it is and propose that."
	}
	return testAndDocument
}

// folders returns where patterns allow new files: the part of each before its first wildcard.
func folders(patterns []string) []string {
	var found []string
	for _, pattern := range patterns {
		excludes := strings.HasPrefix(pattern, "!")
		if wildcard := strings.IndexAny(pattern, "*?[{"); wildcard >= 0 {
			pattern = cmp.Or(pattern[:strings.LastIndex(pattern[:wildcard], "/")+1], "./")
		}
		if strings.HasSuffix(pattern, "/") && !excludes && !slices.Contains(found, pattern) {
			found = append(found, pattern)
		}
	}
	return found
}

// commands returns whole command lines, because an id can need quotes, or a
// "--" before it, which a template could not know.
func (r Request) commands() map[string]string {
	id := shellquote.Quote(r.Task.ID)
	if r.Task.ID == "" {
		id = "{{TASK_ID}}"
	}
	taskFlag := "--task " + id
	if strings.HasPrefix(r.Task.ID, "-") {
		taskFlag = "--task=" + id
	}
	done := r.command("done", r.Task.ID, id, "")
	if r.Step != nil {
		done = r.command("step done", r.Step.ID, shellquote.Quote(r.Step.ID), "")
	}
	return map[string]string{
		"DONE_COMMAND":    done,
		"APPROVE_COMMAND": r.command("approve", r.Task.ID, id+" 'What you ran, and what it showed'", ""),
		"REJECT_COMMAND":  r.command("reject", r.Task.ID, id+" 'Each fault, with its file and line'", ""),
		"SHOW_COMMAND":    r.command("show", r.Task.ID, id, ""),
		"BLOCK_COMMAND":   r.command("block", r.Task.ID, id, "--reason 'What stops you, and what would help'"),
		"NOTE_COMMAND":    r.command("note", r.Task.ID, id+" 'What you decided or found'", ""),
		"ADD_COMMAND":     r.command("add", "", "'What is wrong, where, and what to do'", ""),
		"ASK_COMMAND":     r.command("ask", r.AgentName, shellquote.Quote(r.AgentName)+" 'Your question'", taskFlag),
	}
}

func (r Request) command(name, firstArgument, arguments, flags string) string {
	bloom := cmp.Or(r.Program, r.CLI)
	words := []string{bloom, name, arguments, flags}
	if strings.HasPrefix(firstArgument, "-") {
		words = []string{bloom, name, flags, "--", arguments}
	}
	return strings.Join(slices.DeleteFunc(words, isEmpty), " ")
}

// SetVariable gives a variable a value, even one that the request's own fields fill.
func (r *Request) SetVariable(name, value string) {
	fields := map[string]*string{
		"AGENT_NAME": &r.AgentName, "TASK_CLI": &r.CLI, "TASKS_FILE": &r.TasksFile,
		"TASK_ID": &r.Task.ID, "TASK_TITLE": &r.Task.Title, "TASK_BRANCH": &r.Task.Branch,
	}
	if field, ok := fields[name]; ok {
		*field = value
	}
	if name == "TASK_CLI" {
		r.Program = value
	}
	variables := map[string]string{}
	maps.Copy(variables, r.Task.Vars)
	variables[name], r.Task.Vars = value, variables
}
