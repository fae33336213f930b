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

// everyDay is the group that `bloom --help` shows.
const everyDay = "Every day"

func commands() []command {
	return []command{
		{everyDay, "check", "Check any branch: its tests, the old tests, and secrets. Needs no plan.", &checkCmd{}},
		{everyDay, "do", "Have an agent do one job now. Needs no plan.", &doCmd{}},
		{everyDay, "generate", "Have your agent write a plan for what you ask.", &generateCmd{}},
		{everyDay, "run", "Run the tasks of the plan, until all are done or the rest need you.", &runCmd{}},
		{everyDay, "status", "Show what needs you, what each task did, and what to type next.", &statusCmd{}},
		{everyDay, "diff", "Show what a task or the plan has changed.", &diffCmd{}},
		{everyDay, "try", "Open a shell in a throw-away copy of the work.", &tryCmd{}},
		{everyDay, "answer", "Answer a question.", &answerCmd{}},
		{everyDay, "approve", "Let work land that waits for a review.", &approveCmd{}},
		{everyDay, "reject", "Take a task's work out, with all that builds on it, and have it done again.", &rejectCmd{}},
		{everyDay, "drop", "Give a task up, with all that builds on it.", &dropCmd{}},
		{everyDay, "start", "Take a task into a checkout of your own.", &startCmd{}},
		{everyDay, "ship", "Land the plan on the default branch, or open its pull request.", &shipCmd{}},
		{everyDay, "view", "Show the plan in a browser, or print its graph.", &viewCmd{}},

		{"Get started", "demo", "See Bloom run, reject and ship a small plan. Needs no key or network.", &demoCmd{}},
		{"Get started", "init", "Set this repository up for Bloom, or make a workspace.", &initCmd{}},
		{"Get started", "doctor", "Look for what would stop a run, and say how to mend it.", &doctorCmd{}},
		{"Get started", "import", "Print a tasks.yaml for another tool's list of tasks.", &importCmd{}},
		{"Get started", "validate", "Check the plan's file, and report every problem.", &validateCmd{}},

		{"Look at a plan", "list", "List the tasks.", &listCmd{}},
		{"Look at a plan", "show", "Show one task.", &showCmd{}},
		{"Look at a plan", "next", "List the tasks that can start now.", &nextCmd{}},
		{"Look at a plan", "logs", "Show what a task's agent printed.", &logsCmd{}},
		{"Look at a plan", "log", "Show what has happened to the plan, newest first.", &logCmd{}},
		{"Look at a plan", "why", "Show the task behind a line of code.", &whyCmd{}},
		{"Look at a plan", "dashboard", "Watch and steer the plan in the terminal.", &dashboardCmd{}},
		{"Look at a plan", "questions", "List the questions that wait for an answer.", &questionsCmd{}},
		{"Look at a plan", "agents", "List the agent names in the plan, with their tasks.", &agentsCmd{}},
		{"Look at a plan", "stats", "Show how each agent and model has done, and at what cost.", &statsCmd{}},
		{"Look at a plan", "export", "Print the plan and its progress as one file.", &exportCmd{}},

		{"Change a plan", "add", "Add a task to the plan, and print its id.", &addCmd{}},
		{"Change a plan", "apply", "Make your edits to the plan's file take effect.", &applyCmd{}},
		{"Change a plan", "reset", "Let a task run again, with all its attempts.", &resetCmd{}},
		{"Change a plan", "block", "Stop a task, and keep it from running.", &blockCmd{}},
		{"Change a plan", "done", "Mark a task done. An agent reports with this.", &doneCmd{}},
		{"Change a plan", "ready", "Make a task ready for an agent.", &markCmd{status: plan.Ready}},
		{"Change a plan", "todo", "Set a task's status back to todo.", &markCmd{status: plan.Todo}},
		{"Change a plan", "assign", "Give a task to a named agent.", &assignCmd{}},
		{"Change a plan", "note", "Add a note to a task.", &noteCmd{}},
		{"Change a plan", "step", "Show and change the steps of a task.", &stepCmd{}},
		{"Change a plan", "interject", "Send a running agent a message, or take over its conversation.", &interjectCmd{}},
		{"Change a plan", "catch-up", "Merge the default branch into the plan's branch.", &catchUpCmd{}},
		{"Change a plan", "close", "Give up or finish the plan, so that its file can hold the next one.", &closeCmd{}},

		{"Write a plan with your agent", "create", "Start a project, and write its requirements with your agent.", &createCmd{}},
		{"Write a plan with your agent", "refine", "Improve a project's documents with your agent.", &refineCmd{}},
		{"Write a plan with your agent", "plan", "Have your agent write plan.md from the requirements.", &planCmd{}},
		{"Write a plan with your agent", "enter", "Start your agent with a project's context.", &enterCmd{}},

		{"Set up", "config", "Show and change settings.", &configCmd{}},
		{"Set up", "agent", "List and check the agent CLIs.", &agentCmd{}},
		{"Set up", "prompt", "Compile, validate, store and deploy prompts.", &promptCmd{}},
		{"Set up", "hooks", "Install git hooks that validate commits and advance the plan.", &hooksCmd{}},
		{"Set up", "sandbox", "Open a shell in the sandbox, to find out what your build needs there.", &sandboxCmd{}},
		{"Set up", "repo", "Clone and manage the repositories of a workspace.", &repoCmd{}},
		{"Set up", "setup", "Prepare a fresh clone of a workspace.", &setupCmd{}},
		{"Set up", "completions", "Print the completion script for a shell.", &completionsCmd{}},
		{"Set up", "schema", "Print the JSON Schema of tasks.yaml.", &schemaCmd{}},
		{"Set up", "update", "Install the latest release.", &updateCmd{}},
		{"Set up", "gc", "Remove the branches and work trees that finished tasks have left.", &gcCmd{}},

		{"For agents and automation", "advance", "Land finished work and act on answers, without starting agents.", &advanceCmd{}},
		{"For agents and automation", "sync", "Fetch the plan's progress from the remote, and push yours.", &syncCmd{}},
		{"For agents and automation", "action", "Run as a step of a GitHub Actions job.", &actionCmd{}},
		{"For agents and automation", "ask", "Ask a person a question, and print its id.", &askCmd{}},
		{"For agents and automation", "wait-answer", "Wait for a question's answer, and print it.", &waitAnswerCmd{}},
		{"For agents and automation", "clear-answered", "Remove the questions whose answers have been used.", &clearAnsweredCmd{}},
		{"For agents and automation", "mcp", "Serve tools for prompts, tasks and questions to an agent, on stdio.", &mcpCmd{}},
	}
}

// commandsFor returns just the command that args name, if they name one. Building
// the grammar of all the others would take longer than most commands run.
func commandsFor(args []string) []command {
	all := commands()
	asksHelp := slices.Contains(args, "--help") || slices.Contains(args, "-h")
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		if slices.Contains([]string{"-f", "--file", "-C", "--directory"}, args[0]) && len(args) > 1 {
			args = args[1:]
		}
		args = args[1:]
	}
	if i := slices.IndexFunc(all, func(c command) bool { return len(args) > 0 && c.name == args[0] }); i >= 0 {
		return all[i : i+1]
	}
	if asksHelp && len(args) == 0 {
		return slices.DeleteFunc(all, func(c command) bool { return c.group != everyDay })
	}
	return all
}

func (a *app) parser(offered []command) (*kong.Kong, error) {
	options := []kong.Option{
		kong.Name("bloom"),
		kong.Description("Run coding agents over a graph of tasks, with all state on git refs.\n\nSee it work with `bloom demo`, set it up with `bloom init`, or list every command: `bloom help all`"),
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
