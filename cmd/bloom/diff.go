package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/bloom/action/internal/project/shipment"
	"github.com/bloom/action/internal/ui/console"
	"github.com/bloom/action/internal/work/change"
)

type diffCmd struct {
	ID   string `arg:"" optional:"" help:"The task or job. Without one, all that the plan has changed."`
	Stat bool   `help:"List the files, with how much each has changed."`
}

func (*diffCmd) Help() string {
	return "A task's change is its own, without that of its dependencies, in whatever state the task is. " +
		"A checkpoint shows the work that it is about.\n\n" + example("bloom diff login", "bloom diff --stat")
}

func (c *diffCmd) Run(ctx context.Context, a *app) error {
	board, err := a.boardFor(ctx, c.ID)
	if err != nil {
		return err
	}
	shipment.Fetch(ctx, a.project, board)
	changes, err := change.Of(ctx, a.project, board, c.ID)
	if err != nil {
		return err
	}
	if a.JSON {
		return c.printJSON(ctx, a, changes)
	}
	if len(changes) == 0 {
		_, err := fmt.Fprintln(a.stderr, "No changes")
		return err
	}
	text, err := change.Text(ctx, changes, c.Stat)
	if err != nil {
		return err
	}
	if !isTerminal(a.stdout) {
		_, err = io.WriteString(a.stdout, text) // Byte for byte, so that `git apply` takes it.
		return err
	}
	return a.page(ctx, console.Diff(a.stdout, text))
}

func (c *diffCmd) printJSON(ctx context.Context, a *app, changes []change.Change) error {
	type withPatch struct {
		change.Change
		Patch string `json:"patch,omitempty"`
	}
	all := make([]withPatch, len(changes))
	for i, one := range changes {
		all[i].Change = one
		if !c.Stat {
			var err error
			if all[i].Patch, err = change.Text(ctx, changes[i:i+1], false); err != nil {
				return err
			}
		}
	}
	return printJSON(a, all)
}

// page shows text through the pager that git would use.
func (a *app) page(ctx context.Context, text string) error {
	command, err := a.project.Home.Run(ctx, "var", "GIT_PAGER")
	if err != nil || !a.interactive() {
		_, err = io.WriteString(a.stdout, text)
		return err
	}
	// Ctrl+C is the pager's to handle, so it does not get the context.
	pager := exec.Command("sh", "-c", command)
	pager.Env = append(os.Environ(), "LESS="+cmp.Or(os.Getenv("LESS"), "FRX"))
	pager.Stdin, pager.Stdout, pager.Stderr = strings.NewReader(text), a.stdout, a.stderr
	if err := pager.Run(); pager.ProcessState.ExitCode() == 127 { // As git does, go without a pager that is not installed.
		_, err = io.WriteString(a.stdout, text)
		return err
	} else if err != nil {
		return fmt.Errorf("the pager %s: %w", command, err)
	}
	return nil
}
