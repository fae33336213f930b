// Package shim is the first process in a sandbox, and the runner's way to talk to it.
//
// One sandbox serves all the commands of a work tree, so that they share a network, and
// only the first has to wait for bubblewrap. The shim starts each of them when it is asked to.
package shim

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"

	"github.com/bloom/action/internal/sandbox/wire"
	"github.com/bloom/action/internal/system/proc"
)

// request asks for a command or for a listener. Each has a connection of its own.
type request struct {
	Command *command
	// Network and Address say where to listen.
	Network, Address string
}

// command is a [proc.Spec] without its streams, which travel as files.
type command struct {
	// These are bytes, since JSON would change text that is not UTF-8.
	Argv, Env                   [][]byte
	Dir                         []byte
	Tag                         string
	Interrupt, Linger, Terminal bool
}

// reply says that a command has started, or how a request has ended.
type reply struct {
	Started bool
	Code    int
	// Stopped says that the command ended because the runner asked for that.
	Stopped    bool
	NotStarted bool
	Error      string
}

func convert[To, From string | []byte](list []From) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = To(item)
	}
	return converted
}

// ErrGone is returned once the shim has ended.
var ErrGone = errors.New("the sandbox has ended")

// Client talks to one shim. It is safe for concurrent use.
type Client struct {
	mu      sync.Mutex
	control *net.UnixConn
}

// NewClient returns a client, and the file that its shim must be given. The shim ends when the client is closed.
func NewClient() (*Client, *os.File, error) {
	ours, theirs, err := wire.Pair()
	return &Client{control: ours}, theirs, err
}

// Close ends the shim, and with it everything in the sandbox.
func (c *Client) Close() { c.control.Close() }

func (c *Client) ask(r request, files ...*os.File) (*net.UnixConn, error) {
	conn, theirs, err := wire.Pair()
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	err = wire.Send(c.control, r, append([]*os.File{theirs}, files...)...)
	c.mu.Unlock()
	theirs.Close()
	if err != nil {
		conn.Close()
		return nil, ErrGone
	}
	return conn, nil
}

// Listen returns a listener in the sandbox, whose connections are served outside it.
func (c *Client) Listen(network, address string) (net.Listener, error) {
	conn, err := c.ask(request{Network: network, Address: address})
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	answer, files, err := wire.Receive[reply](conn)
	defer wire.Close(files)
	switch {
	case err != nil:
		return nil, ErrGone
	case len(files) != 1:
		return nil, errors.New(answer.Error)
	}
	return net.FileListener(files[0])
}

// Run is [proc.Run] in the sandbox. The process id that Started gets is 0, since those of a sandbox mean nothing outside it.
func (c *Client) Run(ctx context.Context, spec proc.Spec) (int, error) {
	if ctx.Err() != nil {
		return -1, context.Cause(ctx)
	}
	return proc.WithFiles(spec, func(stdin, stdout, stderr *os.File) (int, error) {
		conn, err := c.ask(request{Command: &command{
			Argv: convert[[]byte](spec.Argv), Env: convert[[]byte](spec.Env), Dir: []byte(spec.Dir),
			Tag: spec.Tag, Interrupt: spec.Interrupt, Linger: spec.Linger, Terminal: spec.Terminal,
		}}, stdin, stdout, stderr)
		if err != nil {
			return -1, err
		}
		defer conn.Close()
		defer context.AfterFunc(ctx, func() { _ = conn.CloseWrite() })() // The shim takes that as the order to stop.
		return await(ctx, conn, spec.Started)
	})
}

func await(ctx context.Context, conn *net.UnixConn, started func(int)) (int, error) {
	for {
		answer, files, err := wire.Receive[reply](conn)
		wire.Close(files)
		switch {
		case err != nil:
			return -1, ErrGone
		case answer.Started:
			if started != nil {
				started(0)
			}
		case answer.Stopped:
			return answer.Code, context.Cause(ctx)
		case answer.NotStarted:
			return -1, fmt.Errorf("%w%s, in the sandbox", proc.ErrNotStarted, strings.TrimPrefix(answer.Error, proc.ErrNotStarted.Error()))
		case answer.Error != "":
			return -1, errors.New(answer.Error)
		default:
			return answer.Code, nil
		}
	}
}
