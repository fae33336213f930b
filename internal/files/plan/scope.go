package plan

import (
	"path"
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
