package git

import (
	"encoding/binary"
	"errors"
	"strings"
)

// IndexEntry is one path of an index.
type IndexEntry struct {
	Path      string
	Submodule bool
	// AssumeUnchanged and SkipWorktree are the flags that keep git from looking at the file.
	AssumeUnchanged, SkipWorktree bool
}

// ErrIndexFormat is returned for an index that is damaged, split, sparse, or in a version other than 2 and 3.
var ErrIndexFormat = errors.New("git's index is not in a format that Bloom reads")

// ParseIndex returns the entries of an index file; see gitformat-index(5). It takes a tenth of the
// time of `git ls-files`. The decoder of go-git is slower than both, and drops the assume-unchanged flag.
func ParseIndex(file []byte) ([]IndexEntry, error) {
	const (
		headerSize, checksumSize        = 12, 20
		modeAt, flagsAt, pathAt         = 24, 60, 62
		submoduleMode                   = 0o160000
		assumeUnchanged, hasMoreFlags   = 1 << 15, 1 << 14
		skipWorktree                    = 1 << 14
		plainVersion, versionWithExtras = "DIRC\x00\x00\x00\x02", "DIRC\x00\x00\x00\x03"
	)
	text := string(file) // The paths are parts of this one copy.
	if len(file) < headerSize+checksumSize || !strings.HasPrefix(text, plainVersion) && !strings.HasPrefix(text, versionWithExtras) {
		return nil, ErrIndexFormat
	}
	count, at, end := int(binary.BigEndian.Uint32(file[8:])), headerSize, len(file)-checksumSize
	entries := make([]IndexEntry, 0, min(count, len(file)/pathAt))
	for range count {
		if at+pathAt+2 > end {
			return nil, ErrIndexFormat
		}
		flags, start := binary.BigEndian.Uint16(file[at+flagsAt:]), at+pathAt
		entry := IndexEntry{Submodule: binary.BigEndian.Uint32(file[at+modeAt:]) == submoduleMode, AssumeUnchanged: flags&assumeUnchanged != 0}
		if flags&hasMoreFlags != 0 {
			entry.SkipWorktree = binary.BigEndian.Uint16(file[start:])&skipWorktree != 0
			start += 2
		}
		entry.Path, _, _ = strings.Cut(text[start:end], "\x00")
		entries = append(entries, entry)
		at += (start - at + len(entry.Path) + 8) &^ 7 // One to eight NUL bytes make the length a multiple of eight.
	}
	// An extension whose name starts with a capital is optional. Any other changes what the entries mean.
	for at+8 <= end && file[at] >= 'A' && file[at] <= 'Z' {
		at += 8 + int(binary.BigEndian.Uint32(file[at+4:]))
	}
	if at != end {
		return nil, ErrIndexFormat
	}
	return entries, nil
}
