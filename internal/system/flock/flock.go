// Package flock lets the processes of one machine take turns. The kernel ends
// a turn when its holder dies, so there is never anything to clean up.
package flock

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Lock is a held turn. A child process that inherits File keeps the turn alive
// if its parent is killed.
type Lock struct{ File *os.File }

// Acquire waits for the turn named by path.
func Acquire(ctx context.Context, path string) (*Lock, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
	if errors.Is(err, fs.ErrNotExist) && os.MkdirAll(filepath.Dir(path), 0o777) == nil {
		file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
	}
	if err != nil {
		return nil, err
	}
	lock := &Lock{file}
	if lock.apply(syscall.LOCK_EX|syscall.LOCK_NB) == nil {
		return lock, nil
	}
	acquired := make(chan error)
	go func() {
		select {
		case acquired <- lock.apply(syscall.LOCK_EX):
		case <-ctx.Done():
			lock.Release()
		}
	}()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case err := <-acquired:
		if err != nil {
			lock.Release()
			return nil, fmt.Errorf("lock %s: %w", path, err)
		}
		return lock, nil
	}
}

// Release ends the turn.
func (l *Lock) Release() {
	_ = l.apply(syscall.LOCK_UN)
	_ = l.File.Close()
}

func (l *Lock) apply(how int) error {
	for {
		if err := syscall.Flock(int(l.File.Fd()), how); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}
