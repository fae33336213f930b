package ledger

import (
	"cmp"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/text/words"
)

// Level says how much is known about a task's work.
type Level string

// The levels.
const (
	Proved    Level = "proved"    // verify passes, and fails with the new tests on the old code
	Tested    Level = "tested"    // verify passes
	Unchecked Level = "unchecked" // there was no verify
)

// Result is how a run of verify has ended. It is empty for one that was not needed, or that has shown nothing.
type Result string

// The results.
const (
	Pass Result = "pass"
	Fail Result = "fail"
)

// Evidence is what Bloom has found out about sealed work by running verify.
type Evidence struct {
	// Level is empty until the work has passed verify. Tree has the files on which it passed Commands.
	Level    Level         `json:"level"`
	Tree     gitstate.Hash `json:"tree,omitempty"`
	Commands []string      `json:"commands"`
	// ChangedTests are the tests and runner settings that were edited or deleted. If the old tests fail, the added ones are among them.
	ChangedTests []string `json:"changed_tests"`
	AddedTests   []string `json:"added_tests,omitempty"`
	// OldTests is the result of the base's tests on the new code, and Failure the end of their output if they fail.
	OldTests Result `json:"old_tests,omitempty"`
	Failure  string `json:"failure,omitempty"`
	// NewTests is the result of the new tests on the base's code.
	NewTests Result `json:"new_tests,omitempty"`
	// NeedsAgreement says that the old tests fail, and that an agent made the change. AgreedBy is who has accepted it.
	NeedsAgreement bool   `json:"needs_agreement,omitempty"`
	AgreedBy       string `json:"agreed_by,omitempty"`
}

// Passed returns the evidence of work that has passed commands on a tree. The receiver is nil for work that changes no test.
func (e *Evidence) Passed(commands []string, tree gitstate.Hash) *Evidence {
	passed := *cmp.Or(e, &Evidence{})
	passed.Commands, passed.ChangedTests = append([]string{}, commands...), append([]string{}, passed.ChangedTests...)
	switch passed.Tree = tree; {
	case len(commands) == 0:
		passed.Level = Unchecked
	case passed.NewTests == Fail:
		passed.Level = Proved
	default:
		passed.Level = Tested
	}
	return &passed
}

// OnlyWeaker reports whether the new tests accept both the old code and the new, where the old tests refuse the new code.
func (e *Evidence) OnlyWeaker() bool { return e.OldTests == Fail && e.NewTests == Pass }

// Agreement says in a sentence which tests have changed what they promise, and who agreed. It is empty if the old tests hold.
func (e *Evidence) Agreement() string {
	if e != nil && e.Level == Unchecked && len(e.ChangedTests) > 0 {
		return "it changed " + words.Some(e.ChangedTests) + ", and there is no verify to run the old tests"
	}
	if e == nil || e.OldTests != Fail {
		return ""
	}
	text := "the old tests fail without its changes to " + words.Some(e.ChangedTests)
	switch {
	case e.AgreedBy != "":
		text += "; " + e.AgreedBy + " agreed"
	case e.NeedsAgreement:
		text += "; nobody has agreed yet"
	}
	return text
}

// Shown returns the task's evidence for people, or nil while its work has yet to pass verify.
func (p *Progress) Shown() *Evidence {
	if p.Evidence == nil || p.Evidence.Level == "" || p.Commit == "" {
		return nil
	}
	return p.Evidence
}

// Reviewer returns who must approve the task's sealed work, or nil. If the plan names
// nobody and the old tests fail, that is a new conversation of the agent that did the work.
func (p *Progress) Reviewer(t *plan.Task) *plan.Review {
	if t.Review != nil || p == nil || p.Evidence == nil || !p.Evidence.NeedsAgreement {
		return t.Review
	}
	return &plan.Review{Agent: p.LastAttempt().Agent, Model: p.LastAttempt().Model}
}

// RecordEvidence stores what is known about the sealed work.
type RecordEvidence struct {
	Holder
	Commit   gitstate.Hash `json:"commit"`
	Evidence *Evidence     `json:"evidence"`
}

// Kind implements [gitstate.Op].
func (*RecordEvidence) Kind() string { return "evidence" }

// Summary implements [gitstate.Op].
func (o *RecordEvidence) Summary() string { return "Record the evidence for " + o.String() }

// Apply implements [gitstate.Op].
func (o *RecordEvidence) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		p.Evidence = o.Evidence
		return checkSealed(p, o.Commit)
	})
}
