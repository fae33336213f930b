package action

import (
	"context"
	"embed"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/command/workspace"
	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/files/workflows"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/prs"
)

// WorkflowFile is where the workflow goes, from the repository's root.
const WorkflowFile = workflows.Bloom

// validationFile is a workflow of its own, since only a whole workflow can be limited to certain paths.
const validationFile = workflows.Dir + "/bloom-validate.yml"

const scheduleFile = workflows.Dir + "/bloom-schedule.yml"

//go:embed *.yml.tmpl
var templates embed.FS

// Setup is what a repository needs to run its plans in Actions.
type Setup struct {
	// Files are the workflows to write. There are none if the repository has Bloom's already.
	Files []workspace.File
	// Secrets are the keys that the plans' agents need.
	Secrets []string
	// Advice is what the user has to see to themselves.
	Advice []string
}

// workflowValues fill the templates.
type workflowValues struct {
	Name, DefaultBranch string
	// Checks are the names of the repository's other workflows that can check a pull request.
	Checks []string
	// Branches are those that tasks name for their pull requests.
	Branches []string
	Install  []string
	Secrets  []string
	// DefaultAgent is set if tasks that name no agent should get another than Bloom's default.
	DefaultAgent string
	// OnRunner is why workers cannot run in the action's container, or "". Sandbox is whether a task has one.
	OnRunner string
	Sandbox  bool
}

// Prepare returns the setup for the repository that holds dir, or for a new one.
func Prepare(ctx context.Context, dir string) (Setup, error) {
	var setup Setup
	values := workflowValues{Name: prs.Workflow, DefaultBranch: "main"}
	agents := []string{config.DefaultAgent}
	registry, err := agent.Load()
	if p, openErr := project.Open(ctx, project.Options{Dir: dir, NoSync: true}); openErr == nil {
		defer p.Close()
		if _, err := os.Lstat(p.Path(WorkflowFile)); err == nil {
			return setup, nil
		}
		tasks := tasksIn(p)
		values.DefaultBranch, values.Branches = p.Home.DefaultBranch(ctx), namedBranches(tasks)
		agents, values.DefaultAgent = agentsOf(tasks, p.AgentFor("", ""))
		for _, workflow := range workflows.Read(os.DirFS(p.Home.Dir())) {
			if workflow.Name != prs.Workflow && (workflow.On("pull_request") || workflow.On("push")) {
				values.Checks = append(values.Checks, workflow.Name)
			}
		}
		values.Sandbox = slices.ContainsFunc(tasks, func(t *plan.Task) bool { return t.Sandbox != nil })
		if tool := toolOutsideImage(p.Home.Dir(), tasks); values.Sandbox {
			values.OnRunner = "the action's container cannot have a sandbox"
		} else if tool != "" {
			values.OnRunner = "the action's container has no " + tool
		}
		setup.Advice = pushOnlyAdvice(p.Home.Dir())
		registry, err = p.Agents()
	}
	if err != nil {
		return setup, err
	}
	for _, name := range agents {
		definition, err := registry.Get(name)
		if err != nil {
			setup.Advice = append(setup.Advice, err.Error())
			continue
		}
		if definition.Install == "" || strings.HasPrefix(definition.Install, "see ") {
			setup.Advice = append(setup.Advice, "Bloom does not know how to install "+name+"; add the command to `install` in "+WorkflowFile)
		} else {
			values.Install = append(values.Install, definition.Install)
		}
		if definition.KeyVariable == "" {
			setup.Advice = append(setup.Advice, "Bloom does not know which key "+name+" needs; add it to `env` in "+WorkflowFile)
		} else if !slices.Contains(values.Secrets, definition.KeyVariable) {
			values.Secrets = append(values.Secrets, definition.KeyVariable)
		}
	}
	setup.Secrets = values.Secrets
	setup.Files, err = render(values)
	return setup, err
}

func tasksIn(p *project.Project) (tasks []*plan.Task) {
	inherited := plan.Additions{Inherited: plan.Inherited{Defaults: p.Config.DefaultsText}}
	documents := []*plan.Document{plan.ParseWith(project.DefaultFile, []byte(project.NoDefaults), inherited)} // A job needs no plan.
	for _, file := range project.PlansUnder(p.Home.Dir(), nil) {
		content, _ := os.ReadFile(p.Path(file)) // `bloom validate` reports a plan that cannot be read.
		documents = append(documents, plan.ParseWith(file, content, inherited))
	}
	for _, document := range documents {
		defaults := document.Defaults
		tasks = append(append(tasks, document.Tasks...), &plan.Task{Agent: "shell", Sandbox: defaults.Sandbox, Setup: defaults.Setup, Verify: defaults.Verify})
		if document.Defaults.Agent != "" { // Jobs and added tasks get this agent, even if no written task does.
			tasks = append(tasks, &plan.Task{Agent: document.Defaults.Agent})
		}
	}
	return tasks
}

// runnerTools are the toolchains that a hosted runner has and the action's image lacks, each with the file that marks a project of its kind.
var runnerTools = []struct{ command, file string }{
	{"go", "go.mod"}, {"cargo", "Cargo.toml"}, {"mvn", "pom.xml"}, {"gradle", "gradlew"}, {"java", "build.gradle"},
	{"bundle", "Gemfile"}, {"composer", "composer.json"}, {"dotnet", "global.json"}, {"swift", "Package.swift"}, {"docker", ""},
}

// toolOutsideImage returns a tool that the project needs and the action's image lacks, or "".
func toolOutsideImage(root string, tasks []*plan.Task) string {
	used := map[string]bool{}
	for _, task := range tasks {
		for _, line := range slices.Concat(task.Setup, task.Verify) {
			for command := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(";&|(\n", r) }) {
				program, _, _ := strings.Cut(strings.TrimSpace(command), " ")
				used[program] = true
			}
		}
	}
	for _, tool := range runnerTools {
		if _, err := os.Stat(filepath.Join(root, tool.file)); used[tool.command] || tool.file != "" && err == nil {
			return tool.command
		}
	}
	return ""
}

func namedBranches(tasks []*plan.Task) (branches []string) {
	for _, task := range tasks {
		if task.OpenPR && task.Branch != "" && !slices.Contains(branches, task.Branch) {
			branches = append(branches, task.Branch)
		}
	}
	return branches
}

// agentsOf returns the coding agents that a job needs. A job cannot see the user's own configuration, so their
// preferred agent has to be named in the workflow. That would override the tasks, so it is done only if none names an agent.
func agentsOf(tasks []*plan.Task, preferred string) (agents []string, defaultAgent string) {
	usesDefault := false
	for _, task := range tasks {
		usesDefault = usesDefault || task.Agent == "" && !task.Checkpoint
		if task.Agent != "" && task.Agent != "shell" && !slices.Contains(agents, task.Agent) {
			agents = append(agents, task.Agent)
		}
	}
	switch {
	case len(agents) == 0 && preferred != config.DefaultAgent:
		return []string{preferred}, preferred
	case len(agents) == 0, usesDefault && !slices.Contains(agents, config.DefaultAgent):
		agents = append(agents, config.DefaultAgent)
	}
	return agents, ""
}

// pushOnlyAdvice warns of each workflow that will never check a pull request that the job's own token has pushed.
func pushOnlyAdvice(root string) (advice []string) {
	for _, workflow := range workflows.Read(os.DirFS(root)) {
		if workflow.OnlyOnPush(plan.TaskBranch("plan", "task")) {
			advice = append(advice, workflow.File+" runs only on push, and what a job pushes with its own token starts no workflow; "+
				"add pull_request to its `on`, or give Bloom another `github-token`")
		}
	}
	return advice
}

func render(values workflowValues) (files []workspace.File, err error) {
	parsed, err := template.New("").Delims("<%", "%>").Funcs(template.FuncMap{
		"patterns": asPatterns,
		"list":     func(items ...string) []string { return items },
		// This is how a workflow's expressions quote text.
		"quote": func(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" },
		"lines": func(text string) []string { return strings.Split(strings.TrimSpace(text), "\n") },
	}).ParseFS(templates, "*.yml.tmpl")
	if err != nil {
		return nil, err
	}
	for _, file := range [][2]string{{WorkflowFile, "workflow.yml.tmpl"}, {scheduleFile, "schedule.yml.tmpl"}, {validationFile, "validate.yml.tmpl"}} {
		var text strings.Builder
		if err := parsed.ExecuteTemplate(&text, file[1], values); err != nil {
			return nil, err
		}
		files = append(files, workspace.File{Path: file[0], Content: text.String()})
	}
	return files, nil
}

// asPatterns returns names as the items of a YAML list, with what a workflow's filter would take for a wildcard escaped.
func asPatterns(names []string) string {
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "+", `\+`, "[", `\[`, "]", `\]`, "!", `\!`)
	var items []string
	for _, name := range names {
		quoted, _ := json.Marshal(escape.Replace(name)) // JSON is YAML, whatever a name holds.
		items = append(items, string(quoted))
	}
	return strings.Join(items, ", ")
}
