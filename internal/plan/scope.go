package plan

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Matches reports whether one of the patterns of a scope or a copy list covers
// a file. A pattern that names a folder covers everything in it.
func Matches(patterns []string, file string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		pattern = strings.TrimPrefix(path.Clean(pattern), "/")
		return pattern == "." || strings.HasPrefix(file+"/", pattern+"/") ||
			doublestar.MatchUnvalidated(pattern, file)
	})
}
