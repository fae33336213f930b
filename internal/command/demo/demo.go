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

// Step is one bloom command of the demo.
type Step struct {
	Why  string
	Args []string
}

// Steps take the plan from its first run to the default branch.
var Steps = []Step{
	{"Run the four tasks of tasks.yaml. Their work lands on a branch of the plan's own.", []string{"run", "--plain"}},
	{"See what each task did.", []string{"status"}},
	{"Reject one. The task that builds on it is taken out too.", []string{"reject", "longest", "List five words, not three"}},
	{"Only those two run again.", []string{"run", "--plain"}},
	{"Put the work on the default branch, as one commit for each task.", []string{"ship", "--land", "rebase"}},
}

// Tour lists commands that show the result.
const Tour = `  cat tasks.yaml                      # the plan, which Bloom never rewrites
  cat REPORT.md                       # what the last task wrote
  git log --oneline                   # one commit for each task, without the rejected work
  bloom why bin/longest               # the task behind a file
  git log --oneline refs/bloom/state  # every claim and landing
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
	content, _ := fs.Sub(files, "repository") // What is embedded can always be read.
	if err := os.CopyFS(dir, content); err != nil {
		return "", err
	}
	repo, err := git.Init(ctx, dir, false)
	if err != nil {
		return "", err
	}
	return dir, repo.CommitFiles(ctx, "Start with a story and a plan", ".")
}
