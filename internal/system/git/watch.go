package git

import (
	"context"
	"os"
	"time"

	"github.com/fsnotify/fsnotify"
)

// Announce tells the processes that watch this clone that Bloom's refs have moved.
func (r *Repo) Announce() { _ = os.WriteFile(r.DataDir("wake", "changed"), []byte{'\n'}, 0o666) }

// Changes returns a channel that receives after each [Repo.Announce] by any process, until ctx ends.
func (r *Repo) Changes(ctx context.Context) <-chan struct{} {
	changed := make(chan struct{}, 1)
	r.watch(ctx, func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	return changed
}

func (r *Repo) watch(ctx context.Context, wake func()) {
	dir := r.DataDir("wake")
	_ = os.MkdirAll(dir, 0o777)
	watcher, err := fsnotify.NewWatcher()
	if err == nil {
		if err = watcher.Add(dir); err != nil {
			_ = watcher.Close()
		}
	}
	if err != nil {
		go poll(ctx, wake) // The machine has run out of watches, or the file system has none.
		return
	}
	go func() {
		defer watcher.Close()
		for {
			select {
			case <-ctx.Done():
				return
			case <-watcher.Events:
			case <-watcher.Errors: // Events may have been lost, so this is a reason to wake too.
			}
			wake()
		}
	}()
}

func poll(ctx context.Context, wake func()) {
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			wake()
		}
	}
}
