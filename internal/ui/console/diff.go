package console

import (
	"io"
	"strings"

	"github.com/bloom/action/internal/text/words"
)

// Diff makes a diff harmless for the terminal out, and colours it as git does.
func Diff(out io.Writer, diff string) string {
	p := paletteFor(out)
	var text strings.Builder
	for line := range strings.Lines(words.Inert(diff)) {
		tone := plain
		switch {
		case strings.HasPrefix(line, "diff --git "), strings.HasPrefix(line, "# "):
			tone = bold
		case line[0] == '+':
			tone = green
		case line[0] == '-':
			tone = red
		case line[0] == '@':
			tone = cyan
		}
		text.WriteString(p.paint(tone, strings.TrimSuffix(line, "\n")) + "\n")
	}
	return text.String()
}
