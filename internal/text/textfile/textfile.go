// Package textfile reads text the way editors save it and replaces files
// without ever leaving half of one behind.
package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"unicode/utf16"
	"unicode/utf8"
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
// It accepts UTF-8 and UTF-16, each with or without a mark.
func Decode(data []byte) ([]byte, error) {
	if order := utf16Order(data); order != nil {
		if len(data)%2 != 0 {
			return nil, &EncodingError{Line: 1, Cause: "the UTF-16 text ends in the middle of a character"}
		}
		units := make([]uint16, len(data)/2)
		for i := range units {
			units[i] = order.Uint16(data[2*i:])
		}
		data = []byte(string(utf16.Decode(units)))
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if bytes.IndexByte(data, '\r') >= 0 {
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	if utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 {
		return data, nil
	}
	return nil, firstBadByte(data)
}

func utf16Order(data []byte) binary.ByteOrder {
	switch {
	case len(data) < 2:
		return nil
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		return binary.LittleEndian
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		return binary.BigEndian
	}
	return nil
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
