package briefing

import (
	"io/fs"
	"time"

	"github.com/bloom/action/compiler"
)

// A Request is everything that one turn of an agent should know.
type Request struct {
	// AgentName is the task's agent_name, or else the name of its agent CLI.
	AgentName    string
	Capabilities compiler.Capabilities
	// CLI is the command that reaches the plan from anywhere, already quoted for a shell.
	CLI string
	// Program is Bloom's binary alone. An agent needs no more, since its environment names the plan.
	Program   string
	TasksFile string
	// Overrides is the repository's [OverridesDir]. It may be nil or missing.
	Overrides fs.FS

	// Goal is the sentence that asked for the whole plan.
	Goal    string
	Task    Task
	Prompts []TaskPrompt
	// Context is the plan's context, which fills variables that the task's own do not.
	Context   map[string]string
	Documents []Document

	// Step is the step to do now, or nil for a task without steps.
	Step *Step
	// FinishedSteps holds the ids of the steps that are done.
	FinishedSteps []string
	// AllSteps has every step of the task.
	AllSteps []Step

	// Guarded and Sandboxed say what confines the agent.
	Guarded, Sandboxed bool

	Earlier Earlier
	// Review is set if the agent is to judge the task's work, and not to do it.
	Review *Review

	Answers       []Answer
	Interjections []string
	Feedback      []Feedback
	// Conflicts lists the conflicted files of a merge that is in progress in the worktree.
	Conflicts []string
	// ConflictsWith has the tasks that changed those files on the other side.
	ConflictsWith []Dependency

	// Resumed says that the agent remembers its earlier turns. The core templates,
	// the task and the documents are then left out, and the caller passes only
	// the answers and interjections that are new.
	Resumed bool
	// TaskChanged says that a resumed conversation has had another version of the task.
	TaskChanged bool
}

// A Task is the work to do. Its texts go into the prompt as typed.
type Task struct {
	ID, Title, Branch  string
	Instructions       string
	AcceptanceCriteria []string
	Notes              []string
	Scope, Protect     []string
	// Verify lists the commands that must pass before the work lands.
	Verify []string
	Vars   map[string]string
	// Job says that the task is all there is, so that no others run beside it or build on it.
	Job bool
	// TimeLimit is how long an attempt may take, or 0 if that is not known.
	TimeLimit time.Duration
	// Summary is what the agent has last reported, which its next summary replaces.
	Summary string
}

const modeAsk = "ask"

// A TaskPrompt is a dynamic or static prompt that the task names or that covers it.
type TaskPrompt struct {
	ID string
	// Version is 0 for a static prompt.
	Version    int
	Role, Mode string
	Scope      []string
	// Body is a template.
	Body string
	// Defaults fills variables that nothing else does.
	Defaults map[string]string
	// Delivered says that a resumed conversation already holds this version.
	Delivered bool
}

// A Document is a project file, such as PRD.md, that the agent should have read.
type Document struct {
	Name, Text string
}

// A Step is one part of a task.
type Step struct {
	ID, Instruction    string
	AcceptanceCriteria []string
	// Number counts from 1 up to Total.
	Number, Total int
}

// An Answer is what a person replied to a question.
type Answer struct {
	Question, Answer string
}

// Feedback says why earlier work on the task was not accepted.
type Feedback struct {
	Kind FeedbackKind
	// Summary is one line, such as the command that failed.
	Summary string
	// Detail is a log, a review or a list of files. It is quoted, whole.
	Detail string
}

// A FeedbackKind is a way in which an attempt can fall short.
type FeedbackKind string

// The kinds of feedback. Any other is treated as AttemptFailed.
const (
	AttemptFailed      FeedbackKind = "attempt"
	VerifyFailed       FeedbackKind = "verify"
	CheckFailed        FeedbackKind = "check"
	ChangesRequested   FeedbackKind = "review"
	AmendLanded        FeedbackKind = "amend"
	Escalated          FeedbackKind = "escalated"
	HookRefused        FeedbackKind = "hook"
	PushRefused        FeedbackKind = "push"
	ScopeViolated      FeedbackKind = "scope"
	Rejected           FeedbackKind = "rejected"
	DependencyRejected FeedbackKind = "dependency_rejected"
	PromptRevised      FeedbackKind = "prompt_revised"
	TakenOver          FeedbackKind = "taken_over"
	DependencyRedone   FeedbackKind = "dependency_redone"
)
