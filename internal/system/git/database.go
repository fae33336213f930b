package git

import (
	"context"
	"time"
)

// Object is a git object that has yet to be stored.
type Object struct {
	Hash Hash
	Type string
	Data []byte
}

// Database is all that the state code needs from the world: one clone, its
// remote and a clock. The simulation supplies a world of its own.
type Database interface {
	ReadObject(hash Hash) ([]byte, error)
	WriteObjects(ctx context.Context, objects []Object) error

	Ref(name string) (Hash, error)
	Refs(prefix string) (map[string]Hash, error)
	UpdateRefs(ctx context.Context, updates []RefUpdate) error
	// Exclusive waits until no other user of this clone holds the named turn.
	Exclusive(ctx context.Context, turn string) (release func(), err error)

	Fetch(ctx context.Context, remote string, refspecs []string) error
	Push(ctx context.Context, remote string, updates []RefUpdate) error

	// Identity is the user's name and address, or empty if git has none.
	Identity() (name, email string)
	Now() time.Time
	Sleep(ctx context.Context, d time.Duration) error
	Close()
}
