package guard

import (
	"errors"
	"os"
	"slices"

	"github.com/bloom/action/internal/system/proc"
)

// Describe says what the guard does on this machine. It starts no process.
func Describe() (Reach, error) {
	if _, err := os.Stat(sandboxExec); err != nil {
		return Reach{}, errors.New("there is no " + sandboxExec)
	}
	reach := usualReach("sandbox-exec")
	reach.add(false, "signals to your processes", "")
	reach.add(false, "the keychain", "")
	return reach, nil
}

// mechanism starts each command through sandbox-exec.
type mechanism struct{}

func (*mechanism) confine(a access, spec proc.Spec) proc.Spec {
	if program, err := proc.LookPath(spec.Argv[0], spec.Env); err == nil { // If the program is not found, starting it gives the error.
		spec.Argv = slices.Concat(seatbeltCommand(a), []string{program}, spec.Argv[1:])
	}
	return spec
}

func (*mechanism) close() {}
