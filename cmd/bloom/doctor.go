package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bloom/action/internal/command/doctor"
	"github.com/bloom/action/internal/project"
)

type doctorCmd struct {
	Fix bool `help:"First repair Bloom's refs, if their newest commits are damaged, as after a power cut."`
}

func (*doctorCmd) Help() string {
	return "It fails only for what would stop the plan. The rest is advice.\n\n" + example("bloom doctor", "bloom doctor --fix")
}

func (c *doctorCmd) Run(ctx context.Context, a *app) (err error) {
	options := project.Options{Dir: a.Dir, File: a.File, NoSync: a.NoSync, Attended: a.interactive()}
	var findings []doctor.Finding
	if c.Fix {
		if findings, err = doctor.Repair(ctx, options); err != nil {
			return err
		}
	}
	findings = append(findings, doctor.Examine(ctx, options)...)
	var lines []string
	for _, f := range findings {
		heading := fmt.Sprintf("%-8s %-11s", f.Level, f.Check)
		if f.Fix != "" {
			f.Detail += "\nFix: " + f.Fix
		}
		lines = append(lines, heading+strings.ReplaceAll(f.Detail, "\n", "\n"+strings.Repeat(" ", len(heading))))
	}
	failed := slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Level == doctor.Problem })
	if err := report(a, findings, "%s", strings.Join(lines, "\n")); err != nil || !failed {
		return err
	}
	return exitCode(exitFailure)
}
