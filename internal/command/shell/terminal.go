package shell

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/bloom/action/internal/system/proc"
)

// runAttached runs a command with the person's streams. If those are a terminal, the command gets one of
// its own, since whoever holds the real one could go on reading what is typed there.
func runAttached(ctx context.Context, launcher proc.Launcher, spec proc.Spec) (int, error) {
	keyboard := spec.Stdin.(*os.File)
	screen, isFile := spec.Stdout.(*os.File)
	if !isFile || !term.IsTerminal(int(keyboard.Fd())) || !term.IsTerminal(int(screen.Fd())) {
		return launcher.Run(ctx, spec)
	}
	outer, inner, err := pty.Open()
	if err != nil {
		return 0, err
	}
	defer outer.Close()
	defer inner.Close()
	saved, err := term.MakeRaw(int(keyboard.Fd()))
	if err != nil {
		return 0, err
	}
	defer term.Restore(int(keyboard.Fd()), saved) //nolint:errcheck // A terminal that has gone needs no restoring.
	defer followSize(screen, outer)()
	go io.Copy(outer, keyboard) //nolint:errcheck // The copying ends with this process.
	shown := make(chan struct{})
	go func() {
		_, _ = io.Copy(screen, outer) // Reading fails once no process holds the terminal's other end.
		close(shown)
	}()
	spec.Stdin, spec.Stdout, spec.Stderr, spec.Terminal = inner, inner, inner, true
	code, err := launcher.Run(ctx, spec)
	inner.Close()
	select {
	case <-shown:
	case <-ctx.Done():
	}
	return code, err
}

// followSize keeps one terminal as large as another, until stop is called.
func followSize(from, to *os.File) (stop func()) {
	_ = pty.InheritSize(from, to) // A terminal of the wrong size still works.
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	go func() {
		for range resized {
			_ = pty.InheritSize(from, to)
		}
	}()
	return func() {
		signal.Stop(resized)
		close(resized)
	}
}
