package agent

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// Events can echo a whole prompt or file. Of a longer one, the start is read.
	maxEventLine = 16 << 20
	maxTextLine  = 64 << 10
)

// lineWriter cuts a stream into lines of bounded length. What exceeds the
// limit becomes further lines if split is set, and is dropped otherwise.
type lineWriter struct {
	limit   int
	split   bool
	line    func([]byte)
	pending []byte
	// unfinished, if set, is shown a line that has no line break yet, each time that it grows.
	unfinished func([]byte)
}

func (w *lineWriter) Write(p []byte) (int, error) {
	written := len(p)
	for len(p) > 0 {
		piece, rest, complete := bytes.Cut(p, []byte{'\n'})
		if room := w.limit - len(w.pending); len(piece) > room {
			if w.split {
				for back := 0; back < utf8.UTFMax-1 && room > 0 && !utf8.RuneStart(piece[room]); back++ {
					room--
				}
				rest, complete = p[room:], true
			}
			piece = piece[:room]
		}
		w.pending, p = append(w.pending, piece...), rest
		if complete {
			w.line(w.pending)
			w.pending = w.pending[:0]
		}
	}
	if len(w.pending) > 0 && w.unfinished != nil {
		w.unfinished(w.pending)
	}
	return written, nil
}

// Close delivers a last line that has no line break.
func (w *lineWriter) Close() error {
	if len(w.pending) > 0 {
		w.line(w.pending)
	}
	w.pending = nil
	return nil
}

// printable makes a line safe for a terminal: no escape sequences, no control
// characters but tabs, and valid UTF-8.
func printable(line string) string {
	i := 0
	for i < len(line) && (' ' <= line[i] && line[i] <= '~' || line[i] == '\t') {
		i++
	}
	if i == len(line) {
		return line
	}
	line = strings.TrimRight(line, "\r")
	var b strings.Builder
	for len(line) > 0 {
		c, size := utf8.DecodeRuneInString(line)
		switch {
		case c == '\x1b':
			size = escapeLength(line)
		case c == '\r':
			b.WriteByte(' ')
		case c == '\t' || !unicode.IsControl(c) && !unicode.Is(unicode.Bidi_Control, c):
			b.WriteRune(c)
		}
		line = line[size:]
	}
	return b.String()
}

func escapeLength(s string) int {
	var end int
	switch {
	case strings.HasPrefix(s, "\x1b["):
		end = strings.IndexFunc(s[2:], func(c rune) bool { return '@' <= c && c <= '~' })
	case strings.HasPrefix(s, "\x1b]"):
		end = strings.IndexAny(s[2:], "\a\\")
	default:
		return 1
	}
	if end < 0 {
		return len(s)
	}
	return 2 + end + 1
}

// shorten cuts s to about limit bytes, between characters.
func shorten(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "…"
}
