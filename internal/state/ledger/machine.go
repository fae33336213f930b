package ledger

import (
	"cmp"
	"strings"

	"github.com/bloom/action/gitstate"
)

// MachineOf names a runner's CI job, or else its host, as a person would know it.
func MachineOf(runner gitstate.Runner) string {
	host, _, _ := strings.Cut(runner.Host, "/")
	return cmp.Or(runner.Job, host)
}
