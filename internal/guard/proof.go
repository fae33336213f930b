package guard

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/bloom/action/internal/system/proc"
)

// TurnOff is the line that turns the guard off for a runner.
const TurnOff = "bloom config set guard false"

// Reach says what the guard stops on this machine, and what it leaves open.
type Reach struct {
	Mechanism string   `json:"mechanism"`
	Stops     []string `json:"stops"`
	Leaves    []string `json:"leaves"`
}

func usualReach(mechanism string) Reach {
	return Reach{
		Mechanism: mechanism,
		Stops:     []string{"writing outside the work tree, temporary folders and caches", "reading your credentials and your checkout"},
		Leaves:    []string{"the network", "socket files such as Docker's"},
	}
}

func (r *Reach) add(stopped bool, what, whyNot string) {
	if stopped {
		r.Stops = append(r.Stops, what)
	} else {
		r.Leaves = append(r.Leaves, what+whyNot)
	}
}

func (r Reach) String() string {
	return fmt.Sprintf("%s stops %s. It does not stop %s", r.Mechanism, strings.Join(r.Stops, "; "), strings.Join(r.Leaves, "; "))
}

// Prove has a guarded command try to read and to write where it may not. The error says why this machine cannot have the guard.
func Prove(ctx context.Context) error {
	if _, err := Describe(); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "bloom-proof-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	secret := filepath.Join(resolved(dir), "secret")
	if err := os.WriteFile(secret, []byte("secret\n"), 0o600); err != nil {
		return err
	}
	g := &Guard{access: access{hidden: []string{secret}, write: []string{os.DevNull}}}
	defer g.Close()
	const probe = `read -r _ <"$0" && echo read; true >"$0.new" && echo write; echo held`
	var said, complaints strings.Builder
	if _, err := g.Run(ctx, proc.Spec{Argv: []string{"/bin/sh", "-c", probe, secret}, Stdout: &said, Stderr: &complaints}); err != nil {
		return err
	}
	switch reached, ran := strings.CutSuffix(said.String(), "held\n"); {
	case !ran:
		return errors.New("a command does not start under it: " + strings.TrimSpace(complaints.String()))
	case reached != "":
		return errors.New("a command under it could still " + strings.Join(strings.Fields(reached), " and ") + " outside")
	}
	return nil
}
