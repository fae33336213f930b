package ledger

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/bloom/action/gitstate"
)

const interjectionsDir = "interjections"

// InterjectionStatus says what has become of a message.
type InterjectionStatus string

// The statuses of an interjection.
const (
	Undelivered InterjectionStatus = "pending"
	Delivered   InterjectionStatus = "delivered"
	Dismissed   InterjectionStatus = "dismissed"
)

// Interjection is a person's message to the agent of a task.
type Interjection struct {
	ID     string             `json:"id"`
	Plan   string             `json:"plan"`
	Task   string             `json:"task"`
	Text   string             `json:"text"`
	By     string             `json:"by,omitempty"`
	At     time.Time          `json:"at,omitzero"`
	Status InterjectionStatus `json:"status,omitempty"`
}

// NewID returns an id that is unique and short enough to type.
func NewID(prefix string) string { return prefix + strings.ToLower(rand.Text()[:8]) }

// Interjections returns every plan's interjections, oldest first.
func Interjections(r gitstate.Reader) ([]*Interjection, error) {
	all, err := loadAll[Interjection](r, interjectionsDir)
	slices.SortStableFunc(all, func(a, b *Interjection) int { return a.At.Compare(b.At) })
	return all, err
}

// Interject stores a message, unless one with its id is there already.
type Interject struct {
	onQuestions
	Interjection
}

// Kind implements [gitstate.Op].
func (*Interject) Kind() string { return "interject" }

// Summary implements [gitstate.Op].
func (o *Interject) Summary() string { return "Tell " + o.Plan + "/" + o.Task + ": " + o.Text }

// Apply implements [gitstate.Op].
func (o *Interject) Apply(tx *gitstate.Tx) error {
	if existing, err := tx.Get(recordPath(interjectionsDir, o.ID)); existing != nil || err != nil {
		return err
	}
	message := o.Interjection
	message.Status, message.At, message.By = Undelivered, tx.Time, cmp.Or(o.By, tx.Actor)
	return cmp.Or(checkLength("message", o.Text), gitstate.Save(tx, recordPath(interjectionsDir, o.ID), message))
}

// CloseInterjection marks a pending message delivered or dismissed.
type CloseInterjection struct {
	onQuestions
	ID     string             `json:"id"`
	Status InterjectionStatus `json:"status"`
}

// Kind implements [gitstate.Op].
func (*CloseInterjection) Kind() string { return "close-interjection" }

// Summary implements [gitstate.Op].
func (o *CloseInterjection) Summary() string { return "Mark " + o.ID + " " + string(o.Status) }

// Apply implements [gitstate.Op].
func (o *CloseInterjection) Apply(tx *gitstate.Tx) error {
	message, err := gitstate.Load[Interjection](tx, recordPath(interjectionsDir, o.ID))
	switch {
	case err != nil:
		return err
	case message == nil:
		return gitstate.Refuse("no interjection %q; `bloom interject list` shows them", o.ID)
	case message.Status == Delivered && o.Status == Dismissed:
		return gitstate.Refuse("%s has been delivered already", o.ID)
	}
	message.Status = o.Status
	return gitstate.Save(tx, recordPath(interjectionsDir, o.ID), message)
}
