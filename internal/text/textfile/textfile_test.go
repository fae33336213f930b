package textfile

import (
	"errors"
	"testing"
)

func TestDecodeReadsEveryEncodingAlike(t *testing.T) {
	for name, saved := range map[string]string{
		"plain":         "a: é\n",
		"mark and CRLF": "\xef\xbb\xbfa: é\r\n",
		"CR":            "a: é\r",
		"UTF-16LE":      "\xff\xfea\x00:\x00 \x00\xe9\x00\r\x00\n\x00",
		"UTF-16BE":      "\xfe\xff\x00a\x00:\x00 \x00\xe9\x00\n",
	} {
		if got, err := Decode([]byte(saved)); err != nil || string(got) != "a: é\n" {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestDecodeGuessesNothingAndNamesTheLine(t *testing.T) {
	for saved, line := range map[string]int{
		"one\ncaf\xe9\n":             2,
		"\xef\xbb\xbfone\rcaf\xe9\r": 2,
		"a\x00:\x00":                 1, // UTF-16 without a mark
		"\xff\xfea\x00:":             1, // half a character
	} {
		_, err := Decode([]byte(saved))
		if bad, ok := errors.AsType[*EncodingError](err); !ok || bad.Line != line {
			t.Errorf("%q: got %#v, want an encoding error on line %d", saved, err, line)
		}
	}
}
