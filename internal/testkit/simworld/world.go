// Package simworld is a world of clones, remotes and clocks in memory, in which
// processes take turns as a seed decides and anything that can fail does.
package simworld

import (
	"errors"
	"iter"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/bloom/action/internal/system/git"
)

// Tick is the time that one step of one process takes.
const Tick = 10 * time.Millisecond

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

// World runs processes one step at a time. Nothing in it is safe for concurrent use.
type World struct {
	*rand.Rand
	Faults Faults
	// CrashAt, if positive, kills whichever process reaches that step.
	CrashAt int
	// Steps counts the points at which a process could have been killed.
	Steps int

	now       time.Time
	objects   map[git.Hash][]byte
	processes []*Process
	late      []latePush
}

type latePush struct {
	due   time.Time
	apply func()
}

// New returns an empty world.
func New(seed uint64) *World {
	return &World{Rand: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(1_800_000_000, 0), objects: map[git.Hash][]byte{}}
}

// Process is a program that runs only when the world lets it.
type Process struct {
	// Ended says that it has returned or been killed.
	Ended bool

	world  *World
	resume func() (struct{}, bool)
	kill   func()
	yield  func(struct{}) bool
	wakes  time.Time
}

var errKilled = errors.New("killed")

// Start adds a process.
func (w *World) Start(program func(*Process)) *Process {
	p := &Process{world: w}
	p.resume, p.kill = iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			p.Ended = true
			if cause := recover(); cause != nil && cause != any(errKilled) {
				panic(cause)
			}
		}()
		p.yield = yield
		program(p)
	})
	w.processes = append(w.processes, p)
	return p
}

// Pause lets the other processes run. The process may be killed or stalled here.
func (p *Process) Pause() {
	w := p.world
	if w.Steps++; w.Steps == w.CrashAt || w.chance(w.Faults.Crash) {
		panic(errKilled)
	}
	if w.chance(w.Faults.Stall) {
		p.wakes = w.later()
	}
	if !p.yield(struct{}{}) {
		panic(errKilled)
	}
}

// Sleep is [Process.Pause] for some time.
func (p *Process) Sleep(d time.Duration) {
	p.wakes = p.world.now.Add(d)
	p.Pause()
}

func (w *World) chance(p float64) bool { return p > 0 && w.Float64() < p }

func (w *World) later() time.Time { return w.now.Add(time.Duration(w.Int64N(int64(w.Faults.Long)))) }

// Step moves the clock, and lets one process run to its next pause. It reports whether anything is left to happen.
func (w *World) Step() bool {
	w.now = w.now.Add(Tick)
	w.late = slices.DeleteFunc(w.late, func(push latePush) bool {
		if push.due.After(w.now) {
			return false
		}
		push.apply()
		return true
	})
	w.processes = slices.DeleteFunc(w.processes, func(p *Process) bool { return p.Ended })
	awake := slices.DeleteFunc(slices.Clone(w.processes), func(p *Process) bool { return p.wakes.After(w.now) })
	if len(awake) > 0 {
		awake[w.IntN(len(awake))].resume()
	}
	return len(w.processes)+len(w.late) > 0
}

// Close kills every process.
func (w *World) Close() {
	for _, p := range w.processes {
		p.kill()
	}
}
