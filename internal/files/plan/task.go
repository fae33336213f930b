// Package plan reads tasks.yaml: what is to be done, and in what order.
package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/bloom/action/internal/files/yamlfile"
	"github.com/bloom/action/internal/text/slug"
)

// The values of keys that a task leaves out.
const (
	DefaultMaxAttempts = 3
	DefaultTimeout     = 60 * time.Minute
)

// Settings are the keys of a plan beside its tasks.
type Settings struct {
	// ID is plan_id as written, which may be empty.
	ID    string `yaml:"plan_id,omitempty" json:"plan_id,omitempty"`
	Title string `yaml:"title,omitempty" json:"title,omitempty"`
	// Goal is the sentence that asked for the plan, and Review who checks the finished plan against it.
	Goal   string      `yaml:"goal,omitempty" json:"goal,omitempty"`
	Review *Review     `yaml:"review,omitempty" json:"review,omitempty"`
	Git    GitSettings `yaml:"git,omitempty" json:"git,omitzero"`
	Budget Budget      `yaml:"budget,omitempty" json:"budget,omitzero"`
	Ship   ShipMode    `yaml:"ship,omitempty" json:"ship,omitempty"`
	// NoVerify has the positions of the agents' tasks for which nothing sets verify, so that they get what Bloom finds.
	NoVerify []int `yaml:"-" json:"no_verify,omitempty"`
	// MaxNewTasks is how many tasks agents may add in a round without a person's yes.
	MaxNewTasks int `yaml:"max_new_tasks,omitempty" json:"max_new_tasks,omitempty"`
}

// GitSettings say how Bloom uses git for the plan.
type GitSettings struct {
	PushToRemote      bool `yaml:"push_to_remote,omitempty" json:"push_to_remote,omitempty"`
	AutoCleanupMerged bool `yaml:"auto_cleanup_merged,omitempty" json:"auto_cleanup_merged,omitempty"`
	// Hooks is nil unless the plan sets it; see [GitSettings.RunsHooks].
	Hooks *bool `yaml:"hooks,omitempty" json:"hooks,omitempty"`
}

// RunsHooks reports whether the commits and checkouts that Bloom makes for a task run the user's hooks.
func (g GitSettings) RunsHooks() bool { return g.Hooks == nil || *g.Hooks }

// Budget limits what agents may spend. A nil limit is no limit, and zero allows nothing.
type Budget struct {
	USD    *float64           `yaml:"usd,omitempty" json:"usd,omitempty"`
	Tokens *int64             `yaml:"tokens,omitempty" json:"tokens,omitempty"`
	Time   *yamlfile.Duration `yaml:"time,omitempty" json:"time,omitempty"`
}

// Task is a task's definition, with the plan's defaults and its parent's values filled in.
type Task struct {
	ID                 string            `yaml:"id,omitempty" json:"id"`
	Title              string            `yaml:"title,omitempty" json:"title"`
	Phase              *Phase            `yaml:"phase,omitempty" json:"phase,omitempty"`
	DependsOn          []string          `yaml:"depends_on,omitempty" json:"depends_on"`
	Repo               string            `yaml:"repo,omitempty" json:"repo,omitempty"`
	Branch             string            `yaml:"branch,omitempty" json:"branch,omitempty"`
	BaseBranch         string            `yaml:"base_branch,omitempty" json:"base_branch,omitempty"`
	MergeInto          string            `yaml:"merge_into,omitempty" json:"merge_into,omitempty"`
	Land               LandStyle         `yaml:"land,omitempty" json:"land,omitempty"`
	OpenPR             bool              `yaml:"open_pr,omitempty" json:"open_pr,omitempty"`
	Stack              bool              `yaml:"stack,omitempty" json:"stack,omitempty"`
	AutoMerge          bool              `yaml:"auto_merge,omitempty" json:"auto_merge,omitempty"`
	Agent              string            `yaml:"agent,omitempty" json:"agent,omitempty"`
	Model              string            `yaml:"model,omitempty" json:"model,omitempty"`
	Fallback           []AgentChoice     `yaml:"fallback,omitempty" json:"fallback,omitempty"`
	Escalate           []AgentChoice     `yaml:"escalate,omitempty" json:"escalate,omitempty"`
	Review             *Review           `yaml:"review,omitempty" json:"review,omitempty"`
	Instructions       string            `yaml:"instructions,omitempty" json:"instructions,omitempty"`
	AcceptanceCriteria []string          `yaml:"acceptance_criteria,omitempty" json:"acceptance_criteria,omitempty"`
	Steps              []Step            `yaml:"steps,omitempty" json:"steps,omitempty"`
	Checkpoint         bool              `yaml:"checkpoint,omitempty" json:"checkpoint,omitempty"`
	ValidationTaskID   string            `yaml:"validation_task_id,omitempty" json:"validation_task_id,omitempty"`
	Prompt             string            `yaml:"prompt,omitempty" json:"prompt,omitempty"`
	Vars               map[string]string `yaml:"vars,omitempty" json:"vars,omitempty"`
	Scope              []string          `yaml:"scope,omitempty" json:"scope,omitempty"`
	Protect            []string          `yaml:"protect,omitempty" json:"protect,omitempty"`
	Sandbox            *Sandbox          `yaml:"sandbox,omitempty" json:"sandbox,omitempty"`
	Guard              *Guard            `yaml:"guard,omitempty" json:"guard,omitempty"`
	Secrets            Secrets           `yaml:"secrets,omitempty" json:"secrets,omitzero"`
	Copy               []string          `yaml:"copy,omitempty" json:"copy,omitempty"`
	Setup              []string          `yaml:"setup,omitempty" json:"setup,omitempty"`
	Teardown           []string          `yaml:"teardown,omitempty" json:"teardown,omitempty"`
	Verify             []string          `yaml:"verify,omitempty" json:"verify,omitempty"`
	Tests              Tests             `yaml:"tests,omitempty" json:"tests,omitzero"`
	Timeout            yamlfile.Duration `yaml:"timeout,omitempty" json:"timeout,omitempty"`
	MaxAttempts        int               `yaml:"max_attempts,omitempty" json:"max_attempts,omitempty"`
	Budget             Budget            `yaml:"budget,omitempty" json:"budget,omitzero"`
	Parent             string            `yaml:"-" json:"parent,omitempty"`
	// Added says that the instructions are those of an [Added] task, which no script may be given.
	Added bool `yaml:"-" json:"added,omitempty"`
	// ReviewsPlan marks the task that stands for the plan's own review.
	ReviewsPlan bool `yaml:"-" json:"reviews_plan,omitempty"`
	// Merge is set for a task that Bloom has added.
	Merge *Merging `yaml:"-" json:"merge,omitempty"`

	// The rest is starting progress, which the state ref takes over at adoption.
	Status      Status   `yaml:"status,omitempty" json:"status,omitempty"`
	AgentName   string   `yaml:"agent_name,omitempty" json:"agent_name,omitempty"`
	Notes       []string `yaml:"ai_notes,omitempty" json:"ai_notes,omitempty"`
	SessionID   string   `yaml:"session_id,omitempty" json:"session_id,omitempty"`
	StartedAt   string   `yaml:"started_at,omitempty" json:"started_at,omitempty"`
	CompletedAt string   `yaml:"completed_at,omitempty" json:"completed_at,omitempty"`
}

// Tests tunes the rule that the old tests must hold.
type Tests struct {
	// Paths adds to the usual patterns of test files. A pattern that starts with ! takes from them.
	Paths []string `yaml:"paths,omitempty" json:"paths,omitempty"`
	// MayChange has the patterns of the tests whose changes need nobody's agreement.
	MayChange []string `yaml:"may_change,omitempty" json:"may_change,omitempty"`
}

// Step is one turn of a task's conversation.
type Step struct {
	ID                 string     `yaml:"id,omitempty" json:"id"`
	Instruction        string     `yaml:"instruction,omitempty" json:"instruction"`
	AcceptanceCriteria []string   `yaml:"acceptance_criteria,omitempty" json:"acceptance_criteria,omitempty"`
	Status             StepStatus `yaml:"status,omitempty" json:"status,omitempty"`
	StartedAt          string     `yaml:"started_at,omitempty" json:"started_at,omitempty"`
	CompletedAt        string     `yaml:"completed_at,omitempty" json:"completed_at,omitempty"`
}

// Label is the task's title, or its id if it has none.
func (t *Task) Label() string { return cmp.Or(t.Title, t.ID) }

// AttemptLimit is the number of failed attempts after which the task is blocked.
func (t *Task) AttemptLimit() int { return cmp.Or(t.MaxAttempts, DefaultMaxAttempts) }

// TimeLimit is how long one attempt may take.
func (t *Task) TimeLimit() time.Duration { return cmp.Or(time.Duration(t.Timeout), DefaultTimeout) }

// VerifiesAlike reports whether one run of verify serves two tasks. It cannot if a command names the task.
func (t *Task) VerifiesAlike(other *Task) bool {
	return slices.Equal(t.Verify, other.Verify) && (!t.VerifyNamesTask() || t.ID == other.ID)
}

// VerifyNamesTask reports whether a verify command depends on which task it runs for.
func (t *Task) VerifyNamesTask() bool {
	return slices.ContainsFunc(t.Verify, func(command string) bool { return strings.Contains(command, "BLOOM_TASK") })
}

// Definition returns the task without its starting progress: what is to be done, and how.
func (t *Task) Definition() Task {
	d := *t
	d.Status, d.AgentName, d.Notes, d.SessionID, d.StartedAt, d.CompletedAt, d.Steps = "", "", nil, "", "", "", nil
	for _, step := range t.Steps {
		d.Steps = append(d.Steps, Step{ID: step.ID, Instruction: step.Instruction, AcceptanceCriteria: step.AcceptanceCriteria})
	}
	return d
}

// TaskBranch is where a task with no branch of its own works.
func TaskBranch(planID, taskID string) string {
	return "bloom/task/" + slug.Of(planID) + "/" + slug.Of(taskID)
}

// Branch is where the tasks that name neither a branch nor a target land.
func Branch(planID string) string { return "bloom/plan/" + slug.Of(planID) }

// ParseTime reads a started_at or completed_at that has the year first. With no zone, it is in UTC.
func ParseTime(written string) (time.Time, bool) {
	if written == "" {
		return time.Time{}, false
	}
	written = strings.Replace(strings.ReplaceAll(strings.TrimSpace(written), "/", "-"), " ", "T", 1)
	for _, clock := range []string{"T15:04:05", "T15:04", ""} {
		for _, zone := range []string{"Z07:00", "Z0700", " Z07:00", " Z0700", ""} {
			if parsed, err := time.Parse(time.DateOnly+clock+zone, written); err == nil {
				return parsed, true
			}
		}
	}
	return time.Time{}, false
}

// Phase numbers a stage of the plan.
type Phase int

// UnmarshalText reads the number in text such as "2" or "Phase 2: Implementation".
func (p *Phase) UnmarshalText(text []byte) error {
	rest := strings.TrimLeftFunc(string(text), func(r rune) bool { return !unicode.IsDigit(r) && r != '-' })
	digits := rest[:len(rest)-len(strings.TrimLeft(rest, "-0123456789.,"))]
	number, err := strconv.Atoi(strings.TrimRight(strings.TrimSuffix(digits, ".0"), ".,-"))
	if err != nil {
		return fmt.Errorf("%q does not hold a whole number; write it as in 2 or \"Phase 2: Build\"", text)
	}
	*p = Phase(number)
	return nil
}

// UnmarshalJSON reads the bare number that a phase is encoded as.
func (p *Phase) UnmarshalJSON(data []byte) error { return p.UnmarshalText(data) }

// Target is the branch that the task's work ends up on, given its repository's default branch.
func (t *Task) Target(planID, main string) string {
	if t.OpenPR {
		return cmp.Or(t.MergeInto, main)
	}
	return cmp.Or(t.MergeInto, t.Branch, Branch(planID))
}

// StacksOn reports whether the task's pull request may be based on that of a task which it depends on.
func (t *Task) StacksOn(lower *Task) bool {
	return t.Stack && t.OpenPR && lower.OpenPR && !t.Checkpoint && !lower.Checkpoint &&
		t.Repo == lower.Repo && t.MergeInto == lower.MergeInto && (t.Branch == "" || t.Branch != lower.Branch)
}

// BaseBranchOf is the branch that Bloom makes for a task's pull request to be based on, when no one lower pull request has all that it needs.
func BaseBranchOf(planID, taskID string) string {
	return "bloom/base/" + slug.Of(planID) + "/" + slug.Of(taskID)
}
