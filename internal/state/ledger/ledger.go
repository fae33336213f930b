// Package ledger defines Bloom's records on refs/bloom/state and
// refs/bloom/questions, and every operation that changes them.
package ledger

import (
	"errors"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/text/slug"
)

// MaxText is the longest note, question, answer or message that is stored.
const MaxText = 256 << 10

// ErrSuperseded refuses a write by an attempt that no longer holds its task.
var ErrSuperseded = errors.New("this attempt no longer holds the task")

// Operations returns a value of each kind of operation, for replay.
func Operations() []gitstate.Op {
	return []gitstate.Op{
		&Adopt{}, &Withdraw{}, &Inherit{}, &AddTask{}, &DecideProposal{}, &StartJob{}, &UpdateJob{},
		&Ship{}, &OfferPlan{}, &Follow{}, &MoveShipment{}, &Unship{}, &spendOnPlan{}, &CloseRound{}, &BeginRound{}, &ForgetInterjection{}, &Reopen{}, &BeginMove{}, &EndMove{}, &DropMerge{}, &RequestRejection{},
		&AddNote{}, &SetStatus{}, &Assign{}, &SetStep{}, &Report{}, &UseAnswer{}, &FinishByHand{},
		&Claim{}, &Begin{}, &Spend{}, &FinishStep{}, &Seal{}, &SaveWork{}, &rework{}, &Warn{}, &End{}, &Lapse{},
		&RecordEvidence{}, &AskReview{}, &Judge{}, &EndReview{},
		&ClaimLanding{}, &BeginLanding{}, &Finish{}, &Park{}, &MarkPushed{},
		&OpenPull{}, &NotePull{}, &Recall{}, &EndPull{}, &EditThread{},
		&Ask{}, &Answer{}, &ClearAnswered{}, &Forget{}, &Interject{}, &CloseInterjection{},
	}
}

// CanWait reports whether operations of a kind only follow an attempt's course, so
// that nobody waits for them and they need no push of their own.
func CanWait(kind string) bool {
	return slices.ContainsFunc([]gitstate.Op{&AddNote{}, &SetStep{}, &Report{}, &Begin{}, &Spend{}, &FinishStep{}, &Seal{}, &SaveWork{}, &RecordEvidence{}, &CloseInterjection{}},
		func(op gitstate.Op) bool { return op.Kind() == kind })
}

// Key names a task. Operations on the state embed it.
type Key struct {
	Plan string `json:"plan"`
	Task string `json:"task"`
}

// Log implements [gitstate.Op].
func (Key) Log() gitstate.Log { return gitstate.State }

func (k Key) String() string { return k.Plan + "/" + k.Task }

// WorkPrefix starts the names of the task's work refs, one for each clone that has worked on it.
func (k Key) WorkPrefix() string { return slug.Of(k.Plan) + "/" + slug.Of(k.Task) + "/" }

func planDir(planID string) string      { return "plans/" + slug.Of(planID) }
func adoptionPath(planID string) string { return planDir(planID) + "/plan.json" }
func sourcePath(planID string) string   { return planDir(planID) + "/tasks.yaml" }
func spendPath(planID string) string    { return planDir(planID) + "/spend.json" }
func tasksDir(planID string) string     { return planDir(planID) + "/tasks" }

// sharded spreads names over 4,096 folders, so that a write rewrites only small trees.
func sharded(dir, name string) string {
	hash := slug.Hash(name)
	return dir + "/" + hash[:2] + "/" + hash[2:3] + "/" + slug.Of(name) + ".json"
}

func (k Key) path() string { return sharded(tasksDir(k.Plan), k.Task) }

// ProgressOf returns a task's progress. A task with no record is still to do.
func ProgressOf(r gitstate.Reader, k Key) (*Progress, error) {
	p, err := loadProgress(r, k.path())
	if p == nil && err == nil {
		p = &Progress{ID: k.Task, Status: plan.Todo}
	}
	return p, err
}

// loadProgress reads a task's record, whichever format wrote it. It returns nil if there is none.
func loadProgress(r gitstate.Reader, path string) (*Progress, error) {
	p, err := gitstate.Load[Progress](r, path)
	if p != nil {
		p.convertFormat1()
	}
	return p, err
}

// edit changes the task's record.
func (k Key) edit(tx *gitstate.Tx, change func(*Progress) error) error {
	p, err := ProgressOf(tx, k)
	if err != nil {
		return err
	}
	held := p.Claim
	if err := change(p); err != nil {
		return err
	}
	if held != nil && held.Allowance > 0 && p.Claim != held {
		if err := editSpending(tx, k.Plan, func(s *Spending) { delete(s.Reserved, held.Attempt) }); err != nil {
			return err
		}
	}
	return gitstate.Save(tx, k.path(), p)
}

// Holder is a task as held by one attempt. Operations that embed it are refused
// once that attempt has been superseded.
type Holder struct {
	Key
	// Attempt is empty in the operations that a person may make too.
	Attempt string `json:"attempt,omitempty"`
}

func (h Holder) edit(tx *gitstate.Tx, change func(*Progress) error) error {
	return h.Key.edit(tx, func(p *Progress) error {
		if h.Attempt != "" && !p.HeldBy(h.Attempt) {
			return gitstate.Refuse("%s: %w", h.Task, ErrSuperseded)
		}
		return change(p)
	})
}

func checkLength(what, text string) error {
	if len(text) > MaxText {
		return gitstate.Refuse("the %s is %d bytes, and the limit is %d; put it in a file and name that", what, len(text), MaxText)
	}
	return nil
}
