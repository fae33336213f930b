package ledger

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
)

// Usage is what agents have cost. Seconds adds up the time of agents that ran side by side.
type Usage struct {
	USD     float64 `json:"usd"`
	Tokens  int64   `json:"tokens"`
	Seconds float64 `json:"seconds"`
}

// Plus adds two usages, without letting rounding errors pile up.
func (u Usage) Plus(o Usage) Usage {
	round := func(x float64) float64 { return math.Round(x*1e9) / 1e9 }
	return Usage{round(u.USD + o.USD), u.Tokens + o.Tokens, round(u.Seconds + o.Seconds)}
}

// Beyond is how much of u is not in o.
func (u Usage) Beyond(o Usage) Usage {
	return Usage{max(0, u.USD-o.USD), max(0, u.Tokens-o.Tokens), max(0, u.Seconds-o.Seconds)}
}

// Duration is Seconds as a time.Duration.
func (u Usage) Duration() time.Duration { return time.Duration(u.Seconds * float64(time.Second)) }

// Cost words the dollars and tokens. It is empty if there are none.
func (u Usage) Cost() string {
	var parts []string
	if u.USD > 0 {
		parts = append(parts, Dollars(u.USD))
	}
	if u.Tokens > 0 {
		parts = append(parts, fmt.Sprintf("%d tokens", u.Tokens))
	}
	return strings.Join(parts, ", ")
}

// Dollars formats an amount, with more digits for one that would round to nothing.
func Dollars(usd float64) string {
	if usd > 0 && usd < 0.01 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}

// Exhausts words the limit of a budget that u has reached. It is empty if there is none.
func (u Usage) Exhausts(b plan.Budget) string {
	switch {
	case b.USD != nil && u.USD >= *b.USD:
		return Dollars(u.USD) + " of " + Dollars(*b.USD)
	case b.Tokens != nil && u.Tokens >= *b.Tokens:
		return fmt.Sprintf("%d of %d tokens", u.Tokens, *b.Tokens)
	case b.Time != nil && u.Duration() >= time.Duration(*b.Time):
		return fmt.Sprintf("%v of %v", u.Duration().Round(100*time.Millisecond), b.Time)
	}
	return ""
}

// Spending is a plan's total, shared by all runners.
type Spending struct {
	Usage Usage `json:"usage"`
	// Reserved is what is left of the allowance of each running attempt.
	Reserved map[string]float64 `json:"reserved,omitempty"`
	// Unknown is the same for attempts whose claims have lapsed. Their agents may have gone on spending.
	Unknown map[string]float64 `json:"unknown,omitempty"`
}

// Committed is the dollars that are spent or set aside.
func (s Spending) Committed() float64 { return s.Usage.USD + sum(s.Reserved) + s.UnknownUSD() }

// UnknownUSD is the dollars that may have been spent under lapsed claims.
func (s Spending) UnknownUSD() float64 { return sum(s.Unknown) }

func sum(shares map[string]float64) (total float64) {
	for _, usd := range shares {
		total += usd
	}
	return total
}

func spendingOf(r gitstate.Reader, planID string) (Spending, error) {
	s, err := gitstate.Load[Spending](r, spendPath(planID))
	if s == nil {
		s = &Spending{}
	}
	if s.Reserved == nil {
		s.Reserved = map[string]float64{}
	}
	if s.Unknown == nil {
		s.Unknown = map[string]float64{}
	}
	return *s, err
}

func editSpending(tx *gitstate.Tx, planID string, change func(*Spending)) error {
	s, err := spendingOf(tx, planID)
	if err != nil {
		return err
	}
	change(&s)
	return gitstate.Save(tx, spendPath(planID), s)
}

// Spend records an attempt's usage so far. It is the one write that a superseded
// attempt may still make, since the money is gone either way.
type Spend struct {
	Key
	Attempt string `json:"attempt"`
	Total   Usage  `json:"total"`
	// Session, if set, is the conversation to resume.
	Session *Session `json:"session,omitempty"`
	// Final says that the attempt's agent has ended, so that the rest of its share is free.
	Final bool `json:"final,omitempty"`
	// Saved is for [Attempt.Saved].
	Saved bool `json:"saved,omitempty"`
}

// Kind implements [gitstate.Op].
func (*Spend) Kind() string { return "spend" }

// Summary implements [gitstate.Op].
func (o *Spend) Summary() string { return "Record the usage of " + o.String() }

// Apply implements [gitstate.Op].
func (o *Spend) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		var attempt *Attempt
		for _, runs := range [][]Attempt{p.History, p.Reviews} {
			if i := slices.IndexFunc(runs, func(a Attempt) bool { return a.ID == o.Attempt }); i >= 0 {
				attempt = &runs[i]
			}
		}
		if attempt == nil {
			return gitstate.Refuse("%s has no attempt %s", o.Task, o.Attempt)
		}
		if o.Session != nil && attempt == p.LastAttempt() {
			p.Session = o.Session
		}
		attempt.Saved = attempt.Saved || o.Saved
		added := o.Total.Beyond(attempt.Usage)
		attempt.Usage = attempt.Usage.Plus(added)
		return editSpending(tx, o.Plan, func(s *Spending) {
			s.Usage = s.Usage.Plus(added)
			for _, shares := range []map[string]float64{s.Reserved, s.Unknown} {
				if left, found := shares[o.Attempt]; found {
					shares[o.Attempt] = max(0, left-added.USD)
				}
			}
			if o.Final {
				delete(s.Unknown, o.Attempt)
			}
		})
	})
}
