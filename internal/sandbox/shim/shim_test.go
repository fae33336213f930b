package shim

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/bloom/action/internal/system/proc"
)

// start returns the client of a shim that runs in this process, with no sandbox around it.
func start(t *testing.T) *Client {
	client, control, err := NewClient()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	go Serve(control) //nolint:errcheck // The client's calls fail if it does.
	return client
}

func TestStreamsAndExitCodesPassThrough(t *testing.T) {
	var stdout, stderr strings.Builder
	code, err := start(t).Run(t.Context(), proc.Spec{
		Argv: []string{"sh", "-c", `read -r line; echo "$line $A $0"; echo oops >&2; exit 7`, "\xff"}, Env: []string{"A=b"},
		Stdin: strings.NewReader("input\n"), Stdout: &stdout, Stderr: &stderr,
	})
	if code != 7 || err != nil || stdout.String() != "input b \xff\n" || stderr.String() != "oops\n" {
		t.Errorf("exit %d (%v), with %q and %q", code, err, &stdout, &stderr)
	}
}

type onWrite func()

func (f onWrite) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

func TestStoppingSendsTheSignalAndReturnsTheCause(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	cause := errors.New("enough")
	code, err := start(t).Run(ctx, proc.Spec{
		Argv: []string{"sh", "-c", `trap 'exit 5' TERM; echo ready; while :; do :; done`}, Stdout: onWrite(func() { cancel(cause) }),
	})
	if code != 5 || !errors.Is(err, cause) {
		t.Errorf("exit %d: %v", code, err)
	}
}

func TestAMissingProgramAndAMissingShim(t *testing.T) {
	client := start(t)
	if _, err := client.Run(t.Context(), proc.Spec{Argv: []string{"no-such-program"}}); !errors.Is(err, proc.ErrNotStarted) {
		t.Errorf("a missing program gave %v", err)
	}
	client.Close()
	if _, err := client.Listen("tcp", "127.0.0.1:0"); !errors.Is(err, ErrGone) {
		t.Errorf("a closed client gave %v", err)
	}
}
