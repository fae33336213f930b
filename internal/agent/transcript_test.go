package agent

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bloom/action/internal/testkit/property"
	"github.com/bloom/action/internal/text/redact"
)

// logOf returns the log of a script whose output arrives in the given pieces, before and after the script ends.
func logOf(pieces []string) (running, ended string) {
	var log strings.Builder
	out := newTranscript(Turn{Log: &log}, redact.FromEnv([]string{"API_KEY=correct-horse"}))
	lines := &lineWriter{limit: maxTextLine, split: true, line: out.plain, unfinished: out.unfinished}
	masked := out.redactor.Writer(lines)
	for _, piece := range pieces {
		_, _ = masked.Write([]byte(piece))
	}
	out.flush()
	running = log.String()
	masked.Close()
	lines.Close()
	out.close()
	return running, log.String()
}

func TestUnfinishedLineIsLogged(t *testing.T) {
	if running, ended := logOf([]string{"Testing ", ".", "."}); running != "Testing .." || ended != "Testing ..\n" {
		t.Errorf("the log is %q, and then %q", running, ended)
	}
}

func TestLogIsTheSameHoweverOutputArrives(t *testing.T) {
	parts := []string{"word ", "\n", "\r", "日本", "\x1b[31m", "correct-horse", "correct\x1b[0m-horse", "."}
	property.Check(t, func(t *rapid.T) {
		output := strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 0, 12).Draw(t, "output"), "")
		var pieces []string
		for rest := output; rest != ""; {
			n := rapid.IntRange(1, min(5, len(rest))).Draw(t, "size")
			pieces, rest = append(pieces, rest[:n]), rest[n:]
		}
		_, want := logOf([]string{output})
		if _, got := logOf(pieces); got != want {
			t.Fatalf("in pieces the log is %q, and whole it is %q", got, want)
		}
	})
}
