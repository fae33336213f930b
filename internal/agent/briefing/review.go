package briefing

import "strings"

// Review is the work that a reviewer is to judge.
type Review struct {
	Summary              string
	Warnings, Rejections []string
	// Diff is the change since the commit Base. Cut says that it is only the start of that.
	Base, Diff string
	Cut        bool
}

func (w *writer) review() string {
	r := w.Review
	diff := "# The change\n\nThis is `git diff " + r.Base + " HEAD`."
	if r.Cut {
		diff += " It is too long to show whole, so run that for the rest."
	}
	asked := w.Task
	asked.Scope, asked.Protect, asked.Verify = nil, nil, nil // Those are orders to the task's agent, and Bloom has enforced them.
	blocks := []string{
		w.core("review"), documents(w.Documents), task(asked), allSteps(w.AllSteps),
		titled("## Checks that have passed", fenced(strings.Join(w.Task.Verify, "\n"))),
		titled("## Earlier rejections\n\nCheck that each has been put right.", list(r.Rejections)),
	}
	blocks = append(blocks, w.earlier(), answers(w.Answers), interjections(w.Interjections))
	for _, prompt := range w.Prompts {
		blocks = append(blocks, w.taskPrompt(prompt))
	}
	return paragraphs(append(blocks,
		titled("# What its agent says that it changed", fenced(r.Summary)), titled("# What Bloom noticed", list(r.Warnings)),
		paragraphs(diff, fenced(r.Diff)), w.guard(), w.core("report-review"))...) + "\n"
}
