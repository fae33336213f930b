package project

import (
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/proc"
)

// NewRunner returns this process as a runner with a new id. job names the CI job that it is, if it is one.
func NewRunner(job string) gitstate.Runner {
	id := proc.Self()
	return gitstate.Runner{ID: ledger.NewID("r-"), Host: id.Host, PID: id.PID, Started: id.Started, Job: job}
}

// Dead reports whether a runner is a process of this machine that has certainly ended.
func Dead(r gitstate.Runner) bool {
	return proc.ID{Host: r.Host, PID: r.PID, Started: r.Started}.Dead()
}

// Leases returns what decides which claims have lapsed, as of now.
func (w *Workspace) Leases() (ledger.Leases, error) {
	beats, err := w.Store().Heartbeats()
	return ledger.Leases{Length: time.Duration(w.Config.Lease), Heartbeats: beats, Dead: Dead}, err
}

// FirstReleaseRunner returns a runner of the first release that is at work on any plan here, or nil.
func (w *Workspace) FirstReleaseRunner() (*gitstate.Runner, error) {
	state, err := w.Store().Read(gitstate.State)
	if err != nil || state.Format() != 1 {
		return nil, err
	}
	leases, err := w.Leases()
	if err != nil {
		return nil, err
	}
	return ledger.FirstReleaseRunner(state, leases, w.Store().Now())
}

func (w *Workspace) keepFormat1() (bool, error) {
	runner, err := w.FirstReleaseRunner()
	return runner != nil, err
}
