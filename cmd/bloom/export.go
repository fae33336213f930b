package main

import "context"

type exportCmd struct{}

func (*exportCmd) Help() string {
	return "The output is a valid tasks.yaml, with each task's status and notes as they are now.\n\n" + example("bloom export > snapshot.yaml")
}

func (*exportCmd) Run(ctx context.Context, a *app) error {
	board, err := a.boardFor(ctx, "")
	if err != nil {
		return err
	}
	exported, err := board.Export()
	if err != nil {
		return err
	}
	if a.JSON {
		return printJSON(a, exported)
	}
	return exported.WriteYAML(a.stdout)
}
