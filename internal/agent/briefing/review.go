package briefing

// Review is the work that a reviewer is to judge.
type Review struct {
	Summary  string
	Warnings []string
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
	blocks := []string{w.core("review"), documents(w.Documents), task(w.Task)}
	for _, step := range w.AllSteps {
		blocks = append(blocks, paragraphs("## Step "+step.ID, step.Instruction, list(step.AcceptanceCriteria)))
	}
	blocks = append(blocks, w.earlier(), answers(w.Answers), interjections(w.Interjections))
	for _, prompt := range w.Prompts {
		blocks = append(blocks, w.taskPrompt(prompt))
	}
	return paragraphs(append(blocks,
		titled("# What its agent says that it changed", fenced(r.Summary)), titled("# What Bloom noticed", list(r.Warnings)),
		paragraphs(diff, fenced(r.Diff)), w.core("report-review"))...) + "\n"
}
