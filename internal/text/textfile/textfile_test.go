package textfile

import (
	"errors"
	"testing"
)

func TestDecodeReadsEveryEncodingAlike(t *testing.T) {
	for name, saved := range map[string]string{
		"plain":             "a: é\n",
		"mark and CRLF":     "\xef\xbb\xbfa: é\r\n",
		"CR":                "a: é\r",
		"UTF-16LE":          "\xff\xfea\x00:\x00 \x00\xe9\x00\r\x00\n\x00",
		"UTF-16BE, no mark": "\x00a\x00:\x00 \x00\xe9\x00\n",
	} {
		if got, err := Decode([]byte(saved)); err != nil || string(got) != "a: é\n" {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestDecodeNamesTheLineOfABadByte(t *testing.T) {
	_, err := Decode([]byte("one\ncaf\xe9\n"))
	if bad, ok := errors.AsType[*EncodingError](err); !ok || bad.Line != 2 {
		t.Fatalf("got %#v, want an encoding error on line 2", err)
	}
}
