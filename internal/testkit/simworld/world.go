// Package simworld is a world of clones, remotes and clocks in memory, in which anything that can fail does.
// Its processes run in a [testing/synctest] bubble, so their waits take no real time.
package simworld

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
)

// Tick is the longest that one step of one process takes.
const Tick = 20 * time.Millisecond

// Faults are the chances of each fault, at each step where it can happen.
type Faults struct {
	// Crash kills a process, and Stall stops it for up to Long.
	Crash, Stall float64
	// Partition cuts a clone off for up to Long.
	Partition float64
	// LostReply applies a push and reports failure. LatePush reports failure and applies it up to Long later.
	LostReply, LatePush float64
	Long                time.Duration
}

// World is safe for concurrent use.
type World struct {
	// Distance is the time that each fetch and push takes on top of its steps. With it, back-offs take as long as they ask.
	Distance time.Duration
	// Pushes counts those that were tried.
	Pushes atomic.Int64

	objects sync.Map // git.Hash → []byte
	late    sync.WaitGroup

	mu      sync.Mutex
	random  *rand.Rand
	faults  Faults
	steps   int
	crashAt int
}

// New returns an empty world whose chances come from a seed.
func New(seed uint64) *World { return &World{random: rand.New(rand.NewPCG(seed, 0))} }

// SetFaults changes what can go wrong from now on.
func (w *World) SetFaults(faults Faults) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.faults = faults
}

// CrashAt kills whichever process takes that step.
func (w *World) CrashAt(step int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.crashAt = step
}

// Steps counts the points at which a process could have been killed.
func (w *World) Steps() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.steps
}

// IntN returns a number from 0 to n-1.
func (w *World) IntN(n int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.random.IntN(n)
}

// UpTo returns a duration of less than limit.
func (w *World) UpTo(limit time.Duration) time.Duration { return time.Duration(w.IntN(int(limit))) }

// Wait returns when every late push has arrived.
func (w *World) Wait() { w.late.Wait() }

// strikes reports whether a fault happens now, and for how long.
func (w *World) strikes(chance func(Faults) float64) (bool, time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.random.Float64() >= chance(w.faults) {
		return false, 0
	}
	return true, time.Duration(w.random.Int64N(int64(w.faults.Long) + 1))
}

// ErrKilled is what every step of a dead process fails with, so that it has no further effect.
var ErrKilled = errors.New("the process has been killed")

// Process is a program in the world. It may have many goroutines, which die and stall together.
type Process struct {
	Name string

	world  *World
	cancel context.CancelFunc
	ended  atomic.Bool
	// stalled is when, in nanoseconds of Unix time, it runs again.
	stalled atomic.Int64
}

// Start returns a process, and a context that ends when it does.
func (w *World) Start(ctx context.Context, name string) (*Process, context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	return &Process{Name: name, world: w, cancel: cancel}, ctx
}

// End ends the process.
func (p *Process) End() {
	p.ended.Store(true)
	p.cancel()
}

// Ended reports whether the process has ended or been killed.
func (p *Process) Ended() bool { return p.ended.Load() }

// Step lets other processes run. This one may be killed or stalled here. A nil process takes no time and never fails.
func (p *Process) Step() error {
	if p == nil {
		return nil
	}
	if p.Ended() {
		return ErrKilled
	}
	w := p.world
	w.mu.Lock()
	w.steps++
	doomed := w.steps == w.crashAt
	w.mu.Unlock()
	if crashes, _ := w.strikes(func(f Faults) float64 { return f.Crash }); crashes || doomed {
		p.End()
	}
	if stalls, long := w.strikes(func(f Faults) float64 { return f.Stall }); stalls {
		p.stalled.Store(time.Now().Add(long).UnixNano())
	}
	time.Sleep(max(0, time.Until(time.Unix(0, p.stalled.Load()))) + w.UpTo(Tick))
	if p.Ended() {
		return ErrKilled
	}
	return nil
}
