package agent

import (
	"io"
	"time"

	"github.com/bloom/action/internal/guard"
	"github.com/bloom/action/internal/sandbox"
	"github.com/bloom/action/internal/system/proc"
)

// Turn is one run of an agent: a prompt in, and work until the CLI exits.
type Turn struct {
	// Dir is where the agent works. Bloom writes nothing there.
	Dir string
	// GitDirs are what the CLI's own sandbox must leave writable for a commit.
	GitDirs []string
	// ScratchDir holds the turn's temporary files; "" means the system's.
	ScratchDir string

	Prompt string
	Model  string
	// Session, from an earlier Result, continues that conversation. An agent
	// that cannot do so ends with SessionLost.
	Session string
	// SessionUsage is the sum of that conversation's earlier Results.
	SessionUsage Usage
	// MaxUSD is the most that this turn may spend; 0 is no limit.
	MaxUSD float64
	// MCP is the command of an MCP server to offer the agent, if it TakesMCP. Its `bloom` commands are relayed only if it has one.
	MCP []string

	// Env is the environment before Environ filters it; nil means this process's.
	Env []string
	// Launcher starts the CLI; nil starts it directly.
	Launcher proc.Launcher
	// Sandbox, if set, is where the CLI runs, in place of Launcher.
	Sandbox *sandbox.Box
	// Guard, if set, is what the CLI may reach besides what its definition names. It too takes the place of Launcher.
	Guard *guard.Policy
	// Tag marks the agent's processes for proc.EndTagged.
	Tag string
	// Log receives the agent's text, tool calls and their output, readable and redacted.
	Log io.Writer

	// The callbacks are optional. They are called one at a time, never after
	// Run returns, and hold up the agent's output while they run.
	OnStart   func(pid int)
	OnSession func(id string)
	OnOutput  func(line string, kind OutputKind)
	// OnToolCall gets the name and the whole input of each tool that the model calls, with no secret masked.
	OnToolCall func(call string)
	// OnUsage gets this turn's total so far whenever it grows.
	OnUsage func(Usage)
}

// OutputKind says what a line of output is.
type OutputKind string

// The kinds of output.
const (
	Text  OutputKind = "text"
	Tool  OutputKind = "tool"
	Error OutputKind = "error"
)

// Usage is what a model was paid. Tokens counts input, cached or not, and output.
type Usage struct {
	USD    float64 `json:"usd,omitempty"`
	Tokens int64   `json:"tokens,omitempty"`
}

// Plus returns the sum of two usages.
func (u Usage) Plus(other Usage) Usage { return Usage{u.USD + other.USD, u.Tokens + other.Tokens} }

// Outcome says how a turn ended.
type Outcome string

// The outcomes of a turn.
const (
	// Finished: the CLI ended its turn without error. Unless ExitIsDone, that
	// does not say that the task is done.
	Finished Outcome = "finished"
	Failed   Outcome = "failed"
	// RateLimited: the provider wants a pause, or is down; the same turn can work later.
	RateLimited Outcome = "rate_limited"
	// Unauthorized: the key is missing, wrong or out of credit.
	Unauthorized Outcome = "unauthorized"
	// SessionLost: the conversation cannot be found, or is too long for the model; a new conversation can work.
	SessionLost Outcome = "session_lost"
	// Silent: nothing was printed for the SilenceTimeout.
	Silent Outcome = "silent"
	// Stopped: the context ended, or MaxUSD was reached.
	Stopped Outcome = "stopped"
	// Unavailable: the CLI could not be started; see Check.
	Unavailable Outcome = "unavailable"
)

// Result is how a turn went. Its texts are redacted.
type Result struct {
	Outcome Outcome
	// Detail is the cause, on one line. For Finished it is the last warning, if
	// any, such as a denied tool.
	Detail string
	// Session continues the conversation; "" if there is none to continue.
	Session string
	// Usage is this turn's alone.
	Usage Usage
	// Outage is set when the turn was RateLimited because the provider is down or cannot be reached, and not by a limit.
	Outage bool
	// RanTool says that the CLI has reported a call of a tool.
	RanTool bool
	// FailedToBegin is set when the turn Failed, for no known cause, before any tool ran. The agent has then done nothing wrong.
	FailedToBegin bool
	// RetryAt is when a rate limit ends; zero if the provider did not say.
	RetryAt time.Time
	// Refusal is the last path that the agent's output says the guard has refused, or nil.
	Refusal *guard.Refusal
	// ChangedSettings has those of the CLI's own settings files that changed during the turn.
	ChangedSettings []string
	// Text is the agent's last message, or the end of a plain program's output.
	Text string
}
