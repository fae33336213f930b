package guard

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// access is a policy as it applies to this machine now. Its paths exist, and have no links in them.
type access struct {
	// write is all that can be changed. Everything can be read, except what is hidden and not in read or write.
	write, read, hidden []string
	// ssh says that the user's SSH keys may be used.
	ssh bool
}

func (p Policy) resolve() access {
	for _, path := range expandAll(p.State) {
		makeMissing(path)
	}
	a := access{write: existing(slices.Concat(p.Write, p.State, devices())), read: existing(p.Read)}
	hide := p.Hide
	if !p.Credentials {
		hide = slices.Concat(hide, credentials)
	}
	home := resolved(Expand("~"))
	a.hidden = slices.DeleteFunc(existing(hide), func(path string) bool {
		return within(path, home) || withinAny(a.read, path) || withinAny(a.write, path) // HOME has the user's tools.
	})
	a.ssh = p.Credentials || withinAny(expandAll(slices.Concat(p.Read, p.Write)), Expand("~/.ssh"))
	closed := slices.Concat(a.hidden, existing(p.Protect), []string{home})
	for _, dir := range existing(slices.Concat(temporaryFolders(), caches())) {
		a.write = append(a.write, around(dir, closed)...)
	}
	return a
}

// around returns dir or, if that holds a closed path, those of its entries that do not.
func around(dir string, closed []string) []string {
	holdsClosed := func(path string) bool {
		return slices.ContainsFunc(closed, func(inner string) bool { return within(path, inner) })
	}
	if !holdsClosed(dir) {
		return []string{dir}
	}
	if slices.Contains(closed, dir) {
		return nil
	}
	return slices.DeleteFunc(entries(dir), holdsClosed)
}

// entries returns the paths in a folder, without the links: what a link leads to is judged where it is.
func entries(dir string) (paths []string) {
	found, _ := os.ReadDir(dir) // What cannot be listed is not granted.
	for _, entry := range found {
		if entry.Type() != os.ModeSymlink {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

func (a access) mayWrite(path string) bool { return withinAny(a.write, path) }

func (a access) mayRead(path string) bool {
	return !withinAny(a.hidden, path) || withinAny(a.read, path) || a.mayWrite(path)
}

// within reports whether path is dir or is inside it.
func within(dir, path string) bool {
	rest, found := strings.CutPrefix(path, dir)
	return found && dir != "" && (rest == "" || rest[0] == '/' || dir == "/")
}

func withinAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(dir, path) })
}

// Expand fills in the ~ or the variable that a path starts with. It returns "" unless the result is a full path.
func Expand(path string) string {
	if rest, isVariable := strings.CutPrefix(path, "${"); isVariable {
		variable, rest, _ := strings.Cut(rest, "}")
		name, fallback, _ := strings.Cut(variable, ":-")
		start := cmp.Or(os.Getenv(name), fallback)
		if start == "" {
			return ""
		}
		path = start + rest
	}
	if home := os.Getenv("HOME"); home != "" && (path == "~" || strings.HasPrefix(path, "~/")) {
		path = home + path[1:]
	}
	if !filepath.IsAbs(path) {
		return ""
	}
	return filepath.Clean(path)
}

func expandAll(paths []string) (full []string) {
	for _, path := range paths {
		if path = Expand(path); path != "" {
			full = append(full, path)
		}
	}
	return full
}

// existing expands the paths and resolves their links, and leaves out those that lead nowhere.
func existing(paths []string) (found []string) {
	for _, path := range expandAll(paths) {
		if _, err := os.Stat(path); err != nil { // Most of these paths do not exist, and Stat is the quick way to tell.
			continue
		}
		if path = resolved(path); !slices.Contains(found, path) {
			found = append(found, path)
		}
	}
	return found
}

// resolved returns path with the links resolved in as much of it as exists.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolved(parent), filepath.Base(path))
	}
	return path
}

// makeMissing makes a folder, unless its name has an extension and so is a file's, or only macOS has it.
// If it cannot, neither could the command.
func makeMissing(path string) {
	ofMacOS := runtime.GOOS != "darwin" && within(Expand("~/Library"), path)
	if !ofMacOS && !strings.Contains(filepath.Base(path)[1:], ".") {
		_ = os.MkdirAll(path, 0o700)
	}
}
