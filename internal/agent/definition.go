// Package agent runs coding agents' command-line programs. One provider serves
// them all: a Definition says how to start a CLI and how to read what it prints.
package agent

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/bloom/action/compiler"
	"github.com/bloom/action/internal/sandbox"
	"github.com/bloom/action/internal/system/proc"
)

// Definition describes one agent CLI. docs/agents.md explains its YAML.
type Definition struct {
	Name string `yaml:"-"`
	// Builtin is true for the agents that come with Bloom, changed or not.
	Builtin bool `yaml:"-"`
	// Files lists the configuration files that define or change the agent.
	Files []string `yaml:"-"`

	Description string `yaml:"description"`
	Install     string `yaml:"install"`
	// KeyVariable is the environment variable from which the CLI takes its key when nobody has logged in.
	KeyVariable string `yaml:"key_variable"`

	Command     commandLine       `yaml:"command"`
	Program     string            `yaml:"program"`
	ExtraArgs   []string          `yaml:"extra_args"`
	Interactive commandLine       `yaml:"interactive"`
	Env         map[string]string `yaml:"env"`
	PassEnv     []string          `yaml:"pass_env"`
	MCPFile     string            `yaml:"mcp_file"`

	// Guard says what the CLI needs in order to work under the guard.
	Guard GuardNeeds `yaml:"guard"`
	// Sandbox says what the CLI needs in order to work in Bloom's sandbox.
	Sandbox sandbox.Needs `yaml:"sandbox"`

	// Mode is "default" or "strict".
	Mode        string       `yaml:"mode"`
	Permissions permissions  `yaml:"permissions"`
	Strict      *permissions `yaml:"strict"`

	// ExitIsDone says that the agent's prompt is the task's instructions as typed, and that exit 0 means that
	// the task is done. It earns no trust, since the program may be a model: see [Definition.IsShell].
	ExitIsDone bool `yaml:"exit_is_done"`
	// SilenceTimeout ends a turn that prints nothing for so long; 0 never does.
	SilenceTimeout time.Duration `yaml:"silence_timeout"`
	// StopWithSigint is for a CLI that reports its cost when it is interrupted, but not when it is terminated.
	StopWithSigint bool `yaml:"stop_with_sigint"`

	SessionPattern   string `yaml:"session_pattern"`
	SessionTiedToDir bool   `yaml:"session_tied_to_dir"`

	Supports            []compiler.Capability `yaml:"capabilities"`
	SpecialInstructions []string              `yaml:"special_instructions"`
	MaxPromptLength     int                   `yaml:"max_prompt_length"`

	Events []eventRule `yaml:"events"`
	Stderr []lineRule  `yaml:"stderr"`
	// Stdout is for a CLI with no events that prints its errors among the model's text.
	Stdout []lineRule `yaml:"stdout"`
	// Errors gives the cause of those of the CLI's error messages that are in words of its own.
	Errors []lineRule `yaml:"errors"`
	// Uncounted says what spending the CLI does not report, so that no budget can count it.
	Uncounted string     `yaml:"uncounted"`
	UsageFile *usageRule `yaml:"usage_file"`
}

type permissions struct {
	Allows      string      `yaml:"allows"`
	Args        commandLine `yaml:"args"`
	RefusesRoot bool        `yaml:"refuses_root"`
	// OwnSandbox says that the CLI starts a sandbox of its own, which it cannot do inside Bloom's. That one stands in for the guard.
	OwnSandbox bool `yaml:"own_sandbox"`
}

const (
	modeDefault = "default"
	modeStrict  = "strict"
)

func newDefinition(name string) *Definition {
	return &Definition{
		Name:           name,
		Mode:           modeDefault,
		SilenceTimeout: 20 * time.Minute,
		Permissions:    permissions{Allows: "Whatever its command does."},
		Supports:       []compiler.Capability{compiler.FileRead, compiler.FileWrite, compiler.Bash, compiler.Git, compiler.HumanQuestions},
		MCPFile:        `{"mcpServers": {"bloom": {"command": {{mcp_command}}, "args": {{mcp_args}}, "env": {{mcp_env}}}}}`,
	}
}

func (d *Definition) permissions() permissions {
	if d.Mode == modeStrict {
		return *d.Strict
	}
	return d.Permissions
}

// Allows says in plain words what the agent may do in its chosen mode.
func (d *Definition) Allows() string { return d.permissions().Allows }

// IsShell reports whether this is the shell agent, which runs the person's own script.
// No other agent is spared the guard, or the checks that are meant for an agent's work.
func (d *Definition) IsShell() bool { return d.Name == "shell" && d.ExitIsDone }

// CanResume reports whether a later Turn can continue a conversation.
func (d *Definition) CanResume() bool { return d.uses("session") }

// TakesMCP reports whether the agent is given a Turn's MCP server.
func (d *Definition) TakesMCP() bool {
	return slices.ContainsFunc([]string{"mcp_file", "mcp_command", "mcp_argv"}, d.uses)
}

// namesTools reports whether the CLI says which tools its model calls, which is enough to tell that none has run.
func (d *Definition) namesTools() bool {
	return slices.ContainsFunc(d.Events, func(r eventRule) bool { return r.Tool != "" })
}

// ReportsTools reports whether the CLI says which tools its model calls, and with what.
func (d *Definition) ReportsTools() bool {
	return slices.ContainsFunc(d.Events, func(r eventRule) bool { return r.Tool != "" && r.ToolInput != "" })
}

// ReportsCost reports whether the CLI says what it spent in dollars.
func (d *Definition) ReportsCost() bool {
	return d.reports(func(u *usageRule) bool { return u.USD != "" })
}

// ReportsTokens reports whether the CLI says how many tokens it used.
func (d *Definition) ReportsTokens() bool {
	return d.reports(func(u *usageRule) bool { return len(u.Tokens) > 0 })
}

func (d *Definition) reports(has func(*usageRule) bool) bool {
	return d.UsageFile != nil && has(d.UsageFile) ||
		slices.ContainsFunc(d.Events, func(r eventRule) bool { return r.Usage != nil && has(r.Usage) })
}

// uses reports whether a turn's command or environment holds the placeholder.
func (d *Definition) uses(name string) bool {
	for _, value := range d.Env {
		if slices.Contains(placeholdersIn(value), name) {
			return true
		}
	}
	return slices.Contains(d.Command.placeholders(), name) || slices.Contains(d.permissions().Args.placeholders(), name)
}

// Capabilities describes the agent to the prompt compiler.
func (d *Definition) Capabilities() compiler.Capabilities {
	c := compiler.Capabilities{
		Supports:            slices.Clone(d.Supports),
		SpecialInstructions: d.SpecialInstructions,
		MaxPromptLength:     d.MaxPromptLength,
	}
	if d.CanResume() && !c.Has(compiler.SessionResume) {
		c.Supports = append(c.Supports, compiler.SessionResume)
	}
	if d.TakesMCP() && !c.Has(compiler.MCP) {
		c.Supports = append(c.Supports, compiler.MCP)
	}
	return c
}

// Executable returns the name or path of the program that a turn starts.
func (d *Definition) Executable() string {
	if d.Program != "" {
		return d.Program
	}
	return d.Command[0][0]
}

// Check says why the agent cannot work here, and what to do about it.
// It starts no process.
func (d *Definition) Check() error { return d.check(os.Environ(), os.Geteuid()) }

func (d *Definition) check(env []string, uid int) error {
	if err := d.installed(env); err != nil {
		return err
	}
	if uid == 0 && d.permissions().RefusesRoot {
		return fmt.Errorf("%s refuses to work without approvals as root: run bloom as an ordinary user", d.Name)
	}
	return nil
}

// Installed is Check for interactive use, which needs only the program.
func (d *Definition) Installed() error { return d.installed(os.Environ()) }

func (d *Definition) installed(env []string) error {
	program := d.Executable()
	path, err := proc.LookPath(program, env)
	problem := fmt.Sprintf("no %s on PATH", program)
	// A relative path is in the task's worktree, which may not exist yet.
	if err == nil && strings.HasPrefix(path, "/") {
		_, err = os.Stat(path)
		problem = "no file " + path
	}
	switch {
	case err == nil:
		return nil
	case d.Install != "":
		return fmt.Errorf("%s is not installed (%s); to install it: %s", d.Name, problem, d.Install)
	}
	return fmt.Errorf("%s is not installed (%s)", d.Name, problem)
}
