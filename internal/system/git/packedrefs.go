package git

import (
	"bufio"
	"errors"
	"io"
	"path/filepath"
	"strings"
)

// SortedRefsHeader begins a packed-refs file whose refs are in order, so that it can be searched without being read whole.
const SortedRefsHeader = "# pack-refs with: sorted \n"

// packedRefs returns the packed refs whose names start with prefix. A prefix that ends in a line break matches one whole name.
func (r *Repo) packedRefs(prefix string) (map[string]Hash, error) {
	refs := map[string]Hash{}
	file, err := openRegular(filepath.Join(r.CommonDir, "packed-refs"))
	if absent(err) {
		return refs, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	lines := bufio.NewReader(nil)
	// readFrom goes to the first line that begins after an offset, and returns what it has skipped.
	readFrom := func(offset int64) string {
		lines.Reset(io.NewSectionReader(file, offset, size))
		skipped, _ := lines.ReadString('\n') // An error comes again with the next line.
		return skipped
	}
	header := readFrom(0)
	sorted := strings.HasPrefix(header, "#") && strings.Contains(header, " sorted ")
	if sorted {
		before, after := int64(0), size
		for after-before > int64(lines.Size()) {
			middle := (before + after) / 2
			readFrom(middle)
			if name, _, err := nextPackedRef(lines); err == nil && name < prefix {
				before = middle
			} else {
				after = middle
			}
		}
		readFrom(before)
	} else {
		lines.Reset(io.NewSectionReader(file, 0, size))
	}
	for {
		switch name, hash, err := nextPackedRef(lines); {
		case errors.Is(err, io.EOF):
			return refs, nil
		case err != nil:
			return nil, err
		case strings.HasPrefix(name, prefix):
			refs[strings.TrimSuffix(name, "\n")] = hash
		case sorted && name > prefix:
			return refs, nil
		}
	}
}

// nextPackedRef passes over comments and the targets of tags. The name keeps its line break.
func nextPackedRef(lines *bufio.Reader) (string, Hash, error) {
	for {
		line, err := lines.ReadString('\n')
		if hash, name, _ := strings.Cut(line, " "); err != nil || IsHash(hash) {
			return name, Hash(hash), err
		}
	}
}
