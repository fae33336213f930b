package gate

import (
	"fmt"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/words"
)

const (
	// largeFile is well below what hosts refuse, and well above any source or lock file.
	largeFile = 10 << 20
	manyFiles = 2000
	// ciConfig has the files that say what a forge's own checks run. No run of verify shows that they have been loosened.
	ciConfig = "{.github/{workflows,actions}/**,.{gitea,forgejo}/workflows/**,.gitlab-ci.yml,.circleci/**,.buildkite/**,.woodpecker{/**,.yml},.travis.yml,Jenkinsfile,azure-pipelines.yml,bitbucket-pipelines.yml}"
)

// Warnings returns what a person would want to know about work that passes the gates.
func Warnings(c *Candidate) ([]ledger.Warning, error) {
	var warnings []ledger.Warning
	warn := func(kind, format string, paths []string) {
		if len(paths) > 0 {
			warnings = append(warnings, ledger.Warning{Kind: kind, Text: fmt.Sprintf(format, words.Some(paths)), OfWork: true})
		}
	}
	if len(c.Changes) == 0 && !c.Task.ReviewsPlan {
		return []ledger.Warning{{Kind: "no_changes", Text: "it changed nothing", OfWork: true}}, nil
	}
	var ci, large, added, output []string
	for _, change := range c.Changes {
		after, err := c.read(change, change.New)
		if err != nil {
			return nil, err
		}
		if after.size > largeFile {
			large = append(large, fmt.Sprintf("%s (%d MB)", change.Path, after.size>>20))
		}
		if doublestar.MatchUnvalidated(ciConfig, change.Path) {
			ci = append(ci, change.Path)
		}
		if change.Old == "" {
			added = append(added, change.Path)
			if after.program && !strings.Contains(change.Path, "testdata/") || doublestar.MatchUnvalidated(neverWork, change.Path) {
				output = append(output, change.Path)
			}
		}
	}
	warn("changed_ci", "it changed %s, which says what CI checks", ci)
	warn("build_output", "it committed %s, which looks like the output of a build", output)
	warn("large_file", "it committed the very large %s", large)
	if len(added) >= manyFiles {
		warn("many_files", fmt.Sprintf("it added %d files, such as %%s", len(added)), added[:1])
	}
	return warnings, nil
}
