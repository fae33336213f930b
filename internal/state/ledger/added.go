package ledger

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/text/slug"
)

// AddedState says whether an added task is part of the plan.
type AddedState string

// The states of an added task.
const (
	Accepted AddedState = "accepted"
	Proposed AddedState = "proposed" // by an agent, and it waits for a person's yes
	Declined AddedState = "declined"
)

// AddedTask is the record of a task that was added to a plan outside its file.
type AddedTask struct {
	plan.Added
	State AddedState `json:"state"`
	// Proposer names the agent that added it, and is empty if a person did.
	Proposer string    `json:"proposer,omitempty"`
	By       string    `json:"by"`
	At       time.Time `json:"at"`
	// Order is its place among the plan's added tasks.
	Order int `json:"order"`
}

// Question asks a person whether a proposed task is to run. Its id follows from the proposal, so every runner asks the same one.
func (t *AddedTask) Question(planID string) Question {
	text := fmt.Sprintf("Add the task %s, which %s proposes?\n\n%s", t.ID, t.Proposer, t.Text)
	if len(t.After) > 0 {
		text += "\n\nIt would run after " + strings.Join(t.After, ", ") + "."
	}
	id := "q-" + slug.Hash(fmt.Sprintf("proposal %q %q %d", planID, t.ID, t.At.UnixMilli()))[:8]
	return Question{ID: id, Plan: planID, Agent: t.Proposer, Text: text, Type: YesNo}
}

// IsProposal reports whether the question is one that [AddedTask.Question] has made. Its answer only says whether a task is to run.
func (q *Question) IsProposal() bool {
	return q.Task == "" && strings.HasPrefix(q.Text, "Add the task ")
}

// IsYes reports whether the question's answer starts with a yes.
func (q *Question) IsYes() bool {
	yes, _ := yesOrNo(q.Answer)
	return yes
}

// maxAddedText is the longest text of an added task. It leaves room for the question that quotes it.
const maxAddedText = MaxText / 2

func addedDir(planID string) string { return planDir(planID) + "/added" }

func (k Key) addedPath() string { return recordPath(addedDir(k.Plan), k.Task) }

// AddedTasks returns all that was added to a plan or proposed for it, oldest first.
func AddedTasks(r gitstate.Reader, planID string) ([]*AddedTask, error) {
	tasks, err := loadAll[AddedTask](r, addedDir(planID))
	slices.SortStableFunc(tasks, func(a, b *AddedTask) int { return a.Order - b.Order })
	return tasks, err
}

// AdditionsOf returns what an adopted plan has besides its file.
func AdditionsOf(r gitstate.Reader, adoption *Adoption) (plan.Additions, error) {
	additions := plan.Additions{Inherited: adoption.Inherited}
	if adoption.Job != nil {
		additions.Job = &adoption.Job.JobOptions
	}
	tasks, err := AddedTasks(r, adoption.ID)
	for _, t := range tasks {
		if t.State == Accepted {
			additions.Tasks = append(additions.Tasks, t.Added)
		}
	}
	return additions, err
}

// Additions returns what the plan has besides its file.
func (b *Board) Additions() (plan.Additions, error) {
	if !b.Adopted() {
		return plan.Additions{}, nil
	}
	return AdditionsOf(b.state, &b.Adoption)
}

// Proposals returns the tasks that wait for a person's yes.
func (b *Board) Proposals() ([]*AddedTask, error) {
	if b.Adoption.Proposals == 0 {
		return nil, nil
	}
	tasks, err := AddedTasks(b.state, b.Adoption.ID)
	return slices.DeleteFunc(tasks, func(t *AddedTask) bool { return t.State != Proposed }), err
}

// Version changes whenever the plan's tasks may have: with its file, and with what is added to it.
func (a Adoption) Version() gitstate.Hash {
	if a.Added == "" {
		return a.Source
	}
	return SourceID([]byte(a.Source + a.Added))
}

// countAdded brings the adoption's summary of the added tasks up to date.
func (a *Adoption) countAdded(tx *gitstate.Tx) error {
	tasks, tasksErr := AddedTasks(tx, a.ID)
	additions, err := AdditionsOf(tx, a)
	if err = cmp.Or(tasksErr, err); err != nil {
		return err
	}
	a.Added, a.Proposals = "", len(slices.DeleteFunc(tasks, func(t *AddedTask) bool { return t.State != Proposed }))
	if additions.IsZero() {
		return nil
	}
	encoded, err := json.Marshal(additions)
	a.Added = SourceID(encoded)
	return err
}

// saveAdded stores an adoption whose added tasks have changed.
func (a *Adoption) saveAdded(tx *gitstate.Tx) error {
	if err := a.countAdded(tx); err != nil {
		return err
	}
	return gitstate.Save(tx, adoptionPath(a.ID), a)
}

// compile returns the plan as the transaction has it, with more added tasks if any are given. An invalid plan is a refusal.
func (a *Adoption) compile(tx *gitstate.Tx, more ...plan.Added) (*plan.Plan, error) {
	source, sourceErr := tx.Get(sourcePath(a.ID))
	additions, err := AdditionsOf(tx, a)
	if err = cmp.Or(sourceErr, err); err != nil {
		return nil, err
	}
	additions.Tasks = append(additions.Tasks, more...)
	compiled, err := plan.CompileAdopted(a.File, source, additions)
	if err != nil {
		return nil, &gitstate.Refusal{Reason: err}
	}
	return compiled, nil
}

// livePlan returns a plan's adoption, and refuses a plan that has been withdrawn.
func livePlan(tx *gitstate.Tx, planID string) (*Adoption, error) {
	adoption, err := AdoptionOf(tx, planID)
	if err == nil && (adoption == nil || adoption.Withdrawn) {
		err = gitstate.Refuse("the plan %s has been removed", planID)
	}
	return adoption, err
}

// AddTask adds a task to a plan. An agent's becomes a proposal once agents have added as many as the plan allows.
type AddTask struct {
	OnPlan
	plan.Added
	// Proposer names the agent that adds it.
	Proposer string `json:"proposer,omitempty"`
}

// Kind implements [gitstate.Op].
func (*AddTask) Kind() string { return "add-task" }

// Summary implements [gitstate.Op].
func (o *AddTask) Summary() string { return "Add " + Key{o.Plan, o.ID}.String() + ": " + o.Title() }

// Apply implements [gitstate.Op].
func (o *AddTask) Apply(tx *gitstate.Tx) error {
	adoption, err := livePlan(tx, o.Plan)
	if err != nil {
		return err
	}
	earlier, earlierErr := AddedTasks(tx, o.Plan)
	current, err := adoption.compile(tx)
	if err = cmp.Or(earlierErr, err); err != nil {
		return err
	}
	if err := o.check(tx, current, earlier); err != nil {
		return err
	}
	next, err := adoption.compile(tx, o.Added)
	if err != nil {
		return err
	}
	adoption.Gates = next.Gates()
	task := AddedTask{Added: o.Added, State: Accepted, Proposer: o.Proposer, By: tx.Actor, At: tx.Time}
	byAgents := 0
	for _, t := range earlier {
		task.Order = t.Order + 1
		if t.Proposer != "" && t.State == Accepted {
			byAgents++
		}
	}
	if o.Proposer != "" && byAgents >= current.MaxNewTasks {
		task.State = Proposed
	}
	if err := gitstate.Save(tx, Key{o.Plan, o.ID}.addedPath(), task); err != nil {
		return err
	}
	return adoption.saveAdded(tx)
}

func (o *AddTask) check(tx *gitstate.Tx, current *plan.Plan, earlier []*AddedTask) error {
	if err := checkAddedText(o.Text); err != nil {
		return err
	}
	if strings.TrimSpace(o.ID) == "" || len(o.ID) > plan.MaxIDLength {
		return gitstate.Refuse("an id must not be blank, or longer than %d bytes", plan.MaxIDLength)
	}
	taken, err := TaskIDTaken(tx, Key{o.Plan, o.ID}, current, earlier)
	if err != nil {
		return err
	}
	if taken {
		return gitstate.Refuse("the id %q is taken in plan %s; choose another", o.ID, o.Plan)
	}
	for _, id := range o.After {
		if _, err := current.Lookup(id); err != nil {
			return gitstate.Refuse("it cannot follow that task: %w", err)
		}
	}
	return nil
}

func checkAddedText(text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return gitstate.Refuse("the task is empty; say what is to be done")
	case len(text) > maxAddedText:
		return gitstate.Refuse("the task is %d bytes, and the limit is %d; put it in a file and name that", len(text), maxAddedText)
	}
	return nil
}

// TaskIDTaken reports whether an id belongs to a task, to a proposal, or to a removed task whose progress a new one would inherit.
func TaskIDTaken(r gitstate.Reader, key Key, current *plan.Plan, added []*AddedTask) (bool, error) {
	_, inPlan := current.Find(key.Task)
	if inPlan || slices.ContainsFunc(added, func(t *AddedTask) bool { return t.ID == key.Task }) {
		return true, nil
	}
	p, err := ProgressOf(r, key)
	return err == nil && (p.Status != plan.Todo || len(p.History) > 0), err
}

// IDTaken is [TaskIDTaken] for the board's plan.
func (b *Board) IDTaken(id string) (bool, error) {
	added, err := AddedTasks(b.state, b.Adoption.ID)
	if err != nil {
		return false, err
	}
	return TaskIDTaken(b.state, Key{b.Adoption.ID, id}, b.Plan, added)
}

// DropMerge takes a task that Bloom has added for a merge out of the plan, unless it has landed. Any work of its stays.
type DropMerge struct{ Key }

// Kind implements [gitstate.Op].
func (*DropMerge) Kind() string { return "drop-merge" }

// Summary implements [gitstate.Op].
func (o *DropMerge) Summary() string {
	return "Drop " + o.String() + ", whose merge is no longer needed"
}

// Apply implements [gitstate.Op].
func (o *DropMerge) Apply(tx *gitstate.Tx) error {
	return dropMerges(tx, o.Plan, func(t *AddedTask) bool { return t.ID == o.Task })
}

func dropMerges(tx *gitstate.Tx, planID string, chosen func(*AddedTask) bool) error {
	tasks, tasksErr := AddedTasks(tx, planID)
	adoption, err := AdoptionOf(tx, planID)
	if err = cmp.Or(tasksErr, err); err != nil || len(tasks) == 0 {
		return err
	}
	for _, t := range slices.DeleteFunc(tasks, func(t *AddedTask) bool { return t.Merge == nil || !chosen(t) }) {
		key := Key{planID, t.ID}
		err := key.edit(tx, func(p *Progress) error {
			if p.Status != plan.Done && p.Landing == nil && !p.IsAmending() {
				p.moveTo(tx.Time, plan.Blocked, "its merge is no longer needed")
				tx.Delete(key.addedPath())
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return adoption.saveAdded(tx)
}

// DecideProposal makes a proposed task part of the plan, or declines it.
type DecideProposal struct {
	Key
	Accept bool `json:"accept"`
}

// Kind implements [gitstate.Op].
func (*DecideProposal) Kind() string { return "decide-proposal" }

// Summary implements [gitstate.Op].
func (o *DecideProposal) Summary() string {
	if o.Accept {
		return "Accept the proposal " + o.String()
	}
	return "Decline the proposal " + o.String()
}

// Apply implements [gitstate.Op].
func (o *DecideProposal) Apply(tx *gitstate.Tx) error {
	task, err := gitstate.Load[AddedTask](tx, o.addedPath())
	if task == nil || task.State != Proposed {
		return err
	}
	adoption, err := livePlan(tx, o.Plan)
	if err != nil {
		return err
	}
	task.State = Declined
	if o.Accept {
		next, err := adoption.compile(tx, task.Added)
		if err != nil {
			return err
		}
		task.State, adoption.Gates = Accepted, next.Gates()
	}
	if err := gitstate.Save(tx, o.addedPath(), task); err != nil {
		return err
	}
	return adoption.saveAdded(tx)
}

// dropFinishedAdditions leaves the added tasks that are done or declined behind with a closed round. The others go on.
func dropFinishedAdditions(tx *gitstate.Tx, planID string, forgotten []string) error {
	tasks, err := AddedTasks(tx, planID)
	if len(tasks) == 0 || err != nil {
		return err
	}
	for _, t := range tasks {
		key := Key{planID, t.ID}
		p, err := ProgressOf(tx, key)
		if err != nil {
			return err
		}
		if p.Status == plan.Done || t.State == Declined || t.Merge != nil || slices.Contains(forgotten, t.ID) {
			tx.Delete(key.addedPath())
		}
	}
	adoption, err := AdoptionOf(tx, planID)
	if err != nil {
		return err
	}
	return adoption.saveAdded(tx)
}

// withAdditions returns the plan before and after an adoption, given what the two files alone have.
// An added task that the old file had taken in, and the new one has removed, goes with it.
func (o *Adopt) withAdditions(tx *gitstate.Tx, adoption *Adoption, oldFile *plan.Plan) (old, next *plan.Plan, err error) {
	if adoption.Added == "" || oldFile == nil {
		return oldFile, o.Parsed, nil
	}
	additions, additionsErr := AdditionsOf(tx, adoption)
	old, err = adoption.compile(tx)
	if err = cmp.Or(additionsErr, err); err != nil {
		return nil, nil, err
	}
	additions.Tasks = slices.DeleteFunc(additions.Tasks, func(t plan.Added) bool {
		_, was := oldFile.Find(t.ID)
		_, is := o.Parsed.Find(t.ID)
		removed := was && !is && !o.returning
		if removed {
			tx.Delete(Key{o.Plan, t.ID}.addedPath())
		}
		return removed
	})
	if next, err = plan.CompileAdopted(o.File, o.Content, additions); err != nil {
		return nil, nil, &gitstate.Refusal{Reason: err}
	}
	return old, next, adoption.countAdded(tx)
}
