package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/bloom/action/dynprompt"
	"github.com/bloom/action/internal/project/promptstore"
	"github.com/bloom/action/internal/text/textfile"
	"github.com/bloom/action/internal/text/words"
)

type promptContextCmd struct {
	Set    contextSetCmd    `cmd:"" help:"Give a variable its value for all of the plan's prompts."`
	Get    contextGetCmd    `cmd:"" help:"Print a variable's value."`
	List   contextListCmd   `cmd:"" help:"List the variables and their values."`
	Delete contextDeleteCmd `cmd:"" help:"Remove a variable."`
}

func (*promptContextCmd) Help() string {
	return example(`bloom prompt context set database "PostgreSQL 17"`, "bloom prompt context list")
}

type contextSetCmd struct {
	planFlag
	Name  string `arg:"" help:"The variable, without its braces."`
	Value string `arg:"" help:"Its value, or - for standard input."`
}

func (*contextSetCmd) Help() string {
	return example(`bloom prompt context set database "PostgreSQL 17"`, "bloom prompt context set architectureContext - < design.md")
}

func (c *contextSetCmd) Run(ctx context.Context, a *app) error {
	l, err := c.library(ctx, a)
	if err != nil {
		return err
	}
	value := c.Value
	if value == "-" {
		input, err := io.ReadAll(a.stdin)
		if err == nil {
			input, err = textfile.Decode(input)
		}
		if err != nil {
			return fmt.Errorf("standard input: %w", err)
		}
		value = strings.TrimSuffix(string(input), "\n")
	}
	op := &dynprompt.SetContext{PlanID: l.Plan.ID, Set: map[string]string{c.Name: value}}
	if err := promptstore.SetContext(ctx, a.project.Workspace, op); err != nil {
		return err
	}
	return report(a, op.Set, "Set {{%s}} in plan %s", c.Name, l.Plan.ID)
}

type contextGetCmd struct {
	planFlag
	Name string `arg:"" help:"The variable."`
}

func (*contextGetCmd) Help() string { return example("bloom prompt context get database") }

func (c *contextGetCmd) Run(ctx context.Context, a *app) error {
	l, err := c.library(ctx, a)
	if err != nil {
		return err
	}
	value, err := l.Value(c.Name)
	if err != nil {
		return err
	}
	if a.JSON {
		return printJSON(a, value)
	}
	return a.document(strings.TrimSuffix(value, "\n") + "\n")
}

type contextListCmd struct{ planFlag }

func (*contextListCmd) Help() string { return example("bloom prompt context list") }

func (c *contextListCmd) Run(ctx context.Context, a *app) error {
	l, err := c.library(ctx, a)
	if err != nil {
		return err
	}
	values, err := l.Context()
	if err != nil {
		return err
	}
	if a.JSON {
		return printJSON(a, values)
	}
	var rows [][]string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		rows = append(rows, []string{name, words.Line(values[name], 100)})
	}
	return a.table(rows)
}

type contextDeleteCmd struct {
	planFlag
	Name string `arg:"" help:"The variable."`
}

func (*contextDeleteCmd) Help() string { return example("bloom prompt context delete database") }

func (c *contextDeleteCmd) Run(ctx context.Context, a *app) error {
	l, err := c.library(ctx, a)
	if err != nil {
		return err
	}
	if _, err := l.Value(c.Name); err != nil {
		return err
	}
	op := &dynprompt.SetContext{PlanID: l.Plan.ID, Unset: []string{c.Name}}
	if err := promptstore.SetContext(ctx, a.project.Workspace, op); err != nil {
		return err
	}
	return report(a, op.Unset, "Deleted {{%s}} from plan %s", c.Name, l.Plan.ID)
}
