package agent

import (
	"bufio"
	"io"
	"strings"

	"github.com/bloom/action/internal/text/redact"
)

const (
	maxMessage    = 1 << 20
	maxTail       = 8 << 10
	maxToolOutput = 16 << 10
	maxSummary    = 300
)

// transcript turns what an agent prints into readable, redacted lines, for the
// log and for whoever is watching.
type transcript struct {
	redactor *redact.Redactor
	log      *bufio.Writer
	notify   func(string, OutputKind)

	deltas    strings.Builder // a message that is still arriving
	last      string          // the latest whole message
	tail      []byte          // the end of plain output
	lastError string
	// begun is the start of a line that is in the log already, without its line break.
	begun string
}

func newTranscript(turn Turn, redactor *redact.Redactor) *transcript {
	if turn.Log == nil {
		turn.Log = io.Discard
	}
	return &transcript{redactor: redactor, log: bufio.NewWriterSize(turn.Log, 32<<10), notify: turn.OnOutput}
}

// A log that cannot be written is no reason to stop the work, so its errors are dropped.
func (t *transcript) write(prefix, line string) {
	t.extendTo(prefix + line)
	_ = t.log.WriteByte('\n')
	t.begun = ""
}

// extendTo makes text the log's last line. It continues the line that was begun, or else starts a new one.
func (t *transcript) extendTo(text string) {
	rest, continues := strings.CutPrefix(text, t.begun)
	if !continues {
		_ = t.log.WriteByte('\n')
	}
	_, _ = t.log.WriteString(rest)
	t.begun = text
}

// unfinished logs a line that has no line break yet, such as a test runner's dots, so that it can be watched.
func (t *transcript) unfinished(raw []byte) {
	// The redactor is not closed, so it holds back an ending that may become a secret.
	var safe strings.Builder
	_, _ = io.WriteString(t.redactor.Writer(&safe), printable(string(raw)))
	// The last character may have been cut in two.
	if text := strings.TrimRight(safe.String(), "\uFFFD"); len(text) > len(t.begun) {
		t.extendTo(text)
	}
}

func (t *transcript) flush() { _ = t.log.Flush() }

func (t *transcript) close() {
	t.endDeltas()
	t.flush()
}

func (t *transcript) emit(prefix, line string, kind OutputKind) {
	t.write(prefix, line)
	if t.notify != nil && line != "" {
		t.notify(line, kind)
	}
}

// clean redacts last, as taking out an escape sequence can join a secret's halves.
func (t *transcript) clean(text string) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return t.redactor.String(strings.Join(lines, "\n"))
}

// summary returns text as one short line.
func (t *transcript) summary(text string) string {
	return shorten(strings.Join(strings.Fields(t.clean(text)), " "), maxSummary)
}

// plain takes a line that has already been through the redactor.
func (t *transcript) plain(raw []byte) {
	line := printable(string(raw))
	if len(line) != len(raw) {
		line = t.redactor.String(line)
	}
	t.emit("", line, Text)
	if t.tail = append(append(t.tail, line...), '\n'); len(t.tail) > 4*maxTail {
		t.tail = append(t.tail[:0], t.tail[len(t.tail)-maxTail:]...)
	}
}

func (t *transcript) message(text string) {
	if text == "" {
		return
	}
	t.endDeltas()
	text = t.clean(text)
	t.last = shorten(text, maxMessage)
	for line := range strings.SplitSeq(text, "\n") {
		t.emit("", line, Text)
	}
}

func (t *transcript) delta(text string) {
	if t.deltas.WriteString(text); t.deltas.Len() > maxMessage {
		t.endDeltas()
	}
}

func (t *transcript) endDeltas() {
	text := t.deltas.String()
	t.deltas.Reset()
	t.message(text)
}

func (t *transcript) toolCall(name, input string) {
	t.endDeltas()
	if input != "" {
		name += ": " + input
	}
	t.write("> ", strings.ReplaceAll(shorten(t.clean(name), maxToolOutput), "\n", "\n> "))
	if t.notify != nil {
		t.notify(t.summary(name), Tool)
	}
}

// toolOutput goes to the log alone.
func (t *transcript) toolOutput(text string) {
	if text != "" {
		t.write("    ", strings.ReplaceAll(shorten(t.clean(text), maxToolOutput), "\n", "\n    "))
	}
}

func (t *transcript) problem(text string) {
	t.endDeltas()
	t.emit("! ", t.summary(text), Error)
}

// diagnostic takes a line of standard error that no rule knows. It goes to the
// log alone, since CLIs chatter there, but may turn out to explain a failure.
func (t *transcript) diagnostic(line string) {
	if strings.TrimSpace(line) == "" {
		return
	}
	line = t.redactor.String(line)
	t.write("! ", line)
	// A line that says "error" beats the usage hints and stack frames that follow it.
	if saysError(line) || !saysError(t.lastError) && line[0] != ' ' && len(line) > 2 {
		t.lastError = line
	}
}

func saysError(line string) bool {
	return !strings.HasPrefix(line, " ") && strings.Contains(strings.ToLower(line), "error")
}

func (t *transcript) lastMessage() string {
	if t.endDeltas(); t.last != "" {
		return t.last
	}
	tail := t.tail[max(0, len(t.tail)-maxTail):]
	return strings.ToValidUTF8(strings.TrimRight(string(tail), "\n"), "")
}

func (t *transcript) lastPlain() string {
	tail := strings.TrimSpace(string(t.tail))
	return tail[strings.LastIndexByte(tail, '\n')+1:]
}
