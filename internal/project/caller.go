package project

import (
	"cmp"
	"fmt"
	"os"

	"github.com/bloom/action/internal/state/ledger"
)

// Caller is who has started the command.
type Caller struct {
	// Attempt is set when an agent is the caller. It may then change only its own task.
	Attempt ledger.Holder
}

func callerFromEnv() Caller {
	if attempt := os.Getenv("BLOOM_ATTEMPT"); attempt != "" {
		return Caller{ledger.Holder{Key: ledger.Key{Plan: os.Getenv("BLOOM_PLAN"), Task: os.Getenv("BLOOM_TASK")}, Attempt: attempt}}
	}
	return Caller{}
}

// RequirePerson returns an error if the caller is an agent.
func (c Caller) RequirePerson(command string) error {
	if c.Attempt.Attempt != "" {
		return fmt.Errorf("`bloom %s` is for people; the agent of %s reports with done, step done, block, note and ask", command, c.Attempt.Task)
	}
	return nil
}

// Actor names whoever has called the command: an agent by its task, and a person as git does.
func (w *Workspace) Actor() string {
	if w.Attempt.Attempt != "" {
		return "agent of " + w.Attempt.Task
	}
	if login := os.Getenv("GITHUB_ACTOR"); login != "" {
		return login
	}
	name, _ := w.Home.Identity()
	return cmp.Or(name, os.Getenv("USER"), os.Getenv("LOGNAME"), "someone")
}
