package briefing

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/bloom/action/internal/text/shellquote"
)

// variables returns the values for one template; of two with a name, the later wins.
func (r Request) variables(prompt TaskPrompt) map[string]string {
	values := map[string]string{}
	maps.Copy(values, prompt.Defaults)
	maps.Copy(values, r.Context)
	scope := prompt.Scope
	if len(scope) == 0 {
		scope = r.Task.Scope
	}
	if len(scope) > 0 {
		values["scopeFiles"] = strings.Join(scope, ", ")
		values["scopeDirs"] = cmp.Or(strings.Join(folders(scope), ", "), "(none)")
	}
	maps.Copy(values, r.Task.Vars)
	maps.Copy(values, r.commands())
	values["AGENT_NAME"] = r.AgentName
	values["TASK_CLI"] = r.CLI
	values["CONFLICTED_FILES"] = list(r.Conflicts)
	if r.Task.ID != "" {
		values["TASK_TITLE"] = r.Task.Title
	}
	return values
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
		"ASK_COMMAND":     r.command("ask", r.AgentName, shellquote.Quote(r.AgentName)+" 'Your question'", taskFlag),
	}
}

func (r Request) command(name, firstArgument, arguments, flags string) string {
	words := []string{r.CLI, name, arguments, flags}
	if strings.HasPrefix(firstArgument, "-") {
		words = []string{r.CLI, name, flags, "--", arguments}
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
	variables := map[string]string{}
	maps.Copy(variables, r.Task.Vars)
	variables[name], r.Task.Vars = value, variables
}
