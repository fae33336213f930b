package prs

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode"
)

const (
	// The forge counts characters; so many bytes can never be more.
	maxBody  = 65536
	maxTitle = 240
	maxLog   = 32 << 10

	markPrefix = "<!-- bloom:"
	// joiner is invisible, and breaks whatever syntax it is put into.
	joiner = '\u2060'
)

// Inert returns text that reads the same on a forge but does nothing there: it
// notifies nobody, loads no image, and holds no HTML comment that could hide
// what follows or pass for Bloom's mark. Other Markdown still works.
func Inert(text string) string {
	var b strings.Builder
	var previous rune
	for i, c := range text {
		b.WriteRune(c)
		rest := text[min(len(text), i+1):]
		switch {
		case c == '@' && !asciiAlphanumeric(previous) && rest != "" && asciiAlphanumeric(rune(rest[0])),
			c == '&' && (strings.HasPrefix(rest, "#") || strings.HasPrefix(rest, "commat;")), // entities that spell @
			c == '!' && strings.HasPrefix(rest, "["),
			c == '<' && (strings.HasPrefix(rest, "!") || strings.EqualFold(rest[:min(3, len(rest))], "img")):
			b.WriteRune(joiner)
		}
		previous = c
	}
	return b.String()
}

func asciiAlphanumeric(c rune) bool {
	return c < unicode.MaxASCII && (unicode.IsLetter(c) || unicode.IsDigit(c))
}

// CodeBlock returns text in a Markdown fence that nothing in it can close.
func CodeBlock(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += fence
	}
	return fence + "\n" + strings.TrimRight(text, "\n") + "\n" + fence
}

func mark(key string) string {
	sum := sha256.Sum256([]byte(key))
	return fmt.Sprintf("%s%x -->", markPrefix, sum[:12])
}

// HasKey reports whether the comment bears the mark that [Client.Post] gives
// for the key. It says nothing of who wrote it.
func (c Comment) HasKey(key string) bool { return strings.HasPrefix(c.Body, mark(key)) }

// Marked reports whether the comment bears the mark of [Client.Post], for any key.
func (c Comment) Marked() bool { return strings.HasPrefix(c.Body, markPrefix) }

func (f *Client) body(mark, text string) string {
	if mark != "" {
		mark += "\n"
	}
	return cut(strings.TrimSpace(mark+Inert(f.redactor.String(text))), maxBody, "\n\n… (cut short)")
}

func (f *Client) title(text string) string {
	return cut(Inert(strings.Join(strings.Fields(f.redactor.String(text)), " ")), maxTitle, "…")
}

func cut(text string, limit int, ending string) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(ending)], "") + ending
}
