package gate

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/work/job"
)

func caseTwins(ctx context.Context, c *Candidate) error {
	return CheckCase(ctx, c.Repo, c.Changes, c.Work.Tip)
}

// CheckCase refuses changes that add a name beside one of tip's that differs from it only in case. macOS and Windows cannot check out both.
func CheckCase(ctx context.Context, repo *git.Repo, changes []git.Change, tip git.Hash) error {
	const mostFolders = 200
	added, folders := map[string]bool{}, map[string]bool{}
	for _, change := range changes {
		for name := change.Path; change.Old == "" && name != "."; name = path.Dir(name) {
			added[name], folders[path.Dir(name)+"/"] = true, true
		}
	}
	if len(added) == 0 {
		return nil
	}
	args := append([]string{"ls-tree", "-t", "-z", "--name-only", string(tip), "--"}, slices.Sorted(maps.Keys(folders))...)
	if len(folders) > mostFolders {
		args = []string{"ls-tree", "-r", "-t", "-z", "--name-only", string(tip)}
	}
	out, err := repo.Run(ctx, args...)
	if err != nil {
		return err
	}
	seen := map[string]string{}
	for _, name := range git.Fields(out) {
		other := seen[strings.ToLower(name)]
		seen[strings.ToLower(name)] = name
		if other == "" || other == name {
			continue
		}
		for _, pair := range [][2]string{{name, other}, {other, name}} {
			// A folder that has had such a twin all along is not the work's doing.
			if isNew, err := addsWhole(ctx, repo, added, pair[0], tip); err != nil {
				return err
			} else if isNew {
				return job.Fail("it adds %s beside %s, and macOS and Windows cannot check out names that differ only in case; rename it, or merge the two", pair[0], pair[1])
			}
		}
	}
	return nil
}

// addsWhole reports whether name is an added file, or a folder that holds nothing but added files.
func addsWhole(ctx context.Context, repo *git.Repo, added map[string]bool, name string, tip git.Hash) (bool, error) {
	if !added[name] {
		return false, nil
	}
	out, err := repo.Run(ctx, "ls-tree", "-r", "-z", "--name-only", string(tip), "--", name)
	return !slices.ContainsFunc(git.Fields(out), func(file string) bool { return !added[file] }), err
}
