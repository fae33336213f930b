// Package relay carries an agent's `bloom` commands out of a sandbox, and their output back in.
package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"

	"github.com/bloom/action/internal/sandbox/wire"
)

// Socket is where the relay listens. A name that starts with @ belongs to one network, so each sandbox has its own.
const Socket = "@bloom-relay"

// maxCalls bounds the processes that one agent can have the runner start.
const maxCalls = 32

// Command is one call of `bloom`. Its streams are never files, so that nothing outside can take them for a terminal.
type Command struct {
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Serve has run answer each call, in the background. The function that it returns stops that, and waits for the calls to end.
func Serve(ctx context.Context, listener net.Listener, run func(context.Context, Command) (exitCode int, err error)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var calls sync.WaitGroup
	slots := make(chan struct{}, maxCalls)
	calls.Go(func() {
		for {
			slots <- struct{}{}
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			calls.Go(func() {
				defer func() { <-slots }()
				answer(ctx, conn.(*net.UnixConn), run)
			})
		}
	})
	return func() {
		listener.Close()
		cancel()
		calls.Wait()
	}
}

// The streams travel over connections that the runner makes, so it never holds a file of the agent's choosing.
func answer(ctx context.Context, conn *net.UnixConn, run func(context.Context, Command) (int, error)) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })
	args, files, err := wire.Receive[[]string](conn)
	wire.Close(files)
	if err != nil {
		return
	}
	streams, err := offerStreams(ctx, conn)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(io.Discard, conn) // It returns when the caller has gone.
		cancel()
	}()
	code, err := run(ctx, Command{Args: args, Stdin: streams[0], Stdout: streams[1], Stderr: streams[2]})
	if err != nil {
		code = 1
		fmt.Fprintf(streams[2], "Error: %v\n", err)
	}
	_ = wire.Send(conn, code) // A caller that has gone needs no answer.
}

func offerStreams(ctx context.Context, conn *net.UnixConn) (ours []*net.UnixConn, err error) {
	var theirs []*os.File
	for range 3 {
		stream, file, err := wire.Pair()
		if err != nil {
			return nil, err
		}
		defer file.Close()
		context.AfterFunc(ctx, func() { stream.Close() })
		ours, theirs = append(ours, stream), append(theirs, file)
	}
	return ours, wire.Send(conn, 0, theirs...)
}

// ErrClosed says that nobody answers, as is so outside an agent's turn.
var ErrClosed = errors.New("in the sandbox, bloom answers only a task's agent, and only during its turn")

// Call runs a command through the relay at socket, and returns its exit code.
func Call(ctx context.Context, socket string, c Command) (int, error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
	if err != nil {
		return 0, ErrClosed
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })() // Hanging up stops the command.
	if err := wire.Send(conn, c.Args); err != nil {
		return 0, err
	}
	_, streams, err := wire.Receive[int](conn)
	defer wire.Close(streams)
	if err != nil || len(streams) != 3 {
		return 0, ErrClosed
	}
	go func() {
		_, _ = io.Copy(streams[0], c.Stdin) // A command need not read all its input.
		streams[0].Close()
	}()
	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(c.Stdout, streams[1]) })
	copying.Go(func() { _, _ = io.Copy(c.Stderr, streams[2]) })
	code, _, err := wire.Receive[int](conn)
	copying.Wait()
	if err != nil {
		return 0, cmp.Or(context.Cause(ctx), ErrClosed)
	}
	return code, nil
}
