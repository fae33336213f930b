package ledger

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
)

// Progress is all that has happened to one task. It is laid over the task's definition.
// The fields of its embedded parts are stored beside its own, in this order.
type Progress struct {
	ID     string      `json:"id"`
	Status plan.Status `json:"status"`
	// Reason is why the task is blocked, is being retried, or cannot land yet.
	Reason string `json:"reason,omitempty"`
	// Dropped says that the task is blocked because a person has given it up.
	Dropped     bool      `json:"dropped,omitempty"`
	AgentName   string    `json:"agent_name,omitempty"`
	StartedAt   time.Time `json:"started_at,omitzero"`
	CompletedAt time.Time `json:"completed_at,omitzero"`

	// Attempts counts against max_attempts. History has the free ones too.
	Attempts  int       `json:"attempts,omitempty"`
	NotBefore time.Time `json:"not_before,omitzero"`
	// WaitsFor has the tasks that this one has sent back with a revised prompt.
	WaitsFor []string `json:"waits_for,omitempty"`
	Claim    *Held    `json:"claim,omitempty"`
	// Reported is the agent's word that the task is done, which the runner has yet to act on.
	Reported bool                    `json:"reported,omitempty"`
	Steps    map[string]StepProgress `json:"steps,omitempty"`
	Session  *Session                `json:"session,omitempty"`
	Feedback *Feedback               `json:"feedback,omitempty"`

	OwnWork
	Delivery

	Warnings []Warning  `json:"warnings,omitempty"`
	Notes    []Note     `json:"notes,omitempty"`
	Answers  []Exchange `json:"answers,omitempty"`
	History  []Attempt  `json:"history,omitempty"`
	// Evidence is about the sealed work. It survives a clean merge or replay, as an approval does.
	Evidence *Evidence `json:"evidence,omitempty"`
	// Review is set once the sealed work is ready for its reviewer, and Reviews has the runs of reviewing agents.
	Review  *Review   `json:"review,omitempty"`
	Reviews []Attempt `json:"reviews,omitempty"`
	Past
}

// OwnWork says where a task's work in progress is, and what it builds on.
type OwnWork struct {
	// Branch has the task's work, which is the change from Base to its tip.
	Branch string        `json:"branch,omitempty"`
	Base   gitstate.Hash `json:"base,omitempty"`
	// Found is what Branch had beyond its target before the task began. The task carries that along.
	Found Work `json:"found,omitzero"`
	// MadeBranch says that Bloom created Branch, and may therefore delete it.
	MadeBranch bool `json:"made_branch,omitempty"`
	// WorkClone is the clone that has the newest work, and whose work ref others continue from.
	// WorkTree identifies the work tree there that holds it, if one does.
	WorkClone string `json:"work_clone,omitempty"`
	WorkTree  string `json:"work_tree,omitempty"`
	// Continued has the saved commits that later work has gone on from, which are therefore not lost when it lands.
	Continued []gitstate.Hash `json:"continued,omitempty"`
	// Conflicted has the files in which its work has last conflicted with other work.
	Conflicted []string `json:"conflicted,omitempty"`
	// FixesTarget says that its verify fails on its target alone, and that its agent has been asked to fix that.
	FixesTarget bool `json:"fixes_target,omitempty"`
	Unresolved
	format1
}

// Delivery is a task's sealed work, and how far that has come on its way to the target.
type Delivery struct {
	// Summary is the agent's description of its work, in the form of a commit message.
	Summary string `json:"summary,omitempty"`
	// Message is the message of the squash commit, as the user's hooks have accepted it.
	Message string `json:"message,omitempty"`
	// Commit is the sealed work, and the only commit that may land.
	Commit      gitstate.Hash `json:"commit,omitempty"`
	Landing     *Landing      `json:"landing,omitempty"`
	Landed      *Landed       `json:"landed,omitempty"`
	PullRequest *PullRequest  `json:"pull_request,omitempty"`
}

// Past is what must be remembered of the commits that a task has put on a target before.
type Past struct {
	// Counted are the commits that have finished this task by hand, each of which counts once.
	Counted []gitstate.Hash `json:"counted,omitempty"`
	// CountedTrailers identifies those of them that had a trailer in a way that survives a rebase.
	CountedTrailers []string `json:"counted_trailers,omitempty"`
	// Escaped are commits that reached a target during their own attempt. They finish no task by hand.
	Escaped []gitstate.Hash `json:"escaped,omitempty"`
	// Earlier is the work that the task landed before a person reopened it.
	Earlier []Work `json:"earlier,omitempty"`
	// TakenOut counts how much of Earlier, from its start, a rejection has taken out.
	TakenOut int `json:"taken_out,omitempty"`
	// DefaultWas is that of the task's first landing. From it, any clone can tell which commits people have taken off the default branch since.
	DefaultWas gitstate.Hash `json:"default_was,omitempty"`
	// ReopenedBy is the id of the rejection that has last reopened the task.
	ReopenedBy string `json:"reopened_by,omitempty"`
}

// Unresolved is a conflict that was committed to a task's work together with its markers.
type Unresolved struct {
	// Marked is that commit, which must never land, and Conflicts are the files that may still hold markers.
	Marked    gitstate.Hash `json:"marked,omitempty"`
	Conflicts []string      `json:"conflicts,omitempty"`
	// Unmoved is the task's side of the conflict.
	Unmoved gitstate.Hash `json:"unmoved,omitempty"`
}

// Held is a runner's claim on a task.
type Held struct {
	Attempt string          `json:"attempt"`
	Runner  gitstate.Runner `json:"runner"`
	At      time.Time       `json:"at"`
	// Allowance is the part of the plan's budget, in dollars, that is set aside for the attempt.
	Allowance float64 `json:"allowance,omitempty"`
}

// StepProgress is where one step stands.
type StepProgress struct {
	Status plan.StepStatus `json:"status"`
	// Reported is the agent's word that the step is done. It becomes done once its work is saved.
	Reported    bool      `json:"reported,omitempty"`
	StartedAt   time.Time `json:"started_at,omitzero"`
	CompletedAt time.Time `json:"completed_at,omitzero"`
	// Commit is the work with which an agent finished the step.
	Commit gitstate.Hash `json:"commit,omitempty"`
}

// Session is a conversation that an agent's CLI may be able to resume.
type Session struct {
	ID    string `json:"id"`
	Agent string `json:"agent,omitempty"`
	// Usage is the conversation's so far, which some CLIs report again on every resume.
	Usage Usage `json:"usage,omitzero"`
	// Told says that the conversation has had the task. Answers and Messages count
	// those it has had too, and Prompts names the versions.
	Told     bool     `json:"told,omitempty"`
	Answers  int      `json:"answers,omitempty"`
	Messages int      `json:"messages,omitempty"`
	Prompts  []string `json:"prompts,omitempty"`
	// Task is a digest of the task as the conversation has had it.
	Task string `json:"task,omitempty"`
}

// Feedback is what the next attempt must put right.
type Feedback struct {
	Kind    string `json:"kind,omitempty"`
	Summary string `json:"summary,omitempty"`
	Detail  string `json:"detail,omitempty"`
}

// Landing says that the claim's holder may be moving Target at this moment.
type Landing struct {
	Target string `json:"target"`
	Lock   string `json:"lock"`
	// Result is what will have landed if the target contains its commit. Format 1 and pull requests have none.
	Result *Landed `json:"result,omitempty"`
}

// Landed is where a task's work ended up.
type Landed struct {
	Target string        `json:"target"`
	Commit gitstate.Hash `json:"commit,omitempty"`
	// From is the target just before, if Bloom moved it. What the task landed is then the change from there to Commit.
	From gitstate.Hash `json:"from,omitempty"`
	// DefaultWas is where the default branch of a shared plan was then.
	DefaultWas gitstate.Hash `json:"default_was,omitempty"`
	// Squashed says that Target has the work in new commits, without the sealed one.
	Squashed  bool `json:"squashed,omitempty"`
	NoChanges bool `json:"no_changes,omitempty"`
	ByHand    bool `json:"by_hand,omitempty"`
	// OnBehalfOf is the attempt that had the task, if another runner landed it together with its own work.
	OnBehalfOf string `json:"on_behalf_of,omitempty"`
	// Local says that it landed while the plan was not shared, so that the remote may lack it.
	Local bool `json:"local,omitempty"`
	// Unpushed says that push_to_remote has yet to be honoured.
	Unpushed bool `json:"unpushed,omitempty"`
}

func (l *Landed) String() string {
	switch {
	case l.NoChanges:
		return "no changes"
	case l.ByHand:
		return "finished by hand on " + l.Target + " at " + l.Commit.Short()
	}
	return "landed on " + l.Target + " at " + l.Commit.Short()
}

// Note is a remark by an agent or a person.
type Note struct {
	Text string    `json:"text"`
	By   string    `json:"by,omitempty"`
	At   time.Time `json:"at,omitzero"`
}

// Exchange is a question about the task whose answer has taken effect.
type Exchange struct {
	ID       string `json:"id"`
	Question string `json:"question"`
	Answer   string `json:"answer"`
	By       string `json:"by,omitempty"`
}

// HeldBy reports whether attempt has the task's claim.
func (p *Progress) HeldBy(attempt string) bool { return p.Claim != nil && p.Claim.Attempt == attempt }

// TakenByPerson reports whether a person is working on the task, which keeps agents off it.
func (p *Progress) TakenByPerson() bool { return p.Status == plan.InProgress && p.Claim == nil }

// IsAmending reports whether the task has been sent back after it had landed.
func (p *Progress) IsAmending() bool { return p.Status != plan.Done && len(p.Earlier) > 0 }

// HasUsed reports whether the answer to a question has taken effect.
func (p *Progress) HasUsed(questionID string) bool {
	return slices.ContainsFunc(p.Answers, func(e Exchange) bool { return e.ID == questionID })
}

// Waiting is the status of a task that is ready to be taken again.
func (p *Progress) Waiting() plan.Status {
	if p.AgentName != "" {
		return plan.Assigned
	}
	return plan.Ready
}

// release ends the claim, and the attempt if it is still open.
func (p *Progress) release(now time.Time, outcome Outcome, detail string) {
	for _, last := range []*Attempt{p.LastAttempt(), p.LastReview()} {
		if p.HeldBy(last.ID) && last.Outcome == "" {
			last.EndedAt, last.Outcome, last.Detail = now, outcome, detail
		}
	}
	p.Claim, p.Landing = nil, nil
}

func (p *Progress) forgetReports() {
	p.Reported = false
	for id, step := range p.Steps {
		step.Reported = false
		p.Steps[id] = step
	}
}

// ChangedTarget reports whether the task has landed, and has changed a file then or in a landing before it was reopened.
func (p *Progress) ChangedTarget() bool {
	return p.Landed != nil && (!p.Landed.NoChanges || slices.ContainsFunc(p.Earlier[p.TakenOut:], func(w Work) bool { return w.Base != w.Tip }))
}

func (p *Progress) finish(now time.Time, landed *Landed) {
	p.release(now, Superseded, "")
	p.forgetReports()
	p.Conflicted = nil
	if landed != nil {
		p.DefaultWas = cmp.Or(p.DefaultWas, landed.DefaultWas)
	}
	p.Status, p.CompletedAt, p.Landed, p.Reason, p.Feedback, p.NotBefore = plan.Done, now, landed, "", nil, time.Time{}
}

func (p *Progress) editStep(id string, change func(*StepProgress)) {
	if p.Steps == nil {
		p.Steps = map[string]StepProgress{}
	}
	step := p.Steps[id]
	change(&step)
	p.Steps[id] = step
}

func (p *Progress) setStep(now time.Time, id string, status plan.StepStatus) {
	p.editStep(id, func(step *StepProgress) {
		switch {
		case step.Status == status:
		case status == plan.StepDone:
			*step = StepProgress{Status: status, StartedAt: step.StartedAt, CompletedAt: now}
		case status == plan.StepInProgress:
			*step = StepProgress{Status: status, StartedAt: now}
		default:
			*step = StepProgress{Status: status}
		}
	})
}

// Note words the feedback as the note that outlasts it.
func (f *Feedback) Note() string { return strings.TrimSuffix(f.Summary+": "+f.Detail, ": ") }
