package check

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/shellquote"
	"github.com/bloom/action/internal/text/words"
)

// Status is how a gate has ended, or the whole check.
type Status string

// The statuses. The check as a whole has one of the first four.
const (
	Passed         Status = "passed"
	Failed         Status = "failed"
	NeedsAgreement Status = "needs_agreement"
	// Unchecked is the result when no gate fails, but no test has passed either.
	Unchecked Status = "unchecked"
	Skipped   Status = "skipped"
	// Noted is something to know, which stops nothing.
	Noted Status = "noted"
)

// Report is what a check has found.
type Report struct {
	Result Status `json:"result"`
	// Name and BaseName are the two ends as a person would name them.
	Name     string   `json:"name"`
	Commit   git.Hash `json:"commit"`
	BaseName string   `json:"base_name"`
	Base     git.Hash `json:"base"`
	Commits  int      `json:"commits"`
	Files    int      `json:"files"`
	Gates    []Gate   `json:"gates"`
	// Evidence is nil if verify fails.
	Evidence *ledger.Evidence `json:"evidence,omitempty"`
	Warnings []string         `json:"warnings"`
}

// Gate is one line of a report.
type Gate struct {
	Name     string    `json:"name"`
	Status   Status    `json:"status"`
	Text     string    `json:"text"`
	Findings []Finding `json:"findings,omitempty"`
	// Output is the end of what a command printed.
	Output string `json:"output,omitempty"`
}

// Finding is a place that a gate points at.
type Finding struct {
	File string `json:"file"`
	Line int    `json:"line,omitempty"`
	Text string `json:"text"`
}

func (f Finding) String() string {
	if f.Line > 0 {
		return fmt.Sprintf("%s:%d %s", f.File, f.Line, f.Text)
	}
	return f.File + " " + f.Text
}

func (r *Report) add(g Gate) { r.Gates = append(r.Gates, g) }

func (r *Report) addEvidence(e *ledger.Evidence) {
	if r.Evidence = e; e.Level == ledger.Unchecked {
		return
	}
	old := Gate{Name: "old tests", Status: Passed, Text: "they pass on the new code"}
	switch {
	case e.OldTests == ledger.Fail:
		old.Status, old.Text, old.Output = NeedsAgreement, "they fail on the new code, so the change alters what the project promised", e.Failure
	case len(e.ChangedTests)+len(e.AddedTests) == 0:
		old.Text = "none is changed"
	case e.OldTests == "":
		old.Status, old.Text = Skipped, "there are none that must stay as they are"
	}
	for _, file := range e.ChangedTests {
		how := "is changed"
		if slices.Contains(e.AddedTests, file) {
			how = "is new"
		}
		old.Findings = append(old.Findings, Finding{File: file, Text: how})
	}
	fresh := Gate{Name: "new tests", Status: Skipped, Text: "there are none"}
	switch {
	case e.NewTests == ledger.Fail && e.OldTests == ledger.Fail:
		fresh.Status, fresh.Text = Noted, "they fail on the old code, so they expect the new behaviour, whether or not that is right"
	case e.NewTests == ledger.Fail:
		fresh.Status, fresh.Text = Passed, "they fail on the old code, so they show that the change does something"
	case e.OnlyWeaker():
		fresh.Status, fresh.Text = Noted, "they pass on the old code too, so the tests have only got weaker"
	case e.NewTests == ledger.Pass:
		fresh.Status, fresh.Text = Noted, "they pass on the old code too, so they show nothing about the change"
	case len(e.ChangedTests)+len(e.AddedTests) > 0:
		fresh.Text = "they have shown nothing on the old code"
	}
	r.Gates = append(r.Gates, old, fresh)
}

// Agree records that somebody has accepted the changes to the tests.
func (r *Report) Agree(by string) {
	for i, g := range r.Gates {
		if g.Status == NeedsAgreement {
			r.Gates[i].Status, r.Gates[i].Text, r.Gates[i].Output = Noted, "they fail on the new code, and "+by+" agreed to that", ""
			r.Evidence.AgreedBy = by
		}
	}
	if r.Result == NeedsAgreement {
		r.Result = Passed
	}
}

func (r *Report) conclude(redact func(string) string) {
	r.Result = Passed
	for i, g := range r.Gates {
		if g.Status == Failed || g.Status == NeedsAgreement && r.Result == Passed {
			r.Result = g.Status
		}
		r.Gates[i].Text, r.Gates[i].Output = redact(g.Text), excerpt(redact(g.Output))
	}
	if r.Result == Passed && r.Evidence.Level == ledger.Unchecked {
		r.Result = Unchecked
	}
}

// excerpt returns the end of a command's output, without Bloom's own line. A failed test that is named further up comes first.
func excerpt(output string) string {
	const most, ofFailure = 25, 10
	lines := slices.DeleteFunc(strings.Split(strings.TrimSpace(output), "\n"), func(line string) bool { return strings.HasPrefix(line, "[bloom] ") })
	if first := slices.IndexFunc(lines, regexp.MustCompile(`^\s*(not ok|(--- )?FAIL|[✖✗×●])`).MatchString); first >= 0 && first < len(lines)-most {
		lines = slices.Concat(lines[first:first+ofFailure], []string{"…"}, lines[len(lines)-most+ofFailure+1:])
	}
	return strings.Join(lines[max(0, len(lines)-most):], "\n")
}

// Heading says what was checked.
func (r *Report) Heading() string {
	return fmt.Sprintf("%s against %s: %s, %s", r.Name, r.BaseName, words.Count(r.Commits, "commit", "commits"), words.Count(r.Files, "file", "files"))
}

// Verdict is the result in a sentence.
func (r *Report) Verdict() string {
	switch {
	case r.Result == Failed:
		var failed []string
		for _, g := range r.Gates {
			if g.Status == Failed {
				failed = append(failed, g.Name)
			}
		}
		return "Failed: " + strings.Join(failed, ", ") + "."
	case r.Result == NeedsAgreement:
		return "Someone other than the author should agree to the changed tests."
	case r.Result == Unchecked:
		return "Unchecked: no gate fails, but no test has vouched for the change."
	case r.Evidence.Level == ledger.Proved:
		return "Proved: the tests pass with the change, and fail without it."
	}
	return "Tested: the tests pass with the change."
}

// Mark is a sign for the status.
func (s Status) Mark() string {
	return map[Status]string{Passed: "✓", Failed: "✗", NeedsAgreement: "?", Skipped: "-", Noted: "!"}[s]
}

// String lays the report out for a terminal.
func (r *Report) String() string {
	const indent, mostFindings = "               ", 20
	var b strings.Builder
	b.WriteString(r.Heading() + "\n\n")
	for _, g := range r.Gates {
		fmt.Fprintf(&b, "  %s %-10s %s\n", g.Status.Mark(), g.Name, strings.ReplaceAll(g.Text, "\n", "\n"+indent))
		for _, f := range g.Findings[:min(len(g.Findings), mostFindings)] {
			b.WriteString(indent + words.Line(f.String(), 300) + "\n")
		}
		if more := len(g.Findings) - mostFindings; more > 0 {
			fmt.Fprintf(&b, "%sand %d more\n", indent, more)
		}
		for line := range strings.Lines(g.Output) {
			b.WriteString(strings.TrimRight(indent+"│ "+line, " \n") + "\n")
		}
	}
	for _, warning := range r.Warnings {
		fmt.Fprintf(&b, "  %s %-10s %s\n", Noted.Mark(), "warning", warning)
	}
	b.WriteString("\n" + r.Verdict())
	if r.Result == NeedsAgreement {
		const mostFiles = 5
		diff := []string{"git", "diff", r.BaseName + "..." + r.Name}
		if changed := r.Evidence.ChangedTests; len(changed) <= mostFiles {
			diff = slices.Concat(diff, []string{"--"}, changed)
		}
		b.WriteString("\nTo read them: " + shellquote.Join(diff...))
	}
	return b.String()
}
