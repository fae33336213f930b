package action

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/files/yamlfile"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/lint"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/prs"
)

// validate annotates the mistakes in the plans and prompts that are checked out.
// It runs none of them and reaches no server, so it is safe on a fork's pull request.
func (s *step) validate(ctx context.Context) error {
	repo, err := git.Open(cmp.Or(s.Dir, "."))
	if err != nil {
		return explainOpen(err)
	}
	files, err := lint.Tracked(ctx, repo, strings.TrimSpace(s.input("plan")))
	if err != nil {
		return err
	}
	p, err := project.Open(ctx, project.Options{Dir: s.Dir, NoSync: true})
	if err == nil {
		defer p.Close()
		_, err = p.Agents()
	}
	s.complainOf(err)
	for _, file := range files {
		switch {
		case !file.IsPlan():
			for _, mistake := range lint.Prompt(file) {
				s.problems = append(s.problems, yamlfile.Problem{File: mistake.File, Line: mistake.Line, Severity: yamlfile.Error, Message: mistake.Message})
			}
		case err != nil:
			s.problems = append(s.problems, plan.Parse(file.Path, file.Content).Problems()...)
		default:
			document, _ := p.Check(file.Path, file.Content) // Check fails only for the agents' definitions, which are no fault of this file.
			s.problems = append(s.problems, document.Problems()...)
		}
	}
	verdict := fmt.Sprintf("%s in %s", words.Count(s.problems.Count(yamlfile.Error), "error", "errors"), words.Count(len(files), "file", "files"))
	s.say(strings.TrimSpace(s.problems.Error() + "\n" + verdict))
	if len(s.problems) > 0 {
		verdict += "\n\n" + prs.CodeBlock(s.plain(s.problems.Error()))
	}
	return s.addSummary(verdict + "\n")
}
