package ledger

import (
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
)

// jobPrefix starts the name that stands for a job wherever a plan is named by its file.
const jobPrefix = "job:"

// JobFile is the name by which -f and the Action's matrix know a job. There is no such file.
func JobFile(id string) string { return jobPrefix + id }

// IsJobFile reports whether a name is one that [JobFile] gives.
func IsJobFile(file string) bool { return strings.HasPrefix(file, jobPrefix) }

// Job is what sets a job apart from other plans. A job is a plan with one added task, which has the plan's id.
// Its source is a copy of another plan's file, of which only the settings and defaults count.
type Job struct {
	plan.JobOptions
	// From is that file. It need not exist.
	From string `json:"from"`
	// Base is the branch that the job starts from and ships to, if that is not the default branch.
	Base string `json:"base,omitempty"`
	// After is the task that the job follows up.
	After *EarlierTask `json:"after,omitempty"`
	// Issue is the number of the issue that the job was made of, or with On of the pull request, and Comment the id of the comment that asked for it.
	Issue   int   `json:"issue,omitempty"`
	Comment int64 `json:"comment,omitempty"`
}

// SourceFile is the file in the repository that the plan's settings and defaults come from.
func (a Adoption) SourceFile() string {
	if a.Job != nil {
		return a.Job.From
	}
	return a.File
}

// Issue is the number of the issue that the plan was made of, or 0.
func (a Adoption) Issue() int {
	if a.Job == nil {
		return 0
	}
	return a.Job.Issue
}

// JobSource is a version of the file that a job takes its defaults from.
type JobSource struct {
	Source gitstate.Hash `json:"source"`
	// Commit is the default branch's tip, and OnBranch the file as it is there.
	Commit   gitstate.Hash `json:"commit,omitempty"`
	OnBranch gitstate.Hash `json:"on_branch,omitempty"`
	// Content is the file. On replay it is read from the repository.
	Content []byte `json:"-"`
}

func (s JobSource) store(tx *gitstate.Tx, adoption *Adoption) (err error) {
	if s.Content == nil {
		if s.Content, err = tx.Blob(s.Source); err != nil {
			return err
		}
	}
	tx.Put(sourcePath(adoption.ID), s.Content)
	compiled, err := adoption.compile(tx)
	if err != nil {
		return err
	}
	adoption.Source, adoption.Commit, adoption.OnBranch, adoption.Gates = s.Source, s.Commit, s.OnBranch, compiled.Gates()
	return adoption.saveAdded(tx)
}

// StartJob stores a new job.
type StartJob struct {
	OnPlan
	Job
	JobSource
	Text     string `json:"text"`
	Mainline string `json:"mainline,omitempty"`
}

// Kind implements [gitstate.Op].
func (*StartJob) Kind() string { return "start-job" }

// Summary implements [gitstate.Op].
func (o *StartJob) Summary() string {
	return "Start the job " + o.Plan + ": " + plan.Added{Text: o.Text}.Title()
}

// Apply implements [gitstate.Op].
func (o *StartJob) Apply(tx *gitstate.Tx) error {
	existing, err := AdoptionOf(tx, o.Plan)
	if err != nil {
		return err
	}
	if existing != nil {
		return gitstate.Refuse("the id %q is taken by another job or plan", o.Plan)
	}
	task := AddedTask{Added: plan.Added{ID: o.Plan, Text: o.Text}, State: Accepted, By: tx.Actor, At: tx.Time}
	if err := checkAddedText(o.Text); err != nil {
		return err
	}
	if err := gitstate.Save(tx, Key{o.Plan, o.Plan}.addedPath(), task); err != nil {
		return err
	}
	return o.store(tx, &Adoption{ID: o.Plan, File: JobFile(o.Plan), Job: &o.Job, After: o.Commit, Since: tx.Time, DefaultBranches: DefaultBranches{Home: o.Mainline}})
}

// UpdateJob gives a job a newer version of the file that it takes its defaults from.
type UpdateJob struct {
	OnPlan
	JobSource
}

// Kind implements [gitstate.Op].
func (*UpdateJob) Kind() string { return "update-job" }

// Summary implements [gitstate.Op].
func (o *UpdateJob) Summary() string { return "Update the defaults of the job " + o.Plan }

// Apply implements [gitstate.Op].
func (o *UpdateJob) Apply(tx *gitstate.Tx) error {
	adoption, err := AdoptionOf(tx, o.Plan)
	if err != nil {
		return err
	}
	if adoption == nil || adoption.Job == nil {
		return gitstate.Refuse("there is no job %s", o.Plan)
	}
	adoption.Withdrawn = false
	return o.store(tx, adoption)
}

// EarlierTask is what a finished task was told and did. A job keeps a copy, since the task's plan may move on.
type EarlierTask struct {
	ID           string   `json:"id"`
	Instructions string   `json:"instructions,omitempty"`
	Summary      string   `json:"summary,omitempty"`
	Files        []string `json:"files,omitempty"`
	MoreFiles    int      `json:"more_files,omitempty"`
}
