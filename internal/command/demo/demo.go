// Package demo makes a small repository with a plan that needs no agent, key or network.
package demo

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bloom/action/internal/system/git"
)

//go:embed repository
var files embed.FS

// Tour lists commands that show the result.
const Tour = `  cat tasks.yaml                                       # the plan, which Bloom never rewrites
  git log --graph --oneline bloom/plan/demo            # the work, merged task by task
  git show bloom/plan/demo:REPORT.md                   # what the last task wrote
  git log --first-parent --notes=bloom bloom/plan/demo # who made each commit
  git log --oneline refs/bloom/state                   # every claim and landing
`

// Create makes the repository in dir, or with "" in a temporary folder, and returns its path.
func Create(ctx context.Context, dir string) (_ string, err error) {
	if dir == "" {
		dir, err = os.MkdirTemp("", "bloom-demo-")
	} else {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return "", err
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return "", fmt.Errorf("%s is not empty; name a new folder, or none", dir)
	}
	content, _ := fs.Sub(files, "repository") // It is embedded.
	if err := os.CopyFS(dir, content); err != nil {
		return "", err
	}
	repo, err := git.Init(ctx, dir, false)
	if err != nil {
		return "", err
	}
	return dir, repo.CommitFiles(ctx, "Start with a story and a plan", ".")
}
