package hooks

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
)

const (
	mark   = "# Written by `bloom hooks install`; `bloom hooks uninstall` removes it.\n"
	header = "#!/bin/sh\n" + mark
)

// seal heads a script with its checksum, by which any version of Bloom can tell that it was edited.
func seal(body []byte) []byte {
	sum := sha256.Sum256(body)
	return fmt.Appendf(nil, "%s# Do not edit. Checksum: %x\n%s", header, sum[:8], body)
}

// ourText returns a script that Bloom wrote, edited or not, and otherwise nil. A link is always someone else's.
func ourText(path string) []byte {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	if text, _ := os.ReadFile(path); bytes.Contains(text, []byte(mark)) {
		return text
	}
	return nil
}

func isOurs(path string) bool { return ourText(path) != nil }

func isIntact(path string) bool {
	text := ourText(path)
	_, body, _ := bytes.Cut(bytes.TrimPrefix(text, []byte(header)), []byte("\n"))
	return bytes.Equal(text, seal(body))
}

// A foundScript is one of Bloom's, with the hook that it was written as.
type foundScript struct{ path, hook string }

// scriptsUnder finds the scripts that run a saved hook, whatever they are called now.
func scriptsUnder(dir string) (found []foundScript) {
	previous := regexp.MustCompile(`(?m)^previous=.*/` + regexp.QuoteMeta(savedName) + `/([a-z-]+)$`)
	for _, path := range filesUnder(dir) {
		if match := previous.FindSubmatch(ourText(path)); match != nil {
			found = append(found, foundScript{path, string(match[1])})
		}
	}
	return found
}

func filesUnder(dir string) (paths []string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error { // What cannot be read cannot run.
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}
