// Package words shapes text for people, and keeps other people's text inert in a terminal.
package words

import (
	"fmt"
	"strings"
	"unicode"
)

// Count puts a number before the noun that suits it.
func Count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

// Some lists the first few items, and says how many more there are.
func Some(items []string) string {
	const shown = 5
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}

// Inert makes control characters visible, so that text cannot steer a terminal.
// Newlines and tabs stay.
func Inert(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case r == '\r':
			return -1
		case r < ' ':
			return '␀' + r
		case unicode.IsControl(r) || '\u202a' <= r && r <= '\u202e' || '\u2066' <= r && r <= '\u2069':
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// Distinct shortens labels to at most limit characters each. A long one loses its middle,
// and those that would then look alike end with their position in the list.
func Distinct(labels []string, limit int) []string {
	short, sources := make([]string, len(labels)), map[string]map[string]bool{}
	for i, label := range labels {
		short[i] = WithoutMiddle(label, limit)
		if sources[short[i]] == nil {
			sources[short[i]] = map[string]bool{}
		}
		sources[short[i]][label] = true
	}
	for i, label := range labels {
		if len(sources[short[i]]) > 1 {
			position := fmt.Sprintf(" #%d", i+1)
			short[i] = WithoutMiddle(label, limit-len(position)) + position
		}
	}
	return short
}

// WithoutMiddle shortens text to limit characters. Names that are alike tend to differ at one end.
func WithoutMiddle(text string, limit int) string {
	runes := []rune(text)
	if len(runes) <= limit {
		return text
	}
	kept := max(0, limit-1)
	return string(runes[:kept-kept/2]) + "…" + string(runes[len(runes)-kept/2:])
}

// Line returns text as one inert line of at most limit characters.
func Line(text string, limit int) string {
	runes := []rune(Inert(strings.Join(strings.Fields(text[:min(len(text), 8*limit)]), " ")))
	if len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return string(runes)
}
