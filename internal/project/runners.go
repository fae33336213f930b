package project

import (
	"fmt"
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

// CheckWritable returns an error while a runner is at work that could not read what this Bloom writes.
func (w *Workspace) CheckWritable() error {
	state, err := w.Store().Read(gitstate.State)
	if err != nil || state.Format() == gitstate.FormatVersion {
		return err
	}
	leases, err := w.Leases()
	if err != nil {
		return err
	}
	runner, err := ledger.LiveRunner(state, leases, w.Store().Now())
	if runner == nil {
		return err
	}
	return fmt.Errorf("a runner of an older Bloom is at work on %s (process %d), and could not read what this one writes; stop that runner, then try again",
		ledger.MachineOf(*runner), runner.PID)
}
