package importer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/bloom/action/internal/files/plan"
)

// bead is one line of a Beads export.
type bead struct {
	Kind         string `json:"_type"`
	ID           string `json:"id"`
	Title        string `json:"title"`
	Description  string `json:"description"`
	Design       string `json:"design"`
	Criteria     string `json:"acceptance_criteria"`
	Notes        string `json:"notes"`
	Status       string `json:"status"`
	Priority     int    `json:"priority"`
	Type         string `json:"issue_type"`
	Ephemeral    bool   `json:"ephemeral"`
	Template     bool   `json:"is_template"`
	Dependencies []struct {
		On   string `json:"depends_on_id"`
		Type string `json:"type"`
	} `json:"dependencies"`
}

// notWork says why a record is nothing for an agent to do, or returns "".
func (b bead) notWork() string {
	switch status := strings.ToLower(b.Status); {
	case b.Kind != "" && b.Kind != "issue":
		return "a " + b.Kind
	case status == "tombstone":
		return "deleted"
	case status == "pinned":
		return "pinned"
	case b.Ephemeral:
		return "ephemeral"
	case b.Template:
		return "a template"
	case slices.Contains([]string{"message", "agent", "role", "rig", "event", "gate", "convoy", "merge-request", "slot"}, b.Type):
		return "of the type " + b.Type
	}
	return ""
}

func readBeads(name string, text []byte) (*list, error) {
	l := &list{format: "Beads"}
	var beads []bead
	number := 0
	for line := range bytes.Lines(text) {
		if number++; len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if l.read++; l.read > maxItems {
			return nil, fmt.Errorf("%s: %w; split the list", name, errTooManyItems)
		}
		var b bead
		if err := json.Unmarshal(line, &b); err != nil {
			return nil, fmt.Errorf("%s:%d: this is no record of Beads: %w", name, number, err)
		}
		if why := b.notWork(); why != "" {
			l.leaveOut("%s (%s), which is %s", cmp.Or(b.ID, fmt.Sprint("line ", number)), b.Title, why)
			continue
		}
		beads = append(beads, b)
	}
	// Bloom starts ready tasks in the order of the file.
	slices.SortStableFunc(beads, func(a, b bead) int { return cmp.Or(cmp.Compare(a.Priority, b.Priority), cmp.Compare(a.ID, b.ID)) })
	for _, b := range beads {
		e := &entry{
			key: b.ID, name: b.ID, title: b.Title, criteria: []string{b.Criteria}, status: statusOf(b.Status), container: b.Type == "epic",
			instructions: paragraphs(b.Description, b.Design, b.Notes, fmt.Sprintf("This is %s of %s.", b.ID, name)),
		}
		for _, dependency := range b.Dependencies {
			switch dependency.Type {
			case "blocks", "waits-for":
				e.needs = append(e.needs, dependency.On)
			case "conditional-blocks":
				if e.status == "" {
					e.status = plan.Blocked
					l.leaveOut("the condition of %.60s, which is to run only if %.60s fails; it is blocked instead", b.ID, dependency.On)
				}
			case "parent-child":
				e.parent = dependency.On
			}
		}
		l.entries = append(l.entries, e)
	}
	return l, nil
}
