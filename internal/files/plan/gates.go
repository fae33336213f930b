package plan

import (
	"slices"
	"strings"

	"github.com/bloom/action/internal/text/suggest"
)

// knownGates are the keys that decide what a task may do and whether its work may land, and that this Bloom enforces.
var knownGates = map[string]func(*Task) bool{
	"protect": func(t *Task) bool { return len(t.Protect) > 0 },
	"review":  func(t *Task) bool { return t.Review != nil },
	"sandbox": func(t *Task) bool { return t.Sandbox != nil },
	"scope":   func(t *Task) bool { return len(t.Scope) > 0 },
	"verify":  func(t *Task) bool { return len(t.Verify) > 0 },
}

// Gates returns the gates that the plan relies on. They are stored with an adopted
// plan, so that a Bloom that lacks one refuses the plan instead of running without it.
func (p *Plan) Gates() []string {
	var gates []string
	for i := range p.Len() {
		for gate, usedBy := range knownGates {
			if usedBy(p.Task(i)) && !slices.Contains(gates, gate) {
				gates = append(gates, gate)
			}
		}
	}
	slices.Sort(gates)
	return gates
}

// MissingGates returns those of the gates that this Bloom does not enforce.
func MissingGates(gates []string) []string {
	return slices.DeleteFunc(slices.Clone(gates), func(gate string) bool { return knownGates[gate] != nil })
}

// guardKeys are the keys whose loss would let work through that their author meant to stop.
var guardKeys = []string{"sandbox", "review", "protect"}

// nearGuardKeys are ordinary words that are one letter away from a guard key, and are therefore no misspelling.
var nearGuardKeys = []string{"project", "protest", "protects", "preview", "reviews"}

// checkGuardKeys makes an error of each unknown key that is, or was meant to be, a guard key.
func (d *Document) checkGuardKeys() {
	for _, key := range d.file.Unknown {
		for _, guard := range guardKeys {
			switch {
			case key.Name == guard:
				d.file.Errorf(key.Line, "%s has no effect here; move it to a task or to defaults", guard)
			case suggest.OneSlip(key.Name, guard) && !slices.Contains(nearGuardKeys, strings.ToLower(key.Name)):
				d.file.Errorf(key.Line, "%q looks like a misspelling of %q, and the plan must not run without that; correct or remove it", key.Name, guard)
			}
		}
	}
}
