package briefing

import (
	"fmt"
	"strings"
)

// Earlier is what a task should know of the rest of its plan.
type Earlier struct {
	// Dependencies are the tasks that it builds on, nearest first.
	Dependencies []Dependency
	// Answers are those that people have given to other tasks, and Open has a line for each other task that is not done.
	Answers []Answer
	Open    []string
	// Cut says that there is more than this.
	Cut bool
}

// A Dependency is a finished task.
type Dependency struct {
	ID, Summary string
	// Instructions are given only for the task that a job follows up.
	Instructions string
	Notes, Files []string
	MoreFiles    int
}

func (w *writer) earlier() string {
	var dependencies []string
	for _, d := range w.Earlier.Dependencies {
		files := strings.Join(d.Files, ", ")
		if d.MoreFiles > 0 {
			files += fmt.Sprintf(" and %d more", d.MoreFiles)
		}
		dependencies = append(dependencies, paragraphs("### "+d.ID, titled("It was told:", fenced(d.Instructions)), d.Summary, titled("It changed:", files), titled("Its notes:", list(d.Notes))))
	}
	var rest string
	if w.Earlier.Cut {
		rest = "There is more. `bloom list` shows every task, `bloom show ID` one of them, and `bloom questions --all` every answer."
	}
	return titled("# The rest of the plan", paragraphs(
		titled("## Tasks that yours builds on", paragraphs(dependencies...)),
		titled("## What people have decided\n\nThey gave these answers to other tasks. Keep to them.", exchanges(w.Earlier.Answers)),
		titled("## Other open tasks\n\nLeave their work to them.", list(w.Earlier.Open)), rest))
}
