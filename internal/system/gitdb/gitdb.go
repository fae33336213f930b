// Package gitdb is the [git.Database] of a real repository.
package gitdb

import (
	"bytes"
	"compress/zlib"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/storage/memory"
	"golang.org/x/sync/errgroup"

	"github.com/bloom/action/internal/system/flock"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/textfile"
)

// The names under which records are kept.
const (
	// Refs starts the name of every ref that holds records, and BranchRefs does where they travel as branches.
	Refs       = "refs/bloom/"
	BranchRefs = "refs/heads/bloom-refs/"
	// WorkDir is the folder below either whose refs hold the work of tasks, and Notes is the log of git notes.
	WorkDir = "work/"
	Notes   = "notes"
)

// WriteTurn is the turn that a process holds while it moves refs.
const WriteTurn = "write"

// packAbove is the number of objects past which one pack beats a file each.
const packAbove = 200

// disk builds and reads loose objects in process, and leaves packs, refs and
// the network to git, whose cost and locking go-git does not match.
type disk struct {
	*git.Repo
	objects *git.ObjectReader
	writing atomic.Pointer[os.File]
}

// New returns the database of a repository.
func New(repo *git.Repo) git.Database {
	return &disk{Repo: repo, objects: repo.ObjectReader()}
}

func (d *disk) Close() { d.objects.Close() }

// Now has no monotonic reading, since that clock stops while a laptop sleeps, and leases and limits do not.
func (d *disk) Now() time.Time { return time.Now().Round(0) }

func (d *disk) Sleep(ctx context.Context, wait time.Duration) error {
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (d *disk) ReadObject(hash git.Hash) ([]byte, error) {
	if !git.IsHash(string(hash)) {
		return nil, git.ErrMissingObject
	}
	return d.objects.Read(string(hash))
}

func (d *disk) WriteObjects(ctx context.Context, objects []git.Object) error {
	if len(objects) > packAbove {
		return d.writePack(ctx, objects)
	}
	// Every other writer waits meanwhile, and the order does not matter until a ref names the objects.
	var writes errgroup.Group
	writes.SetLimit(runtime.GOMAXPROCS(0))
	for _, object := range objects {
		writes.Go(func() error { return d.writeLoose(object) })
	}
	return writes.Wait()
}

func (d *disk) writeLoose(object git.Object) error {
	path := d.LoosePath(object.Hash)
	// A fresh time keeps `git gc` from pruning an object that is about to be used again.
	if now := time.Now(); os.Chtimes(path, now, now) == nil {
		if info, err := os.Stat(path); err == nil && info.Size() > 0 { // A power cut leaves empty ones.
			return nil
		}
	}
	// New folders copy the mode of their parent, which keeps a group-shared repository writable.
	if dir := filepath.Dir(path); os.Mkdir(dir, 0o777) == nil {
		if parent, err := os.Stat(filepath.Dir(dir)); err == nil {
			_ = os.Chmod(dir, parent.Mode())
		}
	}
	return textfile.Replace(path, looseForm(object), 0o444)
}

// diskBlock is the least room that a file takes, so compressing a smaller object would gain nothing.
const diskBlock = 4096

// Writers are reused because each takes most of a megabyte.
var storingWriters, compressingWriters = zlibWriters(zlib.NoCompression), zlibWriters(zlib.BestSpeed)

func zlibWriters(level int) *sync.Pool {
	return &sync.Pool{New: func() any {
		writer, _ := zlib.NewWriterLevel(nil, level) // Only a wrong level fails.
		return writer
	}}
}

// looseForm returns the content of an object's file.
func looseForm(object git.Object) []byte {
	writers := compressingWriters
	if len(object.Data) < diskBlock {
		writers = storingWriters
	}
	writer := writers.Get().(*zlib.Writer)
	defer writers.Put(writer)
	// These write to memory, which cannot fail.
	var stored bytes.Buffer
	writer.Reset(&stored)
	_, _ = fmt.Fprintf(writer, "%s %d\x00", object.Type, len(object.Data))
	_, _ = writer.Write(object.Data)
	_ = writer.Close()
	return stored.Bytes()
}

func (d *disk) writePack(ctx context.Context, objects []git.Object) error {
	storage := memory.NewStorage()
	hashes := make([]plumbing.Hash, len(objects))
	for i, object := range objects {
		encoded := &plumbing.MemoryObject{}
		encoded.SetType(objectType(object))
		_, _ = encoded.Write(object.Data) // Writing to memory cannot fail.
		var err error
		if hashes[i], err = storage.SetEncodedObject(encoded); err != nil {
			return err
		}
	}
	var pack bytes.Buffer
	if _, err := packfile.NewEncoder(&pack, storage, false).Encode(hashes, 0); err != nil {
		return err
	}
	return d.AddPack(ctx, &pack)
}

func objectType(object git.Object) plumbing.ObjectType {
	kind, _ := plumbing.ParseObjectType(object.Type)
	return kind
}

func (d *disk) Exclusive(ctx context.Context, turn string) (func(), error) {
	lock, err := flock.Acquire(ctx, d.DataDir(turn+".flock"))
	if err != nil {
		return nil, err
	}
	if turn != WriteTurn {
		return lock.Release, nil
	}
	d.writing.Store(lock.File)
	return func() {
		d.writing.Store(nil)
		lock.Release()
	}, nil
}

func (d *disk) UpdateRefs(ctx context.Context, updates []git.RefUpdate) error {
	if len(updates) == 0 {
		return nil
	}
	// A reflog is the way back for a log whose newest commit has been lost.
	updates = slices.Clone(updates)
	for i, u := range updates {
		dir, _ := path.Split(u.Name)
		updates[i].Reflog = dir == Refs || dir == BranchRefs
	}
	err := d.despiteStaleLocks(ctx, func() error { return d.Repo.UpdateRefs(ctx, d.writing.Load(), updates...) })
	if err != nil {
		return err
	}
	if slices.ContainsFunc(updates, func(u git.RefUpdate) bool { return u.Name == Refs+Notes }) {
		d.linkNotes(ctx)
	}
	d.Announce()
	return nil
}

// linkNotes makes `git log --notes=bloom` work: git looks for notes under refs/notes/ only.
func (d *disk) linkNotes(ctx context.Context) {
	const link = "refs/notes/bloom"
	if tip, err := d.Ref(link); err == nil && tip == "" {
		_, _ = d.Run(ctx, "symbolic-ref", link, Refs+Notes)
	}
}

func (d *disk) Fetch(ctx context.Context, remote string, refspecs []string) error {
	return d.despiteStaleLocks(ctx, func() error { return d.Repo.Fetch(ctx, remote, refspecs...) })
}

func (d *disk) Push(ctx context.Context, remote string, updates []git.RefUpdate) error {
	if err := d.CheckPushAddress(ctx, remote); err != nil {
		return err
	}
	var work []git.Hash
	for _, u := range updates {
		if u.New != "" && carriesFiles(u.Name) {
			work = append(work, u.New)
		}
	}
	if err := d.PushLFS(ctx, remote, work); err != nil {
		return err
	}
	return d.Repo.Push(ctx, remote, updates...)
}

func carriesFiles(ref string) bool {
	for _, prefix := range []string{Refs, BranchRefs} {
		if name, ours := strings.CutPrefix(ref, prefix); ours {
			return strings.HasPrefix(name, WorkDir)
		}
	}
	return true
}

// despiteStaleLocks runs update again once lock files that a dead git left on Bloom's own refs are gone.
func (d *disk) despiteStaleLocks(ctx context.Context, update func() error) error {
	err := update()
	if err == nil || !strings.Contains(err.Error(), ".lock") {
		return err
	}
	for _, dir := range []string{"refs/bloom", "refs/bloom-remote", "refs/heads/bloom", BranchRefs} {
		_ = filepath.WalkDir(filepath.Join(d.CommonDir, dir), func(path string, _ fs.DirEntry, _ error) error {
			if ref, locked := strings.CutSuffix(path, ".lock"); locked {
				d.ClearStaleLock(ctx, strings.TrimPrefix(ref, d.CommonDir))
			}
			return nil
		})
	}
	return update()
}
