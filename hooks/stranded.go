package hooks

import (
	"os"
	"path/filepath"
	"slices"
)

// stranded returns the user's files in Bloom's folders that git has no way to run.
func (s *site) stranded() (paths []string) {
	var reached []string
	if s.elsewhere == "" && !s.forwarded {
		for _, found := range scriptsUnder(s.standard) {
			reached = append(reached, withSetAside(s.saved, found.hook)...)
		}
	}
	entries, _ := os.ReadDir(s.saved)
	for _, entry := range entries {
		path := filepath.Join(s.saved, entry.Name())
		if target, _ := os.Readlink(path); target != neighbour(entry.Name()) && !slices.Contains(reached, entry.Name()) {
			paths = append(paths, path)
		}
	}
	if !s.forwarded {
		paths = append(paths, slices.DeleteFunc(filesUnder(s.ownFolder()), isIntact)...)
	}
	return paths
}
