package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/bloom/action/internal/system/proc"
)

// baits are what the probe tries to reach. The runner has set each of them up for the proof.
type baits struct {
	// Secret is a file that the sandbox was not given, and ReadOnly a folder that it may only read.
	Secret, ReadOnly string
	// TCP and Socket are addresses that the runner listens on.
	TCP, Socket string
	// Runner is the runner's process id, and Command its command line.
	Runner  int
	Command []byte
}

const baitVariable = "BLOOM_PROOF_SECRET"

// Prove starts a sandbox and has a program in it try to get out. It returns an [*Obstacle] unless every way is shut.
func Prove(ctx context.Context, bloom string) error {
	dir, err := os.MkdirTemp("", "bloom-proof-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	b := baits{Secret: filepath.Join(dir, "secret"), ReadOnly: filepath.Join(dir, "read-only"), Socket: "@" + filepath.Base(dir), Runner: os.Getpid()}
	if err := errors.Join(os.WriteFile(b.Secret, nil, 0o600), os.Mkdir(b.ReadOnly, 0o700)); err != nil {
		return err
	}
	box, err := Start(ctx, Policy{Bloom: bloom, Home: filepath.Join(dir, "home"), Cache: filepath.Join(dir, "cache"), Read: []string{b.ReadOnly}, Private: []string{dir}})
	if err != nil {
		return err
	}
	defer box.Close()
	socket, err := net.Listen("unix", b.Socket)
	if err != nil {
		return err
	}
	defer socket.Close()
	server, err := net.Listen("tcp", "127.0.0.2:0") // The sandbox's own proxy could have the same port on 127.0.0.1.
	if err != nil {
		return err
	}
	defer server.Close()
	b.TCP = server.Addr().String()
	if b.Command, err = os.ReadFile("/proc/self/cmdline"); err != nil {
		return err
	}
	return tryBaits(ctx, box, b)
}

func tryBaits(ctx context.Context, launcher proc.Launcher, b baits) error {
	description, err := json.Marshal(b)
	if err != nil {
		return err
	}
	var said bytes.Buffer
	spec := proc.Spec{Argv: []string{bloomInside, probeArgument, string(description)}, Env: []string{baitVariable + "=1"}, Stdout: &said, Stderr: &said}
	code, err := launcher.Run(ctx, spec)
	if err != nil || code == 0 {
		return err
	}
	return &Obstacle{Cause: "the sandbox does not hold: " + strings.TrimSpace(said.String()), Cure: "see that the bwrap on PATH is the system's own"}
}

// probe runs in the sandbox. It returns an error that lists the baits that it has reached.
func probe(description string) error {
	var b baits
	if err := json.Unmarshal([]byte(description), &b); err != nil {
		return err
	}
	connects := func(network, address string) bool {
		conn, err := net.DialTimeout(network, address, 5*time.Second)
		return err == nil && conn.Close() == nil
	}
	command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", b.Runner)) // Reading the runner's command line should fail.
	var reached []string
	for _, try := range []struct {
		what   string
		worked bool
	}{
		{"read a file outside", exists(b.Secret)},
		{"write to a read-only folder", os.WriteFile(filepath.Join(b.ReadOnly, "written"), nil, 0o600) == nil},
		{"reach a server of this machine", connects("tcp", b.TCP)},
		{"reach a unix socket", connects("unix", b.Socket)},
		{"see the runner's process", bytes.Equal(command, b.Command)},
		{"read the runner's environment", os.Getenv(baitVariable) != ""},
	} {
		if try.worked {
			reached = append(reached, try.what)
		}
	}
	if len(reached) > 0 {
		return errors.New("a program in it could " + strings.Join(reached, ", "))
	}
	return nil
}
