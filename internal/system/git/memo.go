package git

import (
	"fmt"
	"slices"
	"sync"
)

// memo remembers lists that git has worked out from objects alone, and that therefore never change.
type memo[V any] struct {
	mu    sync.Mutex
	lists map[string][]V
	size  int
}

// memoLimit is how many items a memo holds. It bounds the memory of a process that runs for days.
const memoLimit = 20_000

// get returns a copy of the list for two sets of objects, and calls ask if there is none yet. A failure is not remembered.
func (m *memo[V]) get(first, second []Hash, ask func() ([]V, error)) ([]V, error) {
	if slices.ContainsFunc(slices.Concat(first, second), func(name Hash) bool { return !IsHash(string(name)) }) {
		return ask() // Any other name may come to mean another object.
	}
	key := fmt.Sprint(first, second)
	m.mu.Lock()
	list, known := m.lists[key]
	m.mu.Unlock()
	if known {
		return slices.Clone(list), nil
	}
	list, err := ask()
	if err != nil || len(list) >= memoLimit {
		return list, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.lists == nil || m.size+len(list) >= memoLimit {
		m.lists, m.size = map[string][]V{}, 0
	}
	m.lists[key] = slices.Clone(list)
	m.size += len(list) + 1
	return list, nil
}
