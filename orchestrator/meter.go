package orchestrator

import (
	"context"
	"sync"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
)

// meter adds up what an attempt has cost, and follows its conversation. It is safe for concurrent use.
type meter struct {
	// news receives when there is something to record before the next tick.
	news chan struct{}
	// budgeted says that somebody is counting, so that every payment is news.
	budgeted bool

	mu sync.Mutex
	// earlier is the finished turns' usage, and current the running one's, which began at since.
	earlier, current ledger.Usage
	since            time.Time
	// session has the usage from before the running turn. It becomes told once the agent shows that it has read its prompt.
	session, told *ledger.Session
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

func (m *meter) noteUsage(usage agent.Usage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.current = (ledger.Usage{USD: usage.USD, Tokens: usage.Tokens}); m.budgeted {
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
	if m.session.ID, m.session.Usage = result.Session, m.session.Usage.Plus(paid); result.Session == "" {
		m.session = &ledger.Session{}
	}
	paid.Seconds = time.Since(m.since).Seconds()
	m.earlier, m.current, m.since = m.earlier.Plus(paid), ledger.Usage{}, time.Time{}
}

func (m *meter) total() ledger.Usage {
	total, _ := m.read()
	return total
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

// spend is the operation that records the attempt's cost and conversation so far.
func (a *attempt) spend() gitstate.Op {
	total, session := a.meter.read()
	if a.agent.ExitIsDone {
		session = nil
	}
	return &ledger.Spend{Key: a.holder.Key, Attempt: a.holder.Attempt, Total: total, Session: session}
}

// keepMetering records the cost, and where others could take over the work in
// progress too, until the function that it returns is called.
func (a *attempt) keepMetering(ctx context.Context) (stop func()) {
	a.meter.news = make(chan struct{}, 1)
	a.meter.budgeted = a.board.Budget != plan.Budget{} || a.task.Budget != plan.Budget{}
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		readings, beats := time.Tick(meterInterval(a.heartbeat(), a.board.Budget, a.task.Budget)), time.Tick(a.heartbeat())
		for {
			select {
			case <-ctx.Done():
				return
			case <-beats:
				a.shareProgress(ctx)
				continue
			case <-readings:
			case <-a.meter.news:
			}
			a.recordSpend(ctx)
			// The loop would see this too, but may be waiting for a remote that does not answer.
			if a.meter.budgeted {
				a.haltIfSpent(ctx)
			}
		}
	}()
	return func() {
		cancel()
		<-stopped
	}
}

// recordSpend ignores failure: the next reading, or the attempt's end, records it all the same.
func (a *attempt) recordSpend(ctx context.Context) {
	a.saving.Lock()
	defer a.saving.Unlock()
	_ = a.project.Store().Do(ctx, a.spend())
}

func (a *attempt) haltIfSpent(ctx context.Context) {
	board, err := a.project.Board(ctx)
	if err != nil {
		return
	}
	i, found := board.Find(a.task.ID)
	spending, spendingErr := board.Spending()
	if p, err := a.progress(); found && err == nil && spendingErr == nil {
		if reason := spentBudget(board, spending, i, p); reason != "" {
			a.halt(reason)
		}
	}
}

// shareProgress saves the files as they are, so that another machine could go on from them.
func (a *attempt) shareProgress(ctx context.Context) {
	a.saving.Lock()
	defer a.saving.Unlock()
	if _, err := a.progress(); err != nil || !a.begun || !a.repo.Store.Shared() {
		return
	}
	commit, err := a.snapshot(ctx)
	if err == nil {
		err = a.saveWork(ctx, a.route, a.holder.Key, commit)
	}
	if err != nil && ctx.Err() == nil {
		a.project.Warnf("%s: its work in progress cannot be shared: %v", a.task.ID, err)
	}
}

func (a *attempt) markBegun() {
	a.saving.Lock()
	defer a.saving.Unlock()
	a.begun = true
}
