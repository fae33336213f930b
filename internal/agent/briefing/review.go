package briefing

import "strings"

// Review is the work that a reviewer is to judge.
type Review struct {
	Summary              string
	Warnings, Rejections []string
	// Diff is the change since the commit Base. Cut says that it is only the start of that.
	Base, Diff string
	Cut        bool
	// Tasks describes each task of the plan, if the work is that of a whole plan.
	Tasks []string
	// Tests is nil unless the work touches tests.
	Tests *Tests
}

// Tests is what has come of running the old tests on the new code, and the new tests on the old.
type Tests struct {
	// Changed are the tests that the work changes, and Diff is how.
	Changed []string
	Diff    string
	// Failure is the output of the old tests, if they fail.
	Failure string
	// Proved says that the new tests fail on the old code. If that run has shown nothing, PassOnOldCode is false too.
	Proved, PassOnOldCode bool
}

func (w *writer) changedTests(t *Tests) string {
	if t == nil {
		return ""
	}
	onOldCode := ""
	switch {
	case t.Proved:
		onOldCode = "The checks fail with the new tests on the old code. That does not show that the new tests expect the right thing, and it may be only a compile error."
	case t.PassOnOldCode && t.Failure != "":
		onOldCode = "**The tests have only got weaker:** the new ones pass on the old code too. That is usually a sign of a fault being hidden."
	case t.PassOnOldCode:
		onOldCode = "The new tests pass on the old code too, so they do not show that the change does anything. That is fine for a refactoring."
	}
	changed := paragraphs(titled("## Tests and settings that it changed", list(t.Changed)), fenced(t.Diff))
	if t.Failure == "" {
		return paragraphs("# The tests", onOldCode, changed)
	}
	return paragraphs(w.core("changed-tests"), onOldCode, titled("## How the old tests fail", fenced(t.Failure)), changed)
}

func (w *writer) review() string {
	r := w.Review
	diff := "# The change\n\nThis is `git diff " + r.Base + " HEAD`."
	if r.Cut {
		diff += " It is too long to show whole, so run that for the rest."
	}
	if len(r.Tasks) > 0 {
		blocks := []string{w.core("review-plan"), w.goal(), documents(w.Documents), titled("# The tasks", list(r.Tasks)),
			titled("## Earlier rejections\n\nCheck that each has been put right.", list(r.Rejections)), answers(w.Answers)}
		for _, prompt := range w.Prompts {
			blocks = append(blocks, w.taskPrompt(prompt))
		}
		return paragraphs(append(blocks, diff, fenced(r.Diff), w.guard(), w.core("report-review-plan"))...) + "\n"
	}
	asked := w.Task
	asked.Scope, asked.Protect, asked.Verify = nil, nil, nil // These rules are for the task's agent, and Bloom has enforced them already.
	blocks := []string{
		w.core("review"), w.goal(), documents(w.Documents), task(asked), allSteps(w.AllSteps),
		titled("## Checks that have passed", fenced(strings.Join(w.Task.Verify, "\n"))),
		titled("## Earlier rejections\n\nCheck that each has been put right.", list(r.Rejections)),
	}
	blocks = append(blocks, w.earlier(), answers(w.Answers), interjections(w.Interjections))
	for _, prompt := range w.Prompts {
		blocks = append(blocks, w.taskPrompt(prompt))
	}
	return paragraphs(append(blocks,
		titled("# What its agent says that it changed", fenced(r.Summary)), titled("# What Bloom noticed", list(r.Warnings)),
		w.changedTests(r.Tests), paragraphs(diff, fenced(r.Diff)), w.guard(), w.core("report-review"))...) + "\n"
}

func (w *writer) goal() string {
	return titled("# The goal of the whole plan", strings.TrimSpace(w.Goal))
}
