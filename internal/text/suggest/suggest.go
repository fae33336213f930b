// Package suggest finds the name that a mistyped one was meant to be.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the known name closest to typed, or "" if none is close.
func Nearest(typed string, known []string) string {
	typed = fold(typed)
	best, limit := "", min(4, 1+(len(typed)+2)/4)
	for _, name := range known {
		folded := fold(name)
		if max(len(folded)-len(typed), len(typed)-len(folded)) > limit {
			continue
		}
		if d := levenshtein.ComputeDistance(typed, folded); d <= limit && d < max(len(typed), len(folded)) {
			best, limit = name, d-1
		}
	}
	return best
}

// Hint returns `; did you mean "x"?` to end a message with, or "".
func Hint(typed string, known []string) string {
	if name := Nearest(typed, known); name != "" {
		return fmt.Sprintf("; did you mean %q?", name)
	}
	return ""
}

func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

// OneSlip reports whether typed is name, in any letter case, but for at most one wrong, missing, extra or swapped letter.
func OneSlip(typed, name string) bool {
	typed, name = fold(typed), fold(name)
	for i := 1; i < len(typed); i++ {
		if typed[:i-1]+typed[i:i+1]+typed[i-1:i]+typed[i+1:] == name {
			return true
		}
	}
	return levenshtein.ComputeDistance(typed, name) <= 1
}
