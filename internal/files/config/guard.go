package config

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/guard"
)

// GuardSetting returns the guard as the user has set it for this runner: in BLOOM_GUARD, or else in their file.
func (u User) GuardSetting() (*plan.Guard, error) {
	written := strings.TrimSpace(os.Getenv("BLOOM_GUARD"))
	if written == "" {
		return u.Guard.With(nil), nil
	}
	variable, problems := ParseUser("BLOOM_GUARD", []byte("guard: "+written))
	return variable.Guard.With(nil), problems.Err()
}

var proveGuard = sync.OnceValue(func() error { return guard.Prove(context.Background()) })

// GuardFor returns the guard that applies on this machine where a plan asks for the one given, or nil if it is off.
// Where there can be none that is an error, except in a CI job, whose machine is thrown away: then warn is told.
func (u User) GuardFor(asked *plan.Guard, warn func(format string, args ...any)) (*plan.Guard, error) {
	users, err := u.GuardSetting()
	chosen := asked.With(users)
	if err != nil || chosen.Off {
		return nil, err
	}
	switch err := proveGuard(); {
	case err == nil:
		return chosen, nil
	case os.Getenv("CI") == "" && os.Getenv("GITHUB_ACTIONS") == "":
		return nil, fmt.Errorf("this machine cannot guard an agent, since %w; to run agents unguarded: %s", err, guard.TurnOff)
	default:
		warn("agents run without the guard in this CI job, since %v", err)
		return nil, nil
	}
}
