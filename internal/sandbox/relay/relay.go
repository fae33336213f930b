// Package relay carries an agent's `bloom` commands to its runner, and their output back.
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

// request is what a caller sends first.
type request struct {
	Secret string
	Args   []string
}

// maxCalls bounds the processes that one agent can have the runner start.
const maxCalls = 32

// Command is one call of `bloom`. Its streams are never files, so that nothing outside can take them for a terminal.
type Command struct {
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Handler runs a command.
type Handler func(context.Context, Command) (exitCode int, err error)

// Serve has run answer each call that knows the secret, in the background. The function that it returns stops that, and waits for the calls to end.
func Serve(ctx context.Context, listener net.Listener, secret string, run Handler) (stop func()) {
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
				answer(ctx, conn.(*net.UnixConn), secret, run)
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
func answer(ctx context.Context, conn *net.UnixConn, secret string, run Handler) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })
	asked, files, err := wire.Receive[request](conn)
	wire.Close(files)
	if err != nil || asked.Secret != secret {
		return
	}
	streams, err := offerStreams(ctx, conn)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(io.Discard, conn) // Copy returns when the caller has gone.
		cancel()
	}()
	code, err := run(ctx, Command{Args: asked.Args, Stdin: streams[0], Stdout: streams[1], Stderr: streams[2]})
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
var ErrClosed = errors.New("here, bloom answers only a task's agent, and only during its turn")

// Call runs a command through the relay at an address, and returns its exit code.
func Call(ctx context.Context, to Address, c Command) (int, error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: to.Socket})
	if errors.Is(err, os.ErrPermission) { // Codex hides the output of a failed command that has the word "sandbox" in it.
		return 0, errors.New("your strict mode keeps this command from reaching Bloom; use Bloom's MCP tools instead, such as report_progress")
	} else if err != nil {
		return 0, ErrClosed
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })() // Hanging up stops the command.
	if err := wire.Send(conn, request{to.Secret, c.Args}); err != nil {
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
