package hooks

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bloom/action/internal/textfile"
)

// savedName is a folder as deep as .git/hooks, in which a hook keeps its name. So
// a relative link still resolves, and a script that looks at $0 finds what it expects.
const savedName = "hooks.before-bloom"

func (s *site) installInPlace(executable string) error {
	for _, name := range s.needed() {
		path := filepath.Join(s.standard, name)
		if present(path) && !isOurs(path) {
			if err := s.save(name); err != nil {
				return err
			}
		}
		previous := `"${0%/*}"/../` + savedName
		if err := textfile.Replace(path, script(name, previous, executable), 0o755); err != nil {
			return err
		}
	}
	return s.linkNeighbours()
}

func (s *site) save(name string) error {
	if err := os.MkdirAll(s.saved, 0o777); err != nil {
		return err
	}
	// Another tool has replaced Bloom's hook, and with it the one saved before.
	saved := filepath.Join(s.saved, name)
	for n := 1; present(saved); n++ {
		if older := fmt.Sprintf("%s.%d", saved, n); !present(older) {
			if err := os.Rename(saved, older); err != nil {
				return err
			}
		}
	}
	return os.Rename(filepath.Join(s.standard, name), saved)
}

// linkNeighbours lets the saved hooks find the files that used to be beside them.
func (s *site) linkNeighbours() error {
	if !present(s.saved) {
		return nil
	}
	entries, err := os.ReadDir(s.standard)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name, link := entry.Name(), filepath.Join(s.saved, entry.Name())
		if !slices.Contains(s.needed(), name) && !strings.HasSuffix(name, ".sample") && !present(link) {
			if err := os.Symlink(neighbour(name), link); err != nil {
				return err
			}
		}
	}
	return nil
}

func neighbour(name string) string { return "../hooks/" + name }

// removeInPlace leaves a saved hook where it is if another tool has taken its place.
func (s *site) removeInPlace() error {
	var errs []error
	for _, name := range s.needed() {
		path, saved := filepath.Join(s.standard, name), filepath.Join(s.saved, name)
		switch {
		case present(path) && !isOurs(path):
		case present(saved):
			errs = append(errs, os.Rename(saved, path))
		case present(path):
			errs = append(errs, os.Remove(path))
		}
	}
	entries, _ := os.ReadDir(s.saved)
	for _, entry := range entries {
		link := filepath.Join(s.saved, entry.Name())
		if target, _ := os.Readlink(link); target == neighbour(entry.Name()) {
			errs = append(errs, os.Remove(link))
		}
	}
	_ = os.Remove(s.saved) // Only if it is empty.
	return errors.Join(errs...)
}

func present(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
