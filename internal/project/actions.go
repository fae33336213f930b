package project

import (
	"context"
	"errors"
	"os"

	"github.com/bloom/action/internal/files/workflows"
)

// CheckSharedWithActions keeps a clone from running by itself the tasks that Actions runs too.
func (w *Workspace) CheckSharedWithActions(ctx context.Context) error {
	if _, chosen := os.LookupEnv("BLOOM_REMOTE"); chosen || w.Root == "" || w.Store().Shared() || w.Home.RemoteURL(ctx, "origin") == "" {
		return nil
	}
	if workflow, err := w.ReadFile(ctx, workflows.Bloom); workflow == nil {
		return err
	}
	return errors.New(workflows.Bloom + " runs plans in Actions, and this clone would run their tasks again; " +
		"share their state with `bloom config set remote origin`, or run by yourself with `BLOOM_REMOTE= bloom run`")
}
