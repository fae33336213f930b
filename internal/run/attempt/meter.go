package attempt

import (
	"sync"
	"time"

	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/state/ledger"
)

// meter adds up what an attempt has cost, and follows its conversation. It is safe for concurrent use.
type meter struct {
	// news receives when there is something to record before the next tick.
	news chan struct{}

	mu sync.Mutex
	// budgeted says that a budget is counting, so that every payment is news.
	budgeted bool
	// earlier is the finished turns' usage, and current the running one's, which began at since.
	earlier, current ledger.Usage
	since            time.Time
	// session has the usage from before the running turn. It becomes told once the agent shows that it has read its prompt.
	session, told *ledger.Session
}

func newMeter() *meter { return &meter{news: make(chan struct{}, 1)} }

func (m *meter) countPayments(budgeted bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.budgeted = budgeted
}

// tookTurns reports whether the agent has been started.
func (m *meter) tookTurns() bool {
	_, session := m.read()
	return session != nil
}

func (m *meter) startTurn(session, told ledger.Session) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.since, m.session, m.told = time.Now(), &session, &told
}

func (m *meter) noteAnswering() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.session != m.told {
		m.told.ID, m.session = m.session.ID, m.told
		if m.session.ID != "" {
			m.announce()
		}
	}
}

func (m *meter) noteSession(id, agentName string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.session.ID, m.session.Agent = id, agentName
	m.announce()
}

func (m *meter) replaceSession(session ledger.Session) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.session = &session
}

func (m *meter) noteUsage(usage agent.Usage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.current = ledger.Usage{USD: usage.USD, Tokens: usage.Tokens}
	if m.budgeted {
		m.announce()
	}
}

func (m *meter) announce() {
	select {
	case m.news <- struct{}{}:
	default:
	}
}

// endTurn takes the turn's final figures.
func (m *meter) endTurn(result agent.Result) {
	m.mu.Lock()
	defer m.mu.Unlock()
	paid := ledger.Usage{USD: result.Usage.USD, Tokens: result.Usage.Tokens}
	if result.Outcome == agent.Finished || paid != (ledger.Usage{}) {
		m.session = m.told
	}
	m.session.ID, m.session.Usage = result.Session, m.session.Usage.Plus(paid)
	if result.Session == "" {
		m.session = &ledger.Session{}
	}
	paid.Seconds = time.Since(m.since).Seconds()
	m.earlier, m.current, m.since = m.earlier.Plus(paid), ledger.Usage{}, time.Time{}
}

func (m *meter) read() (ledger.Usage, *ledger.Session) {
	m.mu.Lock()
	defer m.mu.Unlock()
	total := m.earlier.Plus(m.current)
	if !m.since.IsZero() {
		total.Seconds += time.Since(m.since).Seconds()
	}
	if m.session == nil {
		return total, nil
	}
	session := *m.session
	session.Usage = session.Usage.Plus(m.current)
	return total, &session
}

// idle reports whether the agent is between turns, and so spends nothing. A new turn begins only under a live claim.
func (m *meter) idle() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.since.IsZero()
}
