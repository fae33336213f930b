// Package gitstate keeps records on git refs, safely for any number of
// processes and clones.
//
// A [Log] is a ref whose tree holds records and whose history is the list of
// operations that made them. An [Op] is a pure function from records to new
// records or a refusal, and is saved in its commit. A writer that loses a race
// reads again and lets the operation decide again, and [Store.Sync] does the
// same on top of what the remote has.
//
// [Store.Do] writes to this clone and leaves the operation queued for the next
// sync. [Store.Commit] counts only once the remote has accepted it, and can
// move a branch under a merge [Lock] in the same atomic update.
package gitstate

import (
	"cmp"
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/system/gitdb"
)

// FormatVersion is the newest layout of records that this package reads and writes.
const FormatVersion = 3

// Hash names a git object in hexadecimal. The empty hash means "none".
type Hash = git.Hash

// Log names a ref under refs/bloom/ that changes by operations.
type Log string

// The logs.
const (
	State     Log = "state"
	Questions Log = "questions"
	Prompts   Log = "prompts"
	Notes     Log = gitdb.Notes
)

// Questions travel ahead of the state so that, should a crash split an update,
// no task is ever found without the question that it waits for.
var logs = []Log{Questions, Prompts, Notes, State}

const (
	customPrefix = gitdb.Refs
	branchPrefix = gitdb.BranchRefs
	// The copy of the remote, as last fetched.
	fetchedPrefix      = "refs/bloom-remote/refs/"
	fetchedHeadsPrefix = "refs/bloom-remote/heads/"
	// The newest tip of each log that the remote is known to have had.
	seenPrefix = "refs/bloom-remote/seen/"

	writeTurn = gitdb.WriteTurn
	syncTurn  = "sync"
)

// Options configure a Store. The zero value keeps state in one clone.
type Options struct {
	// Remote is the git remote through which state is shared, if any.
	Remote string
	// AsBranches makes refs/bloom/X travel as refs/heads/bloom-refs/X. With no
	// Remote, it means that this repository is the one they travel to.
	AsBranches bool
	// Actor is recorded as the author of each operation.
	Actor string
	// FindActor replaces Actor where finding the name takes time. It is called only for a write.
	FindActor func() string
	// Operations has a value of each kind of operation that may need replaying. What the bloom
	// command has queued in a clone, only it can replay.
	Operations []Op
	// BeforeUpgrade is called before a write to a log that is not in the newest format yet.
	// If it returns an error, nothing is written.
	BeforeUpgrade func() error
	// OnRefused is told of each queued operation that no longer applied.
	OnRefused func(Entry)
	// OnWorkRefused is told of saved work that the remote will not take, and that stays in this clone.
	OnWorkRefused func(name string, err error)
}

// Store reads and changes the Bloom refs of one repository. It is safe for concurrent use.
type Store struct {
	db      git.Database
	objects *objectCache
	options Options
	kinds   map[string]reflect.Type

	localPrefix, remotePrefix string

	mu      sync.Mutex
	tracked []string
	// withheld has the work refs' values that the remote has refused.
	withheld            []Hash
	heartbeat           *Heartbeat
	offer               Heartbeat
	lastBeat, lastFetch time.Time
	fetchTook           time.Duration
}

// Open returns the store of the repository that holds dir.
func Open(dir string, options Options) (*Store, error) {
	repo, err := git.Open(dir)
	if err != nil {
		return nil, err
	}
	return New(gitdb.New(repo), options), nil
}

// New returns a store on a database. Only Bloom's own packages can implement one; other programs use [Open].
func New(db git.Database, options Options) *Store {
	if options.FindActor == nil {
		options.FindActor = func() string { return cmp.Or(options.Actor, "bloom") }
	}
	s := &Store{
		db: db, objects: &objectCache{db: db}, options: options,
		kinds: map[string]reflect.Type{}, localPrefix: customPrefix, remotePrefix: customPrefix,
	}
	if options.AsBranches {
		s.remotePrefix = branchPrefix
		if !s.Shared() {
			s.localPrefix = branchPrefix
		}
	}
	for _, op := range append([]Op{&AddNote{}}, options.Operations...) {
		s.kinds[op.Kind()] = reflect.TypeOf(op).Elem()
	}
	return s
}

// Close releases the git process that reads packed objects.
func (s *Store) Close() { s.db.Close() }

// Shared reports whether state is shared through a remote.
func (s *Store) Shared() bool { return s.options.Remote != "" }

// Now is the time by the clock that stamps operations, locks and heartbeats.
func (s *Store) Now() time.Time { return s.db.Now() }

// Read returns the records of a log as this clone has them now. A log that was
// never written is empty.
func (s *Store) Read(log Log) (*Snapshot, error) {
	tip, err := s.db.Ref(s.localRef(log))
	if err != nil {
		return nil, err
	}
	return snapshotAt(s.objects, log, tip)
}

func (s *Store) localRef(log Log) string { return s.localPrefix + string(log) }

// agreedPrefix is where to read the refs that count only on the remote, if there is one.
func (s *Store) agreedPrefix() string {
	if s.Shared() {
		return fetchedPrefix
	}
	return s.localPrefix
}

// FormatError reports records that a later version of Bloom wrote.
type FormatError struct {
	Log     Log
	Version string
}

func (e *FormatError) Error() string {
	return fmt.Sprintf("%s%s has format version %q, and this Bloom knows only up to %d; upgrade Bloom",
		customPrefix, e.Log, e.Version, FormatVersion)
}
