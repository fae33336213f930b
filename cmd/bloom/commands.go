package main

import (
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/bloom/action/internal/files/plan"
)

// command is a top-level command. Its grammar is a kong struct whose Help gives an example.
type command struct {
	group, name, summary string
	grammar              interface{ Help() string }
}

func commands() []command {
	return []command{
		{"Run", "demo", "Make a small repository and plan, and run it. Needs no key or network.", &demoCmd{}},
		{"Run", "do", "Do one job now, on a branch of its own. Needs no plan.", &doCmd{}},
		{"Run", "run", "Work the plan until nothing more can move.", &runCmd{}},
		{"Run", "advance", "Do what is due, without starting agents.", &advanceCmd{}},
		{"Run", "action", "Be a step of a GitHub Actions job.", &actionCmd{}},
		{"Run", "apply", "Adopt the plan's file as it stands.", &applyCmd{}},
		{"Run", "sync", "Exchange state with the remote.", &syncCmd{}},
		{"Run", "log", "Show what has happened, newest first.", &logCmd{}},
		{"Run", "logs", "Show what a task's agent printed.", &logsCmd{}},
		{"Run", "export", "Print the plan and its progress as one file.", &exportCmd{}},
		{"Run", "gc", "Remove what finished tasks and dead runners have left behind.", &gcCmd{}},
		{"Run", "dashboard", "Watch and steer the plan in the terminal.", &dashboardCmd{}},
		{"Run", "view", "Show the plan in a browser, or print its graph.", &viewCmd{}},

		{"Review", "status", "Show what needs you, what each task did, and what to type next.", &statusCmd{}},
		{"Review", "diff", "Show what a task or the plan has changed.", &diffCmd{}},
		{"Review", "approve", "Let work land that waits for a review.", &approveCmd{}},
		{"Review", "reject", "Take a task's work out, with all that builds on it, and have it done again.", &rejectCmd{}},
		{"Review", "catch-up", "Merge the default branch into the plan's.", &catchUpCmd{}},
		{"Review", "ship", "Land the plan on the default branch, or open its pull request.", &shipCmd{}},
		{"Review", "close", "End the plan's round, so that its file can hold the next plan.", &closeCmd{}},
		{"Review", "why", "Show the task behind a line of code.", &whyCmd{}},

		{"Tasks", "add", "Add a task to the plan, and print its id.", &addCmd{}},
		{"Tasks", "list", "List the tasks.", &listCmd{}},
		{"Tasks", "show", "Show one task.", &showCmd{}},
		{"Tasks", "next", "List the tasks that can start now.", &nextCmd{}},
		{"Tasks", "validate", "Report every problem in the plan's file.", &validateCmd{}},
		{"Tasks", "agents", "List the agent names in the plan, with their tasks.", &agentsCmd{}},
		{"Tasks", "ready", "Make a task ready for an agent.", &markCmd{status: plan.Ready}},
		{"Tasks", "start", "Take a task yourself, so that no agent does.", &markCmd{status: plan.InProgress}},
		{"Tasks", "done", "Finish a task, or as its agent report it finished.", &doneCmd{}},
		{"Tasks", "block", "Block a task.", &blockCmd{}},
		{"Tasks", "todo", "Put a task back to do.", &markCmd{status: plan.Todo}},
		{"Tasks", "assign", "Give a task to a named agent.", &assignCmd{}},
		{"Tasks", "note", "Add a note to a task.", &noteCmd{}},
		{"Tasks", "reset", "Make a task ready again, with all its attempts.", &resetCmd{}},
		{"Tasks", "step", "Show and change the steps of a task.", &stepCmd{}},

		{"People", "ask", "Ask a person a question, and print its id.", &askCmd{}},
		{"People", "questions", "List the questions that wait for an answer.", &questionsCmd{}},
		{"People", "answer", "Answer a question.", &answerCmd{}},
		{"People", "wait-answer", "Wait for a question's answer, and print it.", &waitAnswerCmd{}},
		{"People", "clear-answered", "Remove the questions whose answers have been used.", &clearAnsweredCmd{}},
		{"People", "interject", "Send a running agent a message, or take over its conversation.", &interjectCmd{}},

		{"Prompts", "prompt", "Compile, validate, store and deploy prompts.", &promptCmd{}},
		{"Prompts", "mcp", "Serve tools for prompts, tasks and questions to an agent, on stdio.", &mcpCmd{}},
		{"Prompts", "hooks", "Install git hooks that validate commits and advance the plan.", &hooksCmd{}},
		{"Workspace", "init", "Set this repository up for Bloom, or make a workspace.", &initCmd{}},
		{"Workspace", "setup", "Prepare a fresh clone of a workspace.", &setupCmd{}},
		{"Workspace", "repo", "Keep the repositories that plans work in.", &repoCmd{}},
		{"Workspace", "agent", "List and check the agent CLIs.", &agentCmd{}},
		{"Workspace", "config", "Show and change settings.", &configCmd{}},
		{"Workspace", "schema", "Print the JSON Schema of tasks.yaml.", &schemaCmd{}},
		{"Workspace", "doctor", "Look for what would stop a run, and say how to mend it.", &doctorCmd{}},
		{"Workspace", "sandbox", "Open a shell in the sandbox, to find out what your build needs there.", &sandboxCmd{}},
		{"Workspace", "completions", "Print the completion script for a shell.", &completionsCmd{}},
		{"Workspace", "update", "Install the latest release.", &updateCmd{}},

		{"Planning", "create", "Start a project, and write its requirements with your agent.", &createCmd{}},
		{"Planning", "refine", "Improve a project's documents with your agent.", &refineCmd{}},
		{"Planning", "plan", "Have your agent write plan.md from the requirements.", &planCmd{}},
		{"Planning", "generate", "Have your agent write a valid tasks.yaml from plan.md.", &generateCmd{}},
		{"Planning", "import", "Print a tasks.yaml for another tool's list of tasks.", &importCmd{}},
		{"Planning", "enter", "Start your agent with a project's context.", &enterCmd{}},
	}
}

// commandsFor returns just the command that args name, if they name one. Building
// the grammar of all the others would take longer than most commands run.
func commandsFor(args []string) []command {
	all := commands()
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		if slices.Contains([]string{"-f", "--file", "-C", "--directory"}, args[0]) && len(args) > 1 {
			args = args[1:]
		}
		args = args[1:]
	}
	if i := slices.IndexFunc(all, func(c command) bool { return len(args) > 0 && c.name == args[0] }); i >= 0 {
		return all[i : i+1]
	}
	return all
}

func (a *app) parser(offered []command) (*kong.Kong, error) {
	options := []kong.Option{
		kong.Name("bloom"),
		kong.Description("Run coding agents over a graph of tasks, with all state on git refs.\n\nTo see it work, with no key or network: bloom demo"),
		kong.KindMapper(reflect.String, kong.MapperFunc(unmarkText)),
		kong.Writers(a.stdout, a.stderr),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true, WrapUpperBound: 100}),
	}
	for _, c := range offered {
		options = append(options, kong.DynamicCommand(c.name, c.summary, c.group, c.grammar))
	}
	return kong.New(&a.globals, options...)
}

// example formats the end of a command's help.
func example(lines ...string) string { return "Example:\n\n    " + strings.Join(lines, "\n    ") }
