package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bloom/action/internal/files/yamlfile"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
)

// maxTitle is the length of the title that an added task gets from its text.
const maxTitle = 72

// Added is a task that was given as text, and not written in the file. It is only a prompt:
// its agent, its gates and every command that runs for it come from the file's defaults.
type Added struct {
	ID    string   `json:"id"`
	Text  string   `json:"text"`
	After []string `json:"after,omitempty"`
	// Merge is set if Bloom has added the task, for an agent to make a merge.
	Merge *Merging `json:"merge,omitempty"`
}

// Merging is a merge that needs an agent: one of the default branch, or one that takes rejected work out.
// It names tasks of the plan in place of branches and commands, so it can do nothing that the file does not.
type Merging struct {
	// Commit is merged into the target of the task Beside. From names where it comes from.
	Commit git.Hash `json:"commit"`
	From   string   `json:"from"`
	Beside string   `json:"beside"`
	// Conflicts are the files that conflicted when the task was added.
	Conflicts []string `json:"conflicts,omitempty"`
	// Passes is a task whose own verify the result must pass too.
	Passes string `json:"passes,omitempty"`
	// Rejection is the id of the rejection that the merge is for, and Removes are the tasks whose work it takes out.
	Rejection string   `json:"rejection,omitempty"`
	Removes   []string `json:"removes,omitempty"`
}

// Title is the first line of the text.
func (a Added) Title() string {
	first, _, _ := strings.Cut(strings.TrimSpace(a.Text), "\n")
	return words.Line(first, maxTitle)
}

// Additions are what a plan has besides its file.
type Additions struct {
	Tasks []Added
	// Job is set if the plan is a job, which takes the file's settings and defaults but none of its tasks.
	Job       *JobOptions
	Inherited Inherited `json:",omitzero"`
}

// JobOptions are what a job sets for itself.
type JobOptions struct {
	// OpenPR offers the work as a pull request.
	OpenPR bool `json:"open_pr,omitempty"`
	// On is a branch to which the job adds its commits, and Push says that the remote has that branch too.
	On   string `json:"on,omitempty"`
	Push bool   `json:"push,omitempty"`
	// Verify runs after the verify of the defaults.
	Verify []string `json:"verify,omitempty"`
	// Agent and Model replace those of the defaults.
	Agent string `json:"agent,omitempty"`
	Model string `json:"model,omitempty"`
}

// IsZero reports whether the plan is just its file.
func (a Additions) IsZero() bool { return len(a.Tasks) == 0 && a.Job == nil && a.Inherited.IsZero() }

// becomeJob drops what ties a plan to its own tasks and branches. Every other default
// is kept, so a job has all the gates that the plan has, without their being named here.
func (w *writtenPlan) becomeJob(job *JobOptions, tasks []Added) {
	w.Tasks, w.ID, w.Title, w.Ship, w.MaxNewTasks = nil, "", "", "", 0
	w.Goal, w.Review = "", nil
	if len(tasks) > 0 {
		w.ID, w.Title = tasks[0].ID, tasks[0].Title()
	}
	defaults := &w.Defaults
	defaults.Branch, defaults.Worktree, defaults.BaseBranch, defaults.MergeInto = "", "", "", ""
	defaults.DependsOn, defaults.ValidationTaskID, defaults.Phase = nil, "", nil
	defaults.OpenPR, defaults.Verify = job.OpenPR, append(slices.Clip(defaults.Verify), job.Verify...)
	if job.On != "" {
		defaults.MergeInto, w.Git.PushToRemote = job.On, job.Push
		if defaults.Land != Squash { // Somebody else's branch gets plain commits, and no merge.
			defaults.Land = Rebase
		}
	}
	if job.Agent != "" && job.Agent != defaults.Agent || job.Model != "" && defaults.Agent == "shell" {
		defaults.Agent, defaults.Model = job.Agent, ""
	}
	defaults.Model = cmp.Or(job.Model, defaults.Model)
}

// include puts the added tasks after the written ones. One that the file has too is merged with that.
func (d *Document) include(added []Added) {
	if len(added) == 0 {
		return
	}
	positions := map[string]int{}
	for i, t := range d.Tasks {
		positions[t.ID] = i
	}
	for _, a := range added {
		if _, written := positions[a.ID]; !written {
			t := d.Defaults.Definition()
			t.ID, t.Steps, t.Checkpoint, t.DependsOn = a.ID, nil, false, append([]string{}, t.DependsOn...)
			positions[a.ID] = len(d.Tasks)
			d.Tasks, d.origins, d.parents = append(d.Tasks, &t), append(d.origins, yamlfile.Origin{}), append(d.parents, -1)
		}
	}
	for _, a := range added {
		// A task that it was to follow may have been removed from the file since.
		a.After = slices.DeleteFunc(slices.Clone(a.After), func(id string) bool {
			_, found := positions[id]
			return !found
		})
		d.fillIn(positions[a.ID], a)
		if a.Merge != nil {
			named := func(id string) *Task {
				if at, found := positions[id]; found {
					return d.Tasks[at]
				}
				return &Task{}
			}
			d.Tasks[positions[a.ID]].becomeMerge(a.Merge, named(a.Merge.Beside), named(a.Merge.Passes))
		}
	}
}

// becomeMerge makes a task land straight on the target of another, and lets it change any file that a merge may touch.
func (t *Task) becomeMerge(merge *Merging, beside, passes *Task) {
	t.Merge, t.Repo, t.MergeInto, t.Sandbox = merge, beside.Repo, cmp.Or(beside.MergeInto, beside.Branch), cmp.Or(t.Sandbox, beside.Sandbox)
	t.Branch, t.BaseBranch, t.OpenPR, t.AutoMerge = "", "", false, false
	t.DependsOn, t.Phase, t.ValidationTaskID, t.Scope, t.Prompt, t.AcceptanceCriteria = []string{}, nil, "", nil, "", nil
	if merge.Rejection == "" { // The target must have the default branch's commits, and not copies of them.
		t.Land = Merge
	}
	if t.VerifyNamesTask() { // Such a command checks one task's own work.
		t.Verify = nil
	}
	if !passes.VerifyNamesTask() {
		t.Copy, t.Setup, t.Verify = Joined(t.Copy, passes.Copy), Joined(t.Setup, passes.Setup), Joined(t.Verify, passes.Verify)
	}
}

// Joined returns a list followed by those items of another that it lacks.
func Joined(list, more []string) []string {
	return slices.Concat(list, slices.DeleteFunc(slices.Clone(more), func(item string) bool { return slices.Contains(list, item) }))
}

// fillIn gives the i-th task whatever the file does not say about it.
func (d *Document) fillIn(i int, a Added) {
	t := d.Tasks[i]
	written := func(key string) bool { return d.origins[i].LineOf(key) > 0 }
	if !written("depends_on") {
		t.DependsOn = append(t.DependsOn, slices.DeleteFunc(a.After, func(id string) bool { return slices.Contains(t.DependsOn, id) })...)
	}
	if !written("title") {
		t.Title = a.Title()
	}
	if written("instructions") || written("steps") {
		return
	}
	t.Instructions, t.Added = a.Text, true
	if t.Agent == "shell" { // The text is a prompt, and must never run as a script.
		t.Agent, t.Model = "", ""
	}
	if !written("review") { // A shell task is spared the review of the defaults, and this is none.
		t.Review = cmp.Or(t.Review, d.Defaults.Review)
		t.settleReview(false)
	}
}

// DefaultsOf returns a file's defaults as a task with no id. A job's own verify is no part of them, since it checks that job's work.
func DefaultsOf(file string, content []byte, additions Additions) *Task {
	if additions.Job != nil {
		additions.Job = &JobOptions{Agent: additions.Job.Agent, Model: additions.Job.Model}
	}
	return ParseWith(file, content, additions).Defaults
}
