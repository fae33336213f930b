package land

import (
	"fmt"
	"strings"
	"time"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/words"
)

// Note is the git note that says how a landed commit came to be.
func Note(key ledger.Key, t *plan.Task, p *ledger.Progress) string {
	var note strings.Builder
	add := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&note, "%s: %s\n", name, words.Line(value, 2000))
		}
	}
	last := p.LastAttempt()
	add("Task", key.String())
	add("Title", t.Title)
	add("Agent", last.Agent)
	add("Model", last.Model)
	for _, prompt := range p.Prompts() {
		add("Prompt", prompt)
	}
	if p.Attempts > 1 {
		add("Attempts", fmt.Sprint(p.Attempts))
	}
	add("Cost", p.Usage().Cost())
	if spent := p.Usage().Duration().Round(time.Second); spent > 0 {
		add("Time", spent.String())
	}
	for _, exchange := range p.Answers {
		add("Question", exchange.Question)
		add("Answer", exchange.Answer)
	}
	if evidence := p.Shown(); evidence != nil {
		add("Evidence", string(evidence.Level))
		add("Verified-Tree", string(evidence.Tree))
		for _, command := range evidence.Commands {
			add("Verify", command)
		}
		add("Changed-Tests", strings.Join(evidence.ChangedTests, ", "))
		add("Agreed-By", evidence.AgreedBy)
	}
	if approval := p.Approval(); approval != nil {
		add("Review", approval.String())
	}
	for _, warning := range p.Warnings {
		add("Warning", warning.Text)
	}
	return note.String()
}
