package change

import (
	"fmt"
	"strings"
)

// Comment is a reviewer's remark on a line of a diff.
type Comment struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	// Removed says that Line counts in the file as it was before the change.
	Removed bool `json:"removed,omitempty"`
	// Code is the line itself, by which an agent can find it after other edits.
	Code string `json:"code"`
	Text string `json:"text"`
}

// Review words a general remark and the comments on lines as one message for an agent.
func Review(remark string, comments []Comment) string {
	parts := []string{strings.TrimSpace(remark)}
	for _, c := range comments {
		where := fmt.Sprintf("%s:%d", c.Path, c.Line)
		if c.Removed {
			where += ", a line that was removed"
		}
		parts = append(parts, fmt.Sprintf("%s\n> %s\n%s", where, strings.TrimSpace(c.Code), strings.TrimSpace(c.Text)))
	}
	return strings.TrimSpace(strings.Join(parts, "\n\n"))
}
