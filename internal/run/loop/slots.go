package loop

import (
	"cmp"
	"sync"
)

// Slots limits how many agents run at once, over all the loops that share it. A nil one lets none run.
type Slots struct {
	all int

	mu   sync.Mutex
	free int
	// freed is closed, and replaced, whenever a slot is given back.
	freed chan struct{}
}

// NewSlots returns room for so many agents, or nil for none.
func NewSlots(agents int) *Slots {
	if agents <= 0 {
		return nil
	}
	return &Slots{all: agents, free: agents, freed: make(chan struct{})}
}

func (s *Slots) size() int { return cmp.Or(s, &Slots{}).all }

// look returns how many slots are free, and a channel that is closed when the next is given back.
func (s *Slots) look() (free int, freed <-chan struct{}) {
	if s == nil {
		return 0, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.free, s.freed
}

// take takes all of n slots or none. Another loop may have been quicker.
func (s *Slots) take(n int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.free < n {
		return false
	}
	s.free -= n
	return true
}

func (s *Slots) giveBack(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free += n
	close(s.freed)
	s.freed = make(chan struct{})
}
