package ledger

import (
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/text/words"
)

// Move is a move of one branch that rejects or ships work. A task's own landing is announced in its [Landing] instead.
type Move struct {
	Repo   string        `json:"repo,omitempty"`
	Branch string        `json:"branch"`
	From   gitstate.Hash `json:"from"`
	To     gitstate.Hash `json:"to"`
	// Lock is the merge lock that the move is made under. Format 2 did not record it.
	Lock string `json:"lock,omitempty"`
	// Reopens and Shipment take effect once the branch has moved.
	Reopens  []*Reopen `json:"reopens,omitempty"`
	Shipment *Shipment `json:"shipment,omitempty"`
}

// IsPartOf reports whether the move takes work out for the rejection with an id.
func (m Move) IsPartOf(rejection string) bool {
	return slices.ContainsFunc(m.Reopens, func(reopen *Reopen) bool { return reopen.Rejection == rejection })
}

// BeginMove announces a move, so that after a crash any runner can find out whether it happened.
type BeginMove struct {
	OnPlan
	Move Move `json:"move"`
}

// Kind implements [gitstate.Op].
func (*BeginMove) Kind() string { return "begin-move" }

// Summary implements [gitstate.Op].
func (o *BeginMove) Summary() string {
	return "Start moving " + o.Move.Branch + " to " + o.Move.To.Short()
}

// Apply implements [gitstate.Op].
func (o *BeginMove) Apply(tx *gitstate.Tx) error {
	for _, reopen := range o.Move.Reopens {
		p, err := ProgressOf(tx, reopen.Key)
		if err != nil {
			return err
		}
		if err := reopen.check(p); err != nil {
			return err
		}
	}
	return o.edit(tx, func(r *Round) error {
		r.Moves = append(r.Moves, o.Move)
		return nil
	})
}

// EndMove records how a move has ended.
type EndMove struct {
	OnPlan
	Move  Move `json:"move"`
	Moved bool `json:"moved,omitempty"`
	// Announced says that [BeginMove] came before. Several runners may then end the move, and only the first counts.
	Announced bool `json:"announced,omitempty"`
}

// Kind implements [gitstate.Op].
func (*EndMove) Kind() string { return "end-move" }

// Summary implements [gitstate.Op].
func (o *EndMove) Summary() string {
	switch {
	case !o.Moved:
		return "Leave " + o.Move.Branch + " as it was"
	case o.Move.Shipment != nil:
		return (&Ship{Shipment: *o.Move.Shipment}).Summary()
	}
	var tasks []string
	for _, reopen := range o.Move.Reopens {
		tasks = append(tasks, reopen.String())
	}
	return "Reopen " + words.Some(tasks) + ": " + o.Move.Reopens[0].Review
}

// Apply implements [gitstate.Op].
func (o *EndMove) Apply(tx *gitstate.Tx) error {
	open := !o.Announced
	err := o.edit(tx, func(r *Round) error {
		r.Moves = slices.DeleteFunc(r.Moves, func(m Move) bool {
			same := m.Repo == o.Move.Repo && m.Branch == o.Move.Branch && m.Lock == o.Move.Lock
			open = open || same
			return same
		})
		return nil
	})
	if err != nil || !open || !o.Moved {
		return err
	}
	for _, reopen := range o.Move.Reopens {
		if err := o.reopen(tx, *reopen); err != nil {
			return err
		}
	}
	if o.Move.Shipment == nil {
		return nil
	}
	return (&Ship{o.OnPlan, *o.Move.Shipment}).Apply(tx)
}

// reopen applies a reopening. After an announced move the branch has moved already, so nothing that has happened to the task since can refuse it.
func (o *EndMove) reopen(tx *gitstate.Tx, reopen Reopen) error {
	p, err := ProgressOf(tx, reopen.Key)
	if err != nil || o.Announced && p.Landing != nil {
		return err
	}
	if o.Announced {
		reopen.Landed = p.LandedAt()
	}
	return reopen.Apply(tx)
}
