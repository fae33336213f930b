package main

import "github.com/bloom/action/internal/files/plan"

type schemaCmd struct{}

func (*schemaCmd) Help() string {
	return "`bloom init` keeps a copy in .bloom/tasks.schema.json, for editors.\n\n" + example("bloom schema > tasks.schema.json")
}

func (*schemaCmd) Run(a *app) error { return a.printf("%s", plan.Schema) }
