package flock

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
)

func TestATurnWaitsForTheLastAndCanBeGivenUp(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "turn")
	first, err := Acquire(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Acquire(impatient, path); !errors.Is(err, context.Canceled) {
		t.Fatalf("a second turn began beside the first: %v", err)
	}
	first.Release()
	next, err := Acquire(t.Context(), path) // The waiter that gave up must not have kept the turn.
	if err != nil {
		t.Fatal(err)
	}
	next.Release()
}
