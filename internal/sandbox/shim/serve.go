package shim

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"syscall"

	"github.com/bloom/action/internal/sandbox/wire"
	"github.com/bloom/action/internal/system/proc"
)

// server starts commands, and knows which processes those are.
type server struct {
	// starting is shared while a command is on its way into running, so that the reaper never takes its exit code.
	starting sync.RWMutex
	running  sync.Map
}

// Serve answers the client at the other end of control, until that hangs up.
func Serve(control *os.File) error {
	conn, err := wire.Conn(control)
	if err != nil {
		return err
	}
	defer conn.Close()
	s := &server{}
	if os.Getpid() == 1 {
		if err := s.becomeInit(); err != nil {
			return err
		}
	}
	for {
		r, files, err := wire.Receive[request](conn)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		go s.answer(r, files)
	}
}

// becomeInit takes on the duties of process 1. No signal from inside the sandbox can end that process, unless it lets one.
func (s *server) becomeInit() error {
	signal.Notify(make(chan os.Signal, 1))
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	go func() {
		for range exits {
			s.reapOrphans()
		}
	}()
	return forbidTracing()
}

func (s *server) reapOrphans() {
	s.starting.Lock()
	defer s.starting.Unlock()
	entries, _ := os.ReadDir("/proc") // The next exit tries again.
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if _, isCommand := s.running.Load(pid); err == nil && !isCommand {
			_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG, nil) // Most of these processes are alive, or are not this one's children.
		}
	}
}

// answer serves one request. If an answer cannot be sent, the runner has gone, and the shim is about to end.
func (s *server) answer(r request, files []*os.File) {
	defer wire.Close(files)
	conn, err := wire.Conn(files[0])
	if err != nil {
		return
	}
	defer conn.Close()
	if r.Command != nil {
		_ = wire.Send(conn, s.run(conn, r.Command, files[1:]))
		return
	}
	socket, err := listen(r.Network, r.Address)
	if err != nil {
		_ = wire.Send(conn, reply{Error: err.Error()})
		return
	}
	defer socket.Close()
	_ = wire.Send(conn, reply{}, socket)
}

func listen(network, address string) (*os.File, error) {
	listener, err := net.Listen(network, address)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	return listener.(interface{ File() (*os.File, error) }).File()
}

func (s *server) run(conn *net.UnixConn, c *command, streams []*os.File) reply {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		stop()
	}()
	s.starting.RLock()
	hasStarted := sync.OnceFunc(s.starting.RUnlock)
	defer hasStarted()
	var leader int
	code, err := proc.Run(ctx, proc.Spec{
		Argv: convert[string](c.Argv), Env: convert[string](c.Env), Dir: string(c.Dir),
		Stdin: streams[0], Stdout: streams[1], Stderr: streams[2],
		Tag: c.Tag, Interrupt: c.Interrupt, Linger: c.Linger, Terminal: c.Terminal,
		Started: func(pid int) {
			leader = pid
			s.running.Store(pid, true)
			hasStarted()
			_ = wire.Send(conn, reply{Started: true})
		},
	})
	s.running.Delete(leader)
	if err == nil {
		return reply{Code: code}
	}
	return reply{Code: code, Error: err.Error(), Stopped: errors.Is(err, context.Canceled), NotStarted: errors.Is(err, proc.ErrNotStarted)}
}
