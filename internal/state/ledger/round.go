package ledger

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/text/slug"
)

// Round is what has happened to a plan as a whole. A plan's file serves one piece of work
// after another, and each is a round, with a budget and task ids of its own.
type Round struct {
	// Earlier counts the rounds that have been closed.
	Earlier int `json:"earlier,omitempty"`
	// Closed says that the plan is still that of the last round, and that its next version begins a new one.
	Closed bool `json:"closed,omitempty"`
	// Shipments covers earlier rounds too.
	Shipments []Shipment `json:"shipments,omitempty"`
	// Pulls are the open pull requests for the plan's branch, one for each repository at most.
	Pulls []PlanPull `json:"pulls,omitempty"`
	// Offered has, by repository, the tip of the plan's branch that was last offered as a pull request.
	Offered map[string]gitstate.Hash `json:"offered,omitempty"`
	// Undone are the shipments that people have taken off the default branch again.
	Undone []Shipment `json:"undone,omitempty"`
	// Rejections have been asked for, and have yet to be carried out.
	Rejections []Rejection `json:"requests,omitempty"`
	// Moves have been announced, and it is not recorded yet how they ended. Removals is where format 2 kept them.
	Moves    []Move `json:"moves,omitempty"`
	Removals []Move `json:"removals,omitempty"`
}

// Number is that of the round whose tasks the plan has, counted from 1.
func (r *Round) Number() int {
	if r.Closed {
		return r.Earlier
	}
	return r.Earlier + 1
}

// Shipment says that the work on one of the plan's branches has reached the default branch.
type Shipment struct {
	Repo   string `json:"repo,omitempty"`
	Branch string `json:"branch"`
	// Tip is the branch as it was, and Commit the first commit of the default branch that is known to have its work.
	Tip    gitstate.Hash `json:"tip"`
	Commit gitstate.Hash `json:"commit"`
	// From is the default branch just before, if Bloom moved it.
	From gitstate.Hash `json:"from,omitempty"`
	// Followed is the latest commit of the default branch to which Bloom has moved the branch since.
	Followed gitstate.Hash `json:"followed,omitempty"`
	// Tasks has, by id, the commit at which each shipped task had landed.
	Tasks map[string]gitstate.Hash `json:"tasks"`
	// Replayed has the original of each commit that was made anew for a linear history.
	Replayed map[gitstate.Hash]gitstate.Hash `json:"replayed,omitempty"`
}

// PlanPull is a pull request for a plan's branch.
type PlanPull struct {
	Repo   string `json:"repo,omitempty"`
	Number int    `json:"number"`
	URL    string `json:"url"`
	// Described is as in [PullRequest].
	Described string `json:"described,omitempty"`
}

// ClosedRound is a round as it was when it closed. Its tasks' records lie beside it.
type ClosedRound struct {
	Title    string        `json:"title,omitempty"`
	Source   gitstate.Hash `json:"source"`
	Spent    Usage         `json:"spent"`
	ClosedAt time.Time     `json:"closed_at"`
}

// ClosedTask is a task as it was when its round closed.
type ClosedTask struct {
	Task     plan.Task `json:"task"`
	Progress *Progress `json:"progress"`
}

func roundPath(planID string) string { return planDir(planID) + "/round.json" }

func closedDir(planID string, number int) string {
	return fmt.Sprintf("%s/rounds/%d", planDir(planID), number)
}

// RoundOf returns a plan's current round.
func RoundOf(r gitstate.Reader, planID string) (*Round, error) {
	round, err := gitstate.Load[Round](r, roundPath(planID))
	if round == nil {
		round = &Round{}
	}
	round.convertRemovals()
	return round, err
}

// Round returns the plan's current round.
func (b *Board) Round() (*Round, error) {
	if !b.Adopted() {
		return &Round{}, nil
	}
	return RoundOf(b.state, b.Adoption.ID)
}

// ClosedTasks returns the tasks of an earlier round, counted from 1.
func (b *Board) ClosedTasks(number int) ([]*ClosedTask, error) {
	return loadAll[ClosedTask](b.state, closedDir(b.Adoption.ID, number)+"/tasks")
}

// EarlierTasks returns the tasks of all closed rounds, oldest round first.
func (b *Board) EarlierTasks() (tasks []*ClosedTask, _ error) {
	round, err := b.Round()
	for number := 1; err == nil && number <= round.Earlier; number++ {
		var more []*ClosedTask
		more, err = b.ClosedTasks(number)
		tasks = append(tasks, more...)
	}
	return tasks, err
}

// Source returns the text of the adopted file.
func (b *Board) Source() ([]byte, error) { return b.state.Blob(b.Adoption.Source) }

// Shipped reports whether the work with which a task is done has been seen to reach the default branch.
func (r *Round) Shipped(p *Progress) bool {
	return p.Status == plan.Done && p.Landed != nil && slices.ContainsFunc(r.Shipments, func(s Shipment) bool {
		landed, listed := s.Tasks[p.ID]
		return listed && landed == p.Landed.Commit
	})
}

// OnPlan is embedded by the operations on a plan as a whole.
type OnPlan struct {
	Plan string `json:"plan"`
}

// Log implements [gitstate.Op].
func (OnPlan) Log() gitstate.Log { return gitstate.State }

func (o OnPlan) edit(tx *gitstate.Tx, change func(*Round) error) error {
	round, err := RoundOf(tx, o.Plan)
	if err != nil {
		return err
	}
	if err := change(round); err != nil {
		return err
	}
	return gitstate.Save(tx, roundPath(o.Plan), round)
}

func (r *Round) forgetPull(repo string) {
	r.Pulls = slices.DeleteFunc(r.Pulls, func(p PlanPull) bool { return p.Repo == repo })
}

// Ship records a shipment.
type Ship struct {
	OnPlan
	Shipment
}

// Kind implements [gitstate.Op].
func (*Ship) Kind() string { return "ship" }

// Summary implements [gitstate.Op].
func (o *Ship) Summary() string { return "Ship " + o.Branch + " at " + o.Commit.Short() }

// Apply implements [gitstate.Op].
func (o *Ship) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(r *Round) error {
		known := slices.ContainsFunc(r.Shipments, func(s Shipment) bool {
			return s.Repo == o.Repo && s.Branch == o.Branch && s.Tip == o.Tip && maps.Equal(s.Tasks, o.Tasks)
		})
		if !known {
			r.Shipments = append(r.Shipments, o.Shipment)
		}
		if o.Branch == plan.Branch(o.Plan) {
			r.forgetPull(o.Repo)
		}
		return nil
	})
}

// Follow records that a branch which has shipped is moving on to a commit of the default branch.
// If the ship is undone, that tells the commits which came from there from those that people have put on the branch.
type Follow struct {
	OnPlan
	Repo   string        `json:"repo,omitempty"`
	Branch string        `json:"branch"`
	To     gitstate.Hash `json:"to"`
}

// Kind implements [gitstate.Op].
func (*Follow) Kind() string { return "follow" }

// Summary implements [gitstate.Op].
func (o *Follow) Summary() string { return "Move " + o.Branch + " on to " + o.To.Short() }

// Apply implements [gitstate.Op].
func (o *Follow) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(r *Round) error {
		if last := r.LastShipment(o.Repo, o.Branch); last != nil {
			last.Followed = o.To
		}
		return nil
	})
}

// LastShipment returns the latest shipment of a branch, or nil.
func (r *Round) LastShipment(repo, branch string) *Shipment {
	for i, s := range slices.Backward(r.Shipments) {
		if s.Repo == repo && s.Branch == branch {
			return &r.Shipments[i]
		}
	}
	return nil
}

// MoveShipment records that a person has rebased the default branch, which now has a shipment's work from another commit on.
type MoveShipment struct {
	OnPlan
	Repo string        `json:"repo,omitempty"`
	Old  gitstate.Hash `json:"old"`
	// Commit and From replace those of the shipment.
	Commit gitstate.Hash `json:"commit"`
	From   gitstate.Hash `json:"from,omitempty"`
}

// Kind implements [gitstate.Op].
func (*MoveShipment) Kind() string { return "move-shipment" }

// Summary implements [gitstate.Op].
func (o *MoveShipment) Summary() string {
	return "Note that the ship at " + o.Old.Short() + " is now at " + o.Commit.Short()
}

// Apply implements [gitstate.Op].
func (o *MoveShipment) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(r *Round) error {
		r.Move(o)
		return nil
	})
}

// Move gives a shipment its new place. The plan's branch has followed the default branch at least to the old one.
func (r *Round) Move(o *MoveShipment) {
	for i, s := range r.Shipments {
		if s.Repo == o.Repo && s.Commit == o.Old {
			s.Commit, s.From, s.Followed, s.Replayed = o.Commit, o.From, cmp.Or(s.Followed, o.Old), nil
			r.Shipments[i] = s
		}
	}
}

// Unship records that a shipment is no longer on the default branch.
type Unship struct {
	OnPlan
	Shipment
}

// Kind implements [gitstate.Op].
func (*Unship) Kind() string { return "unship" }

// Summary implements [gitstate.Op].
func (o *Unship) Summary() string {
	return "Note that the ship of " + o.Branch + " at " + o.Commit.Short() + " was undone"
}

// Apply implements [gitstate.Op].
func (o *Unship) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(r *Round) error {
		r.Undo(o.Shipment)
		return nil
	})
}

// Undo counts a shipment as undone.
func (r *Round) Undo(shipment Shipment) {
	if at := slices.IndexFunc(r.Shipments, func(s Shipment) bool { return s.Repo == shipment.Repo && s.Commit == shipment.Commit }); at >= 0 {
		r.Shipments, r.Undone = slices.Delete(r.Shipments, at, at+1), append(r.Undone, shipment)
	}
}

// OfferPlan records the pull request for a plan's branch, or with no number that it was closed.
type OfferPlan struct {
	OnPlan
	PlanPull
	Tip gitstate.Hash `json:"tip,omitempty"`
}

// Kind implements [gitstate.Op].
func (*OfferPlan) Kind() string { return "offer-plan" }

// Summary implements [gitstate.Op].
func (o *OfferPlan) Summary() string {
	if o.Number == 0 {
		return "Forget the pull request of plan " + o.Plan
	}
	return fmt.Sprintf("Offer plan %s as pull request #%d", o.Plan, o.Number)
}

// Apply implements [gitstate.Op].
func (o *OfferPlan) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(r *Round) error {
		r.forgetPull(o.Repo)
		if o.Number == 0 {
			return nil
		}
		if r.Offered == nil {
			r.Offered = map[string]gitstate.Hash{}
		}
		r.Pulls, r.Offered[o.Repo] = append(r.Pulls, o.PlanPull), o.Tip
		return nil
	})
}

// CloseRound keeps a copy of the plan and its progress, and gives the plan its whole budget again.
type CloseRound struct{ OnPlan }

// Kind implements [gitstate.Op].
func (*CloseRound) Kind() string { return "close-round" }

// Summary implements [gitstate.Op].
func (o *CloseRound) Summary() string { return "Close the round of plan " + o.Plan }

// Apply implements [gitstate.Op].
func (o *CloseRound) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(r *Round) error {
		if r.Closed {
			return nil
		}
		r.Earlier, r.Closed = r.Earlier+1, true
		return o.archive(tx, closedDir(o.Plan, r.Earlier))
	})
}

func (o *CloseRound) archive(tx *gitstate.Tx, dir string) error {
	source, err := tx.Get(sourcePath(o.Plan))
	if err != nil {
		return err
	}
	adoption, err := AdoptionOf(tx, o.Plan)
	if adoption == nil {
		return cmp.Or(err, gitstate.Refuse("there is no plan %s", o.Plan))
	}
	closing, err := adoption.compile(tx)
	if err != nil {
		return err
	}
	tx.Put(dir+"/tasks.yaml", source)
	for i := range closing.Len() {
		t := closing.Task(i)
		p, err := ProgressOf(tx, Key{o.Plan, t.ID})
		if err != nil {
			return err
		}
		if p.Claim != nil {
			return gitstate.Refuse("%s is being worked on; let it finish, or stop it with `bloom block`", t.ID)
		}
		if err := gitstate.Save(tx, dir+"/tasks/"+slug.Of(t.ID)+".json", ClosedTask{*t, p}); err != nil {
			return err
		}
	}
	closed := ClosedRound{Title: closing.Title, Source: SourceID(source), ClosedAt: tx.Time}
	if err := editSpending(tx, o.Plan, func(s *Spending) { closed.Spent, s.Usage, s.Unknown = s.Usage, Usage{}, nil }); err != nil {
		return err
	}
	return gitstate.Save(tx, dir+"/round.json", closed)
}

// BeginRound comes just before the adoption of the file that follows a closed round.
type BeginRound struct {
	OnPlan
	// Forgotten are the ids whose progress belongs to the closed round alone.
	Forgotten []string `json:"forgotten,omitempty"`
}

// Kind implements [gitstate.Op].
func (*BeginRound) Kind() string { return "begin-round" }

// Summary implements [gitstate.Op].
func (o *BeginRound) Summary() string { return "Begin a new round of plan " + o.Plan }

// Apply implements [gitstate.Op].
func (o *BeginRound) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(r *Round) error {
		if !r.Closed { // Another clone has been first.
			return nil
		}
		r.Closed = false
		adoption, err := AdoptionOf(tx, o.Plan)
		if err != nil {
			return err
		}
		adoption.DefaultBranches, adoption.Inherited.Found = DefaultBranches{}, nil // The new round gets today's.
		if err := adoption.saveAdded(tx); err != nil {
			return err
		}
		if err := dropFinishedAdditions(tx, o.Plan, o.Forgotten); err != nil {
			return err
		}
		for _, id := range o.Forgotten {
			if err := (Key{o.Plan, id}).edit(tx, forgetRound); err != nil {
				return err
			}
		}
		return nil
	})
}

// forgetRound keeps only what stops the old task's commits from finishing the new one by hand.
func forgetRound(p *Progress) error {
	if p.Claim != nil {
		return gitstate.Refuse("%s is being worked on, so its id cannot go to a new task yet", p.ID)
	}
	counted := p.Counted
	if p.Commit != "" {
		counted = union(slices.Clip(counted), []gitstate.Hash{p.Commit})
	}
	*p = Progress{ID: p.ID, Status: plan.Todo, Past: Past{Counted: counted, CountedTrailers: p.CountedTrailers}}
	return nil
}

// ForgetInterjection removes a message that was meant for a task of a closed round.
type ForgetInterjection struct {
	onQuestions
	ID string `json:"id"`
}

// Kind implements [gitstate.Op].
func (*ForgetInterjection) Kind() string { return "forget-interjection" }

// Summary implements [gitstate.Op].
func (o *ForgetInterjection) Summary() string { return "Forget " + o.ID }

// Apply implements [gitstate.Op].
func (o *ForgetInterjection) Apply(tx *gitstate.Tx) error {
	tx.Delete(recordPath(interjectionsDir, o.ID))
	return nil
}

// Defaults returns the plan's defaults as a task with no id.
func (b *Board) Defaults() (*plan.Task, error) {
	source, sourceErr := b.Source()
	additions, err := b.Additions()
	if err = cmp.Or(sourceErr, err); err != nil {
		return nil, err
	}
	return plan.DefaultsOf(b.Adoption.SourceFile(), source, additions), nil
}
