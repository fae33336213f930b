package sandbox

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// systemFolders are readable in every sandbox. /run and /var are not among them, since they hold the sockets of the machine's services.
var systemFolders = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys", "/nix/store", "/gnu/store"}

// mounts are the files of a sandbox. Each has the same path inside as outside.
type mounts struct {
	bloom string
	// The paths of these lists have no links in them.
	read, write, fixed []string
	// links has the target of each link that is on the way to one of them.
	links map[string]string
}

func mountsFor(policy Policy, path string) *mounts {
	m := &mounts{links: map[string]string{}}
	m.bloom = m.follow(policy.Bloom)
	for _, path := range slices.Concat(systemFolders, policy.Read, []string{policy.Bloom}) {
		m.add(&m.read, path)
	}
	for _, path := range append([]string{policy.Home, policy.Cache}, policy.Write...) {
		m.add(&m.write, path)
	}
	m.fixed = policy.Fixed
	tools := toolchainsOn(path, policy.Private)
	m.read = append(m.read, tools.read...)
	maps.Copy(m.links, tools.links)
	return m
}

func (m *mounts) add(list *[]string, path string) {
	if resolved := m.follow(path); resolved != "" {
		*list = append(*list, resolved)
	}
}

// follow returns path with its links resolved, or "" if it leads nowhere. It notes the links, so that path works inside too.
func (m *mounts) follow(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || resolved == path {
		return resolved
	}
	parent := m.follow(filepath.Dir(path))
	last := filepath.Join(parent, filepath.Base(path))
	if target, err := os.Readlink(last); err == nil {
		if !filepath.IsAbs(target) {
			target = filepath.Join(parent, target)
		}
		if _, seen := m.links[last]; !seen {
			m.links[last] = resolved
			m.follow(target)
		}
	}
	return resolved
}

// within reports whether path is dir or is inside it.
func within(dir, path string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

func withinAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(dir, path) })
}

// outermost drops the paths that are inside another of them, or inside one of others.
func outermost(paths, others []string) (kept []string) {
	for _, path := range slices.Sorted(slices.Values(paths)) {
		if !withinAny(kept, path) && !withinAny(others, path) {
			kept = append(kept, path)
		}
	}
	return kept
}

// args returns bubblewrap's arguments. Only what is fixed is mounted inside a writable
// folder, since a command could put a link in the place of anything else.
func (m *mounts) args() []string {
	write := outermost(m.write, nil)
	for _, path := range m.write {
		if withinAny(m.fixed, path) {
			write = append(write, path)
		}
	}
	read := outermost(m.read, write)
	steps := [][]string{{"--dev", "/dev"}, {"--proc", "/proc"}, {"--tmpfs", "/tmp"}, {"--tmpfs", "/var/tmp"}, {"--ro-bind", m.bloom, bloomInside}}
	for _, path := range slices.Concat(read, m.fixed) {
		steps = append(steps, []string{"--ro-bind", path, path})
	}
	for _, path := range write {
		steps = append(steps, []string{"--bind", path, path})
	}
	for _, link := range slices.Sorted(maps.Keys(m.links)) {
		if !withinAny(read, link) && !withinAny(write, link) {
			steps = append(steps, []string{"--symlink", m.links[link], link})
		}
	}
	// A folder must be mounted before what is inside it.
	slices.SortStableFunc(steps, func(a, b []string) int { return cmp.Compare(len(a[len(a)-1]), len(b[len(b)-1])) })
	return append(slices.Concat(steps...), "--remount-ro", "/")
}
