package relay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
)

func TestACallIsAnsweredUntilTheRelayStops(t *testing.T) {
	t.Chdir(t.TempDir()) // A socket's path must be short.
	listener, err := net.Listen("unix", "socket")
	if err != nil {
		t.Fatal(err)
	}
	stop := Serve(t.Context(), listener, "open sesame", func(_ context.Context, c Command) (int, error) {
		_, isFile := c.Stdout.(*os.File)
		input, err := io.ReadAll(c.Stdin)
		fmt.Fprint(c.Stdout, c.Args, string(input), isFile)
		fmt.Fprint(c.Stderr, "careful")
		return 3, err
	})
	var stdout, stderr strings.Builder
	command := Command{Args: []string{"note", "-"}, Stdin: strings.NewReader(" text "), Stdout: &stdout, Stderr: &stderr}
	if _, err := Call(t.Context(), Address{"socket", "a guess"}, command); !errors.Is(err, ErrClosed) {
		t.Errorf("with the wrong secret: %v", err)
	}
	at := Address{"socket", "open sesame"}
	code, err := Call(t.Context(), at, command)
	if code != 3 || err != nil || stdout.String() != "[note -] text false" || stderr.String() != "careful" {
		t.Errorf("exit %d (%v), with %q and %q", code, err, &stdout, &stderr)
	}
	stop()
	if _, err := Call(t.Context(), at, command); !errors.Is(err, ErrClosed) {
		t.Errorf("after the turn: %v", err)
	}
}
