package project

import (
	"context"
	"path"
	"strings"
	"sync"

	"github.com/bloom/action/internal/files/plan"
)

// Check parses a plan and checks it against the workspace's agents and repositories.
func (w *Workspace) Check(file string, content []byte) (*plan.Document, error) {
	return w.CheckWith(file, content, plan.Additions{})
}

// CheckWith is [Workspace.Check] for a plan that has more than its file.
func (w *Workspace) CheckWith(file string, content []byte, additions plan.Additions) (*plan.Document, error) {
	document := plan.ParseWith(file, content, additions)
	var agentsErr error
	document.CheckNames(func(name string) error {
		agents, err := w.Agents()
		if agentsErr = err; err == nil {
			_, err = agents.Get(name)
			return err
		}
		return nil
	}, w.CheckRepo)
	if folder := path.Dir(file); folder != "." && additions.Job == nil {
		document.CheckRoots(folder, sync.OnceValue(func() []string {
			files, _ := w.Home.Run(context.Background(), "ls-files", "-z") // A bare repository lists none, and so gets no warning.
			return strings.Split(files, "\x00")
		}))
	}
	return document, agentsErr
}

// CheckedFile is a plan's file together with what [Workspace.Check] makes of it.
type CheckedFile struct {
	*plan.Document
	File    string
	Content []byte
}

// Validate is [Workspace.Check] for the plan's file as it stands.
func (p *Project) Validate(ctx context.Context) (*CheckedFile, error) {
	file, err := p.File()
	if err != nil {
		return nil, err
	}
	content, err := p.PlanSource(ctx, file)
	if err != nil {
		return nil, err
	}
	document, err := p.CheckWith(file, content, p.inherited())
	return &CheckedFile{document, file, content}, err
}

// inherited is what a plan that has yet to be adopted has besides its file.
func (w *Workspace) inherited() plan.Additions {
	return plan.Additions{Inherited: plan.Inherited{Defaults: w.Config.DefaultsText}}
}
