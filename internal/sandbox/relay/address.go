package relay

import (
	"context"
	"crypto/rand"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bloom/action/internal/system/proc"
)

const (
	// addressVariable tells an agent's `bloom` where its runner listens.
	addressVariable = "BLOOM_RELAY"
	// CallerVariable is set for a `bloom` that the runner starts on an agent's behalf, to [FromSandbox] or [FromAgent].
	CallerVariable = "BLOOM_RELAYED"
	FromSandbox    = "sandbox"
	FromAgent      = "agent"
)

// Address is where a relay listens, and what a caller must tell it.
type Address struct{ Socket, Secret string }

// InSandbox is the address in every sandbox. A name that starts with @ belongs to one network, so each has its own and needs no secret.
var InSandbox = Address{Socket: "@bloom-relay"}

// Bloom returns the handler that runs each command with the bloom binary, in dir. Its environment names the task and the role, so no caller can choose those.
func Bloom(program, dir string, env []string, caller string) Handler {
	env = append(slices.Clip(env), CallerVariable+"="+caller)
	return func(ctx context.Context, c Command) (int, error) {
		return proc.Run(ctx, proc.Spec{Argv: append([]string{program}, c.Args...), Dir: dir, Env: env, Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr})
	}
}

// Open serves an agent that is in no sandbox. It returns the variable that leads the agent's commands here.
func Open(ctx context.Context, run Handler) (variable string, stop func(), err error) {
	const longestDir = 60 // A socket's path holds about 100 bytes.
	parent := os.TempDir()
	if len(parent) > longestDir || !filepath.IsAbs(parent) {
		parent = "/tmp"
	}
	dir, err := os.MkdirTemp(parent, "bloom-relay-")
	if err != nil {
		return "", nil, err
	}
	at := Address{Socket: filepath.Join(dir, "socket"), Secret: rand.Text()}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", at.Socket)
	if err != nil {
		_ = os.Remove(dir)
		return "", nil, err
	}
	stopServing := Serve(ctx, listener, at.Secret, run)
	return addressVariable + "=" + at.Secret + at.Socket, func() {
		stopServing()
		_ = os.Remove(dir) // What is left is in a temporary folder.
	}, nil
}

// Find returns the address of the runner, if this process is one of an agent's. Some
// CLIs scrub the environment of their commands, so in a work tree it asks its ancestors too.
func Find() (at Address, found bool) {
	if os.Getenv(CallerVariable) != "" {
		return at, false
	}
	written := os.Getenv(addressVariable)
	if dir, _ := os.Getwd(); written == "" && strings.Contains(dir, "/worktrees/") {
		for ancestor := range proc.Ancestors() {
			if theirs := ancestor.Getenv(addressVariable); theirs != "" && strings.HasPrefix(dir+"/", ancestor.Getenv("PWD")+"/") {
				written = theirs
				break
			}
		}
	}
	secret, socket, found := strings.Cut(written, "/")
	return Address{Socket: "/" + socket, Secret: secret}, found
}
