package project

import (
	"cmp"
	"fmt"
	"os"

	"github.com/bloom/action/internal/state/ledger"
)

// FindRoot returns the folder whose bloom.config.yaml applies. Unlike [Open] it
// does not read that file, so it works while the file has mistakes.
func FindRoot(options Options) (string, error) {
	repo, _, err := (&Workspace{options: options}).locate()
	if err != nil {
		return "", err
	}
	return cmp.Or(repo.MainTop(), repo.Dir()), nil
}

// Top is the folder that holds bloom.config.yaml and the clones: the root of the main work tree.
func (w *Workspace) Top() string { return cmp.Or(w.Home.MainTop(), w.Home.Dir()) }

// Folder is where the command was aimed, from the repository's root.
func (w *Workspace) Folder() string { return w.dir }

func callingAttempt() ledger.Holder {
	if attempt := os.Getenv("BLOOM_ATTEMPT"); attempt != "" {
		return ledger.Holder{Key: ledger.Key{Plan: os.Getenv("BLOOM_PLAN"), Task: os.Getenv("BLOOM_TASK")}, Attempt: attempt}
	}
	return ledger.Holder{}
}

// ForPeople returns an error if the caller is an agent.
func (w *Workspace) ForPeople(command string) error {
	if w.Attempt.Attempt != "" {
		return fmt.Errorf("`bloom %s` is for people; the agent of %s reports with done, step done, block, note and ask", command, w.Attempt.Task)
	}
	return nil
}
