package sandbox

import (
	"context"
	"io"
	"net"
	"os"
	"strconv"

	"github.com/bloom/action/internal/system/proc"
)

const connectArgument = "sandbox-connect"

// Publish lets this machine reach a range of the sandbox's ports under the same numbers, until stop is called.
func (b *Box) Publish(ctx context.Context, first, last int) (stop func(), err error) {
	ctx, stop = context.WithCancel(ctx)
	for port := first; port <= last; port++ {
		address := net.JoinHostPort("localhost", strconv.Itoa(port))
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
		if err != nil {
			stop()
			return nil, err
		}
		context.AfterFunc(ctx, func() { listener.Close() })
		go func() {
			for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
				go b.forward(ctx, client.(*net.TCPConn), address)
			}
		}()
	}
	return stop, nil
}

// forward hands a connection to a process in the sandbox, since only such a one is in its network.
func (b *Box) forward(ctx context.Context, client *net.TCPConn, address string) {
	defer client.Close()
	socket, err := client.File()
	if err != nil {
		return
	}
	defer socket.Close()
	// If nothing listens there, the client sees its connection close.
	_, _ = b.Run(ctx, proc.Spec{Argv: []string{bloomInside, connectArgument, address}, Dir: "/", Stdin: socket, Stdout: socket, Stderr: io.Discard})
}

// connect joins standard input and output to a server in the sandbox.
func connect(address string) error {
	server, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(server, os.Stdin) // The server learns of a broken client as the end of its input.
		_ = server.(*net.TCPConn).CloseWrite()
	}()
	_, err = io.Copy(os.Stdout, server)
	return err
}
