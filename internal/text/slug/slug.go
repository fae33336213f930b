// Package slug derives names that are safe in refs and paths from any text.
package slug

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

const maxLength = 60

// Of returns text itself when it is safe as one component of a ref or a path,
// and otherwise a readable slug followed by a hash. Upper case counts as unsafe,
// because "API" and "api" are one file on macOS.
func Of(text string) string {
	if safe(text) {
		return text
	}
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !alphanumeric(r) })
	readable := strings.Join(words, "-")
	readable = strings.TrimRight(readable[:min(len(readable), 40)], "-")
	return strings.TrimLeft(readable+"-"+Hash(text)[:8], "-")
}

// Hash returns a stable hexadecimal digest of text.
func Hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

func safe(text string) bool {
	if text == "" || len(text) > maxLength || !alphanumeric(rune(text[0])) ||
		strings.Contains(text, "..") || strings.HasSuffix(text, ".") || strings.HasSuffix(text, ".lock") {
		return false
	}
	return !strings.ContainsFunc(text, func(r rune) bool {
		return !alphanumeric(r) && r != '-' && r != '_' && r != '.'
	})
}

func alphanumeric(r rune) bool { return 'a' <= r && r <= 'z' || '0' <= r && r <= '9' }
