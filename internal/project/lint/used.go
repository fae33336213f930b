package lint

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"gopkg.in/yaml.v3"

	"github.com/bloom/action/dynprompt"
	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/system/git"
)

// Patterns returns globs for the files that Bloom may use, from the repository's root.
func Patterns() []string { return append(promptPatterns(), "**/tasks.yaml", "**/tasks.yml") }

func promptPatterns() []string {
	return []string{dynprompt.DeployDir + "/*" + dynprompt.Extension, briefing.OverridesDir + "/**/*.md", "prompts/core/*.md"}
}

// Used returns those of the files that Bloom would use. Their paths are from the repository's root.
// Other tools have a tasks.yaml or a .prompt.md too, and Bloom must not stand in the way of committing those.
func Used(ctx context.Context, repo *git.Repo, files []File) ([]File, error) {
	var used []File
	for _, file := range files {
		ours, err := isUsed(ctx, repo, file)
		if err != nil {
			return nil, err
		}
		if ours {
			used = append(used, file)
		}
	}
	return used, nil
}

// ReadUsed is [Read], less the files that Bloom would not use.
func ReadUsed(ctx context.Context, repo *git.Repo, paths []string) ([]File, error) {
	files, err := Read(paths)
	if err != nil {
		return nil, err
	}
	for i, file := range files {
		dir, err := filepath.Abs(filepath.Dir(file.Path))
		if err == nil {
			dir, err = filepath.EvalSymlinks(dir)
		}
		if err == nil {
			dir, err = filepath.Rel(repo.Dir(), dir)
		}
		if err != nil {
			return nil, err
		}
		files[i].Path = path.Join(filepath.ToSlash(dir), filepath.Base(file.Path))
	}
	return Used(ctx, repo, files)
}

func isUsed(ctx context.Context, repo *git.Repo, file File) (bool, error) {
	matches := slices.ContainsFunc(Patterns(), func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, file.Path) })
	if !matches || !file.IsPlan() {
		return matches, nil
	}
	head, err := repo.Resolve(ctx, "HEAD")
	if err != nil {
		return false, err
	}
	committed, err := repo.FileAt(ctx, head, file.Path)
	if err != nil {
		return false, err
	}
	if committed == nil {
		return looksLikePlan(file), nil
	}
	// A plan that works must not be broken. A file that Bloom could not run before is not Bloom's to judge.
	return !isFixture(file.Path) && plan.Parse(file.Path, committed).Problems().Err() == nil, nil
}

// looksLikePlan judges a tasks.yaml by itself: it is where Bloom looks for plans, and one of its tasks has an id.
func looksLikePlan(file File) bool {
	const searchDepth = 2
	depth := strings.Count(file.Path, "/")
	if depth > searchDepth || isFixture(file.Path) || plan.Foreign(file.Path, file.Content) {
		return false
	}
	var document struct{ Tasks yaml.Node }
	if yaml.Unmarshal(file.Content, &document) != nil {
		return depth == 0
	}
	return document.Tasks.Kind == yaml.SequenceNode && slices.ContainsFunc(document.Tasks.Content, hasID)
}

func hasID(task *yaml.Node) bool {
	var fields struct{ ID yaml.Node }
	return task.Decode(&fields) == nil && !fields.ID.IsZero()
}

func isFixture(file string) bool {
	return slices.ContainsFunc(strings.Split(file, "/"), func(folder string) bool { return folder == "testdata" || folder == "fixtures" })
}
