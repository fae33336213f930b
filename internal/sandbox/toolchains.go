package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// knownToolchains has the result of each call of toolchainsOn, which reads many folders.
var knownToolchains sync.Map

// toolchainsOn returns what the programs on a PATH need in order to run. It leaves out whatever is in, or holds, a private folder.
func toolchainsOn(path string, private []string) *mounts {
	key := strings.Join(append([]string{path}, private...), "\x00")
	if known, ok := knownToolchains.Load(key); ok {
		return known.(*mounts)
	}
	m := &mounts{links: map[string]string{}}
	for _, dir := range filepath.SplitList(path) {
		// What is in the user's checkout may be a link that an agent's work has put there.
		if !filepath.IsAbs(dir) || passesThrough(private, filepath.Clean(dir)) {
			continue
		}
		if dir = m.follow(filepath.Clean(dir)); dir == "" || dir == "/usr/bin" || dir == "/usr/sbin" {
			continue
		}
		m.read = append(m.read, installationOf(dir)...)
		entries, _ := os.ReadDir(dir) // A folder that cannot be read has no programs.
		for _, entry := range entries {
			if entry.Type() == fs.ModeSymlink {
				m.read = append(m.read, Installation(m.follow(filepath.Join(dir, entry.Name())))...)
			}
		}
	}
	m.read = slices.DeleteFunc(m.read, func(folder string) bool {
		return within(folder, userHome()) || slices.ContainsFunc(private, func(dir string) bool { return within(folder, dir) || within(dir, folder) })
	})
	knownToolchains.Store(key, m)
	return m
}

// passesThrough reports whether the way to path leads through one of the folders, wherever it ends.
func passesThrough(folders []string, path string) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if resolved, err := filepath.EvalSymlinks(path); err == nil && withinAny(folders, resolved) {
			return true
		}
	}
	return false
}

// Installation returns the files and folders that a program needs in order to run, or nothing if there is no such program.
func Installation(program string) []string {
	resolved, err := filepath.EvalSymlinks(program)
	if info, statErr := os.Stat(program); err != nil || statErr != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return nil
	}
	if dir := filepath.Dir(resolved); filepath.Base(dir) == "bin" || strings.Contains(resolved, "/node_modules/") {
		return append(installationOf(dir), program)
	}
	return []string{program}
}

// installationOf returns a folder of programs, with the folders that belong to them.
func installationOf(dir string) []string {
	if before, _, found := strings.Cut(dir, "/node_modules/"); found { // A package needs those beside it.
		return []string{before + "/node_modules"}
	}
	home, parent, name := userHome(), filepath.Dir(dir), filepath.Base(dir)
	has := func(name string) bool { return exists(filepath.Join(parent, name)) }
	var beside string
	switch {
	case parent == home || parent == "/":
	case parent == filepath.Join(home, ".local"): // The share and state folders of ~/.local hold many programs' logins.
		beside = filepath.Join(parent, "lib")
	case parent == filepath.Join(home, ".cargo"): // ~/.cargo holds the registry's token, and the compilers are elsewhere.
		beside = filepath.Join(home, ".rustup")
	case name == "shims", name == "bin" && (has("lib") || has("libexec") || has("pkg/tool")):
		return []string{parent}
	}
	if exists(beside) {
		return []string{dir, beside}
	}
	return []string{dir}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// userHome is the user's own HOME, with its links resolved.
func userHome() string {
	home, _ := os.UserHomeDir()
	if resolved, err := filepath.EvalSymlinks(home); err == nil {
		return resolved
	}
	return "/nonexistent"
}

// ExpandHome turns a path that starts with ~ into a full one.
func ExpandHome(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return filepath.Join(userHome(), path[1:])
	}
	return filepath.Clean(path)
}
