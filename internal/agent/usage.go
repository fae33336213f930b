package agent

import "github.com/tidwall/gjson"

// usageRule finds a usage in an event. Each path may give a list, and all are summed.
type usageRule struct {
	Covers string   `yaml:"covers"`
	ID     string   `yaml:"id"`
	Tokens []string `yaml:"tokens"`
	USD    string   `yaml:"usd"`
}

// What a CLI's figure covers.
const (
	coversRequest = "request"
	coversTurn    = "turn"
	coversSession = "session"
)

// meter works out a turn's usage from figures that may overlap.
type meter struct {
	earlier  Usage // the session before this turn
	requests Usage
	// recent holds the latest requests, as a CLI may report one several times.
	recent map[string]Usage
	turn   Usage
}

func (m *meter) total() Usage { return larger(m.requests, m.turn) }

func larger(a, b Usage) Usage { return Usage{max(a.USD, b.USD), max(a.Tokens, b.Tokens)} }

func (m *meter) add(covers, id string, u Usage) {
	switch covers {
	case coversRequest:
		before := m.recent[id]
		u = larger(u, before)
		m.requests = m.requests.Plus(Usage{u.USD - before.USD, u.Tokens - before.Tokens})
		if m.recent == nil || len(m.recent) > 1000 {
			m.recent = map[string]Usage{}
		}
		if id != "" {
			m.recent[id] = u
		}
	case coversSession:
		// A total below the earlier one means that the CLI began to count again.
		if u.Tokens >= m.earlier.Tokens {
			u.Tokens -= m.earlier.Tokens
		}
		if u.USD >= m.earlier.USD-1e-9 {
			u.USD -= m.earlier.USD
		}
		fallthrough
	case coversTurn:
		m.turn = larger(m.turn, u)
	}
}

func (r *run) count(rule *usageRule, event gjson.Result) {
	u := Usage{USD: sum(at(event, rule.USD))}
	for _, path := range rule.Tokens {
		u.Tokens += int64(sum(event.Get(path)))
	}
	before := r.meter.total()
	r.meter.add(rule.Covers, textAt(event, rule.ID), u)
	total := r.meter.total()
	if total != before && r.turn.OnUsage != nil {
		r.turn.OnUsage(total)
	}
	// A CLI that has said its last word is left to save its session.
	if r.turn.MaxUSD > 0 && total.USD >= r.turn.MaxUSD && !r.def.uses("max_usd") && !r.finished {
		r.abort(overBudget)
	}
}

// maxFigure is past any budget, and yet leaves totals room to be added up and recorded.
const maxFigure = 1e12

func sum(value gjson.Result) (total float64) {
	for _, item := range value.Array() {
		if figure := item.Float(); figure > 0 { // NaN is not.
			total += figure
		}
	}
	return min(total, maxFigure)
}
