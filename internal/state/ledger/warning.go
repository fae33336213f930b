package ledger

import "github.com/bloom/action/gitstate"

// maxWarnings keeps a task that is tried again and again from growing without bound.
const maxWarnings = 50

// Warning is something about a task that a person would want to know, although it did not stop the task.
type Warning struct {
	// Kind says in a word or two what it is about, for programs.
	Kind string `json:"kind"`
	Text string `json:"text"`
	// OfWork marks a warning about the sealed work, which goes when other work is sealed.
	OfWork bool `json:"of_work,omitempty"`
}

// Warn adds warnings to a task.
type Warn struct {
	Key
	Warnings []Warning `json:"warnings"`
	// Escaped are commits that reached a target during their own attempt.
	Escaped []gitstate.Hash `json:"escaped,omitempty"`
}

// Kind implements [gitstate.Op].
func (*Warn) Kind() string { return "warn" }

// Summary implements [gitstate.Op].
func (o *Warn) Summary() string { return "Warn about " + o.String() }

// Apply implements [gitstate.Op].
func (o *Warn) Apply(tx *gitstate.Tx) error {
	return o.edit(tx, func(p *Progress) error {
		p.warn(o.Warnings)
		p.Escaped = union(p.Escaped, o.Escaped)
		return nil
	})
}

func (p *Progress) warn(warnings []Warning) {
	p.Warnings = union(p.Warnings, warnings)
	p.Warnings = p.Warnings[max(0, len(p.Warnings)-maxWarnings):]
}

// WarningTexts returns what each of the task's warnings says.
func (p *Progress) WarningTexts() []string {
	var texts []string
	for _, warning := range p.Warnings {
		texts = append(texts, warning.Text)
	}
	return texts
}
