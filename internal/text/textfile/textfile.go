// Package textfile reads text the way editors save it and replaces files
// without ever leaving half of one behind.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// EncodingError reports bytes that are not text in a supported encoding.
type EncodingError struct {
	Line  int
	Cause string
}

func (e *EncodingError) Error() string {
	return e.Cause + "; save the file as UTF-8"
}

// Decode returns data as UTF-8 with LF line ends and no byte order mark.
// Data is UTF-8 unless it starts with the mark of UTF-16.
func Decode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	switch {
	case err != nil:
		return nil, err
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return nil, firstBadByte(withLF(text))
	case len(data)%2 != 0 && !utf8.Valid(data):
		return nil, &EncodingError{Line: 1, Cause: "the UTF-16 text ends in the middle of a character"}
	}
	return withLF(text), nil
}

func withLF(text []byte) []byte {
	if bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
}

func firstBadByte(data []byte) error {
	line := 1
	for {
		r, size := utf8.DecodeRune(data)
		if r == 0 || r == utf8.RuneError && size == 1 {
			return &EncodingError{Line: line, Cause: fmt.Sprintf("byte 0x%02x is not UTF-8 text", data[0])}
		}
		if r == '\n' {
			line++
		}
		data = data[size:]
	}
}

// Replace writes data to path atomically, creating its folder if need be.
func Replace(path string, data []byte, mode fs.FileMode) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, ".bloom-*")
	if err != nil {
		return err
	}
	_, err = draft.Write(data)
	if err = errors.Join(err, draft.Chmod(mode), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		_ = os.Remove(draft.Name())
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}
