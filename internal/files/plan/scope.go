package plan

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Matches reports whether a scope covers a file. A pattern that names a folder covers everything
// in it, and one that starts with ! takes files out. With no other kind, it takes them out of all.
func Matches(patterns []string, file string) bool {
	covered, limited := false, false
	for _, pattern := range patterns {
		pattern, excludes := strings.CutPrefix(pattern, "!")
		pattern = strings.TrimPrefix(path.Clean(pattern), "/")
		matches := pattern == "." || strings.HasPrefix(file+"/", pattern+"/") || doublestar.MatchUnvalidated(pattern, file)
		if excludes && matches {
			return false
		}
		covered, limited = covered || matches, limited || !excludes
	}
	return covered || !limited && len(patterns) > 0
}

// MatchCopies returns the paths under root that a task's `copy` names, folders with a slash at the end, as ignore rules need.
func MatchCopies(root string, patterns []string) (names []string, err error) {
	for _, pattern := range patterns {
		if root == "" {
			break
		}
		err = doublestar.GlobWalk(os.DirFS(root), strings.TrimPrefix(path.Clean(pattern), "/"), func(name string, entry fs.DirEntry) error {
			if name == "." || slices.Contains(strings.Split(name, "/"), ".git") {
				return nil
			}
			if entry.IsDir() {
				names = append(names, name+"/")
				return doublestar.SkipDir
			}
			names = append(names, name)
			return nil
		}, doublestar.WithNoFollow())
		if err != nil {
			return nil, fmt.Errorf("copy %s: %w", pattern, err)
		}
	}
	return names, nil
}
