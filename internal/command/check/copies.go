package check

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/system/git"
)

// copied returns the names of what the base's `copy` keeps out of commits. A folder ends in a slash.
//
// The checkout alone cannot tell, since it has the change's own files only while it is on that branch. So the files that
// the commits add count too. A file that only a wildcard matches must also be ignored, or `.env*` would refuse .env.example.
func (c *checker) copied(ctx context.Context) ([]string, error) {
	if len(c.task.Copy) == 0 {
		return nil, nil
	}
	names, _ := plan.MatchCopies(c.repo.SourceDir(ctx), c.task.Copy) // Copying reports what is wrong with them.
	added, err := c.repo.Run(ctx, "log", "-m", "-z", "--format=", "--name-only", "--no-renames", "--diff-filter=A", string(c.report.Base+".."+c.report.Commit), "--")
	if err != nil {
		return nil, err
	}
	names = append(names, slices.DeleteFunc(git.Fields(added), func(file string) bool { return !plan.Matches(c.task.Copy, file) })...)
	return slices.DeleteFunc(names, func(name string) bool {
		if strings.HasSuffix(name, "/") || slices.ContainsFunc(c.task.Copy, func(pattern string) bool { return path.Join("/", pattern) == "/"+name }) {
			return false
		}
		// Only a clear answer that git does not ignore the file excuses it.
		_, err := c.repo.Exec(ctx, git.Call{Args: []string{"check-ignore", "--quiet", "--no-index", "--", "./" + name}, Env: []string{"GIT_LITERAL_PATHSPECS=0"}})
		return git.ExitedWith(err, 1)
	}), nil
}
