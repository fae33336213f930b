package main

import (
	"context"

	"github.com/bloom/action/internal/files/yamlfile"
	"github.com/bloom/action/internal/project/adoption"
	"github.com/bloom/action/internal/project/promptstore"
	"github.com/bloom/action/internal/text/words"
)

type validateCmd struct{}

func (*validateCmd) Help() string {
	return "It checks the file as it stands, applied or not. Warnings alone do not fail it.\n\n" + example("bloom validate", "bloom validate -f checkout/tasks.yaml")
}

func (*validateCmd) Run(ctx context.Context, a *app) error {
	p, err := a.open(ctx)
	if err != nil {
		return err
	}
	document, err := p.Validate(ctx)
	if err != nil {
		return err
	}
	problems := document.Problems()
	result := struct {
		Valid    bool              `json:"valid"`
		Tasks    int               `json:"tasks"`
		Problems yamlfile.Problems `json:"problems"`
	}{problems.Err() == nil, len(document.Tasks), append(yamlfile.Problems{}, problems...)}
	if result.Valid {
		board, err := adoption.Prospect(ctx, p, document)
		if err != nil {
			return err
		}
		for _, warning := range promptstore.Warnings(ctx, p.Workspace, board) {
			a.warn(warning)
		}
	}
	verdict := "The plan is valid: " + words.Count(result.Tasks, "task", "tasks")
	if !result.Valid {
		verdict = "The plan has " + words.Count(problems.Count(yamlfile.Error), "error", "errors")
	}
	if err := report(a, result, "%s", joinSome("\n", problems.Error(), verdict)); err != nil || result.Valid {
		return err
	}
	return exitCode(exitFailure)
}
