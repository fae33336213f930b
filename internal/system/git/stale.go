package git

import (
	"context"
	"os"
	"path/filepath"
	"time"
)

// staleAfter is far longer than a live git holds a ref's lock file.
const staleAfter = 3 * time.Second

// ClearStaleLock removes the lock file that a dead git has left on a ref, which must be one of Bloom's own.
func (r *Repo) ClearStaleLock(ctx context.Context, ref string) {
	path := filepath.Join(r.CommonDir, ref+".lock")
	first, err := os.Stat(path)
	for deadline := time.Now().Add(staleAfter); err == nil && ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if latest, err := os.Stat(path); err != nil || !latest.ModTime().Equal(first.ModTime()) {
			return
		}
		if time.Since(first.ModTime()) > staleAfter || time.Now().After(deadline) {
			_ = os.Remove(path)
			return
		}
	}
}
