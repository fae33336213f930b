package hooks

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bloom/action/internal/text/textfile"
)

// savedName is a folder as deep as .git/hooks, in which a hook keeps its name. So
// a relative link still resolves, and a script that looks at $0 finds what it expects.
const savedName = "hooks.before-bloom"

func (s *site) installInPlace(executable string) error {
	if err := errors.Join(s.checkLinks(), s.checkNoLoop(s.saved, s.needed())); err != nil {
		return err
	}
	if err := s.unlinkNeighbours(); err != nil {
		return err
	}
	for _, name := range s.needed() {
		if err := s.makeRoom(name); err != nil {
			return err
		}
		path := filepath.Join(s.standard, name)
		previous := `"${0%/*}"/../` + savedName
		if err := textfile.Replace(path, script(name, previous, executable), 0o755); err != nil {
			return err
		}
	}
	return s.linkNeighbours()
}

func (s *site) makeRoom(name string) error {
	if err := s.reclaim(name); err != nil {
		return err
	}
	if path := filepath.Join(s.standard, name); !present(path) || isOurs(path) {
		return nil
	}
	for _, file := range withSetAside(s.standard, name) {
		if err := s.save(file); err != nil {
			return err
		}
	}
	return nil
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
	if path := filepath.Join(s.standard, name); present(path) {
		return os.Rename(path, saved)
	}
	return nil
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

func (s *site) unlinkNeighbours() error {
	var errs []error
	entries, _ := os.ReadDir(s.saved)
	for _, entry := range entries {
		link := filepath.Join(s.saved, entry.Name())
		if target, _ := os.Readlink(link); target == neighbour(entry.Name()) {
			errs = append(errs, os.Remove(link))
		}
	}
	return errors.Join(errs...)
}

// removeInPlace leaves a saved hook where it is if another tool has taken its place.
func (s *site) removeInPlace() error {
	errs := []error{s.unlinkNeighbours()}
	for _, name := range s.needed() {
		errs = append(errs, s.reclaim(name))
		if path := filepath.Join(s.standard, name); isOurs(path) {
			errs = append(errs, os.Remove(path))
		} else if present(path) {
			continue
		}
		for _, file := range withSetAside(s.saved, name) {
			if path, saved := filepath.Join(s.standard, file), filepath.Join(s.saved, file); present(saved) && !present(path) {
				errs = append(errs, os.Rename(saved, path))
			}
		}
	}
	_ = os.Remove(s.saved) // Only if it is empty.
	return errors.Join(errs...)
}

func present(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
