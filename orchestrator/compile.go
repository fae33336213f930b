package orchestrator

import (
	"github.com/bloom/action/compiler"
	"github.com/bloom/action/internal/agent/briefing"
)

// CompilePrompt compiles a built-in template, such as "agent-system", as a run does: with the templates
// that it includes, and the commands that it shows. A variable with no value stays as written.
func CompilePrompt(name string, options compiler.Options) (string, error) {
	template, err := briefing.Load(nil, name)
	if err != nil {
		return "", err
	}
	task := options.Task
	request := briefing.Request{
		Capabilities: options.Capabilities, AgentName: "{{AGENT_NAME}}", CLI: "bloom", TasksFile: task.TasksFile,
		Task: briefing.Task{ID: task.ID, Title: task.Title, Branch: task.Branch},
	}
	for variable, value := range options.Variables {
		request.SetVariable(variable, value)
	}
	prompt, err := briefing.Render(template, request)
	return prompt.Text, err
}
