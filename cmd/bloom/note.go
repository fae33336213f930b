package main

import "context"

type noteCmd struct {
	ID   string   `arg:"" help:"The task."`
	Text []string `arg:"" help:"The note, or - to read it from standard input."`
}

func (*noteCmd) Help() string {
	return "The task's next agent is shown its notes.\n\n" + example(`bloom note login "The session store is Redis"`)
}

func (c *noteCmd) Run(ctx context.Context, a *app) error {
	text, err := a.text(c.Text)
	if err != nil {
		return err
	}
	task, err := a.task(ctx, c.ID)
	if err != nil {
		return err
	}
	if err := task.Note(ctx, text); err != nil {
		return err
	}
	return a.changed(ctx, c.ID, "Added a note to %s", c.ID)
}
