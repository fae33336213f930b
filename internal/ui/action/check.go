package action

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bloom/action/internal/command/check"
	"github.com/bloom/action/internal/files/yamlfile"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/prs"
)

// agreedLabel is how a maintainer agrees to a pull request's changed tests. A fork's author cannot set a label.
const agreedLabel = "tests agreed"

// prepareCheck refuses the events whose jobs have the repository's secrets, and runs the input install.
func (s *step) prepareCheck(ctx context.Context) error {
	if s.event.name == "pull_request_target" || s.event.name == "workflow_run" {
		return fmt.Errorf("a check runs the pull request's code, so it does not run on %s, which has secrets; use pull_request", s.event.name)
	}
	return s.install(ctx)
}

// check puts what is checked out through the gates of `bloom check`, with the settings of the pull request's base.
func (s *step) check(ctx context.Context) error {
	p, err := project.Open(ctx, project.Options{Dir: s.Dir, NoSync: true, GitEnv: s.gitEnv})
	if err != nil {
		return explainOpen(err)
	}
	defer p.Close()
	if err := p.Home.Deepen(ctx); err != nil {
		return err
	}
	s.initSubmodules(ctx, p.Home)
	log := defused{s.log}
	options := check.Options{Base: s.event.PullRequest.Base.SHA, Log: log, Progress: s.say}
	// The merge that GitHub checks out may be with a newer base than the event names, and that base's commits are not the pull request's.
	if head, _ := p.Home.Resolve(ctx, "HEAD^2"); head != "" && string(head) == s.event.PullRequest.Head.SHA {
		options.Revision, options.Base = string(head), "HEAD^1"
	}
	options.Name, options.BaseName = s.event.PullRequest.Head.Ref, s.event.PullRequest.Base.Ref
	report, err := check.Run(ctx, p, options)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(s.event.PullRequest.Labels, func(label struct{ Name string }) bool { return strings.EqualFold(label.Name, agreedLabel) }) {
		report.Agree("a maintainer")
	}
	s.say("\n" + report.String())
	s.annotateCheck(report)
	encoded, err := json.Marshal(report)
	return errors.Join(err, s.setOutput("result", string(report.Result)), s.setOutput("report", string(encoded)), s.addSummary(s.checkSummary(report)))
}

func (s *step) annotateCheck(report *check.Report) {
	for _, g := range report.Gates {
		advice := g.Text
		if g.Status == check.NeedsAgreement {
			advice = "The old tests fail on the new code. If that is meant, a maintainer can add the label \"" + agreedLabel + "\"."
		} else if g.Status != check.Failed {
			continue
		}
		if len(g.Findings) == 0 {
			s.complain(yamlfile.Error, g.Name+": "+g.Text)
		}
		for _, f := range g.Findings {
			s.problems = append(s.problems, yamlfile.Problem{File: f.File, Line: max(1, f.Line), Severity: yamlfile.Error, Message: f.String() + ". " + advice})
		}
	}
	for _, warning := range report.Warnings {
		s.complain(yamlfile.Warning, warning)
	}
}

func (s *step) checkSummary(report *check.Report) string {
	var b, details strings.Builder
	fmt.Fprintf(&b, "## %s\n\n%s\n\n| | Gate | |\n|---|---|---|\n", s.cell(report.Verdict()), s.cell(report.Heading()))
	for _, g := range report.Gates {
		fmt.Fprintf(&b, "| %s | %s | %s |\n", g.Status.Mark(), g.Name, s.cell(g.Text))
		if len(g.Findings) > 0 || g.Output != "" {
			fmt.Fprintf(&details, "\n### %s\n\n", g.Name)
		}
		for _, f := range g.Findings[:min(len(g.Findings), maxRows)] {
			fmt.Fprintf(&details, "- %s\n", s.cell(f.String()))
		}
		if g.Output != "" {
			fmt.Fprintf(&details, "\n%s\n", prs.CodeBlock(s.plain(g.Output)))
		}
	}
	for _, warning := range report.Warnings {
		fmt.Fprintf(&b, "| %s | warning | %s |\n", check.Noted.Mark(), s.cell(warning))
	}
	if report.Result == check.NeedsAgreement {
		b.WriteString("\nA maintainer agrees by adding the label `" + agreedLabel + "`.\n")
	}
	return b.String() + details.String() + "\n"
}
