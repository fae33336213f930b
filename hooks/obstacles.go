package hooks

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// checkUntouched refuses to replace or remove scripts of Bloom's that the user has built on.
func (s *site) checkUntouched() error {
	var errs []error
	edited := func(path, theirs string) {
		if isOurs(path) && !isIntact(path) {
			errs = append(errs, fmt.Errorf("%s is Bloom's hook, but was edited; move your own lines to %s, which runs first, then delete the edited file and try again", path, theirs))
		}
	}
	for _, name := range s.needed() {
		for _, file := range withAnySetAside(name) {
			edited(filepath.Join(s.standard, file), filepath.Join(s.saved, name))
		}
	}
	for name := range strings.FieldsSeq(alwaysForwarded + " " + forwardedIfPresent) {
		edited(filepath.Join(s.ownFolder(), name), filepath.Join(s.resolve(s.forwardTo()), name))
	}
	for _, found := range scriptsUnder(s.standard) {
		if hook := filepath.Join(s.standard, found.hook); mayWrap(hook, found.path) {
			errs = append(errs, fmt.Errorf("%s is Bloom's %s hook under another name, and %s may run it; move your own lines to %s, "+
				"give Bloom's hook its name back (or delete it, if nothing runs it) and try again", found.path, found.hook, hook, filepath.Join(s.saved, found.hook)))
		}
	}
	return errors.Join(errs...)
}

// mayWrap reports whether an unknown hook may run Bloom's renamed script, which would run it in turn once it was saved.
func mayWrap(hook, renamed string) bool {
	if !present(hook) || isOurs(hook) {
		return false
	}
	managed := slices.ContainsFunc(managers, func(m manager) bool { return m.wrote(hook) })
	return !managed || !slices.Contains(withAnySetAside(hook), renamed)
}

// checkNoLoop refuses a script of Bloom's among the user's hooks in dir, where it would run itself for ever.
func (s *site) checkNoLoop(dir string, names []string) error {
	var errs []error
	for _, name := range names {
		if path := filepath.Join(dir, name); isOurs(path) && !s.takes(path) {
			errs = append(errs, fmt.Errorf("%s is a copy of Bloom's hook, and would run itself; leave only your own lines in it, or delete it, and try again", path))
		}
	}
	return errors.Join(errs...)
}

// checkLinks refuses links that would lead to Bloom's script once the hook that they name has moved.
func (s *site) checkLinks() error {
	var errs []error
	for _, link := range filesUnder(s.standard) {
		target, _ := os.Readlink(link)
		if s.takes(link) && slices.Contains(s.needed(), filepath.Clean(target)) {
			continue // The two move together.
		}
		if i := slices.IndexFunc(hops(link), s.takes); i >= 0 {
			errs = append(errs, fmt.Errorf("%s is a link to the %s hook, whose place Bloom needs; give that script a name that is no hook's, "+
				"link both hooks to it and try again", link, filepath.Base(hops(link)[i])))
		}
	}
	return errors.Join(errs...)
}

// takes reports whether Bloom puts a script of its own at path.
func (s *site) takes(path string) bool {
	dir, _ := filepath.EvalSymlinks(filepath.Dir(path))
	standard, _ := filepath.EvalSymlinks(s.standard)
	return dir == standard && slices.Contains(s.needed(), filepath.Base(path))
}

// hops returns each path that a link leads through.
func hops(link string) (paths []string) {
	for {
		target, err := os.Readlink(link)
		if err != nil {
			return paths
		}
		if !filepath.IsAbs(target) {
			dir, _ := filepath.EvalSymlinks(filepath.Dir(link))
			target = filepath.Join(dir, target)
		}
		if slices.Contains(paths, target) {
			return paths
		}
		paths, link = append(paths, target), target
	}
}

// checkVacant refuses to overwrite hooks that others wrote in Bloom's folder, which git names as the place for them.
func (s *site) checkVacant(names []string) error {
	var errs []error
	for _, name := range names {
		if path := filepath.Join(s.ownFolder(), name); present(path) && !isOurs(path) {
			errs = append(errs, fmt.Errorf("%s is not Bloom's, and would be overwritten; move it to your own hooks in %s, where it keeps running, and try again", path, s.resolve(s.forwardTo())))
		}
	}
	return errors.Join(errs...)
}
