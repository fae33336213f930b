package gate

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
)

const (
	// largeFile is well below what hosts refuse, and well above any source or lock file.
	largeFile = 10 << 20
	manyFiles = 2000
)

var (
	testPath = regexp.MustCompile(`(^|/)(tests?|spec|__tests__)/|(^|/)test_[^/]*\.py$|_(test|spec)\.\w+$|\.(test|spec)\.\w+$|Tests?\.(java|kt|cs|swift|php)$|\.rs$`)
	// testCase matches the start of a test in Go, Python, JavaScript, Rust, Java and Ruby.
	testCase = regexp.MustCompile(`(?m)^func (Test|Fuzz)\w*\(|^\s*(async )?def test|^\s*[xf]?(it|test)(\.\w+)*[( ]\s*['"` + "`" + `\[]|^\s*#\[(\w+::)?test\b|^\s*@Test\b`)
	// skippedTest matches what switches a test off, or all the others.
	skippedTest = regexp.MustCompile(`(?m)\b[tb]\.Skip(f|Now)?\(|\b(it|test|describe|t)\.(skip|only)\b|^\s*x(it|test|describe)[( ]|\bskip: true|` +
		`@pytest\.mark\.(skip|xfail)|\bpytest\.skip\(|@unittest\.skip|\.skipTest\(|^\s*#\[ignore\b|^\s*@(Disabled|Ignore)\b`)
)

// Warnings returns what a person would want to know about work that passes the gates.
func Warnings(c *Candidate) ([]ledger.Warning, error) {
	var warnings []ledger.Warning
	warn := func(kind, format string, paths []string) {
		if len(paths) > 0 {
			warnings = append(warnings, ledger.Warning{Kind: kind, Text: fmt.Sprintf(format, words.Some(paths)), OfWork: true})
		}
	}
	if len(c.Changes) == 0 {
		return []ledger.Warning{{Kind: "no_changes", Text: "it changed nothing", OfWork: true}}, nil
	}
	var fewerTests, skips, checks, large, added, output []string
	testsLost := 0
	for _, change := range c.Changes {
		after, err := c.read(change, change.New)
		if err != nil {
			return nil, err
		}
		if after.size > largeFile {
			large = append(large, fmt.Sprintf("%s (%d MB)", change.Path, after.size>>20))
		}
		if change.Old == "" {
			added = append(added, change.Path)
			if after.program && !strings.Contains(change.Path, "testdata/") || doublestar.MatchUnvalidated(neverWork, change.Path) {
				output = append(output, change.Path)
			}
		} else if changed, err := c.changesCheck(change); err != nil {
			return nil, err
		} else if changed {
			checks = append(checks, change.Path)
		}
		if !testPath.MatchString(change.Path) {
			continue
		}
		before, err := c.read(change, change.Old)
		if err != nil {
			return nil, err
		}
		// Tests are counted over all files, so that moving or renaming them is not taken for deleting them.
		lost := count(testCase, before) - count(testCase, after)
		testsLost += lost
		if lost > 0 {
			fewerTests = append(fewerTests, change.Path)
		}
		if countSkips(after) > countSkips(before) && !c.moved(change) {
			skips = append(skips, change.Path)
		}
		if change.New == "" && count(testCase, before) == 0 && isTestFile(change.Path) && !c.moved(change) {
			fewerTests, testsLost = append(fewerTests, change.Path), testsLost+1
		}
	}
	if testsLost > 0 {
		warn("deleted_test", "it deleted tests from %s", fewerTests)
	}
	warn("skipped_test", "it added a skip to the tests in %s", skips)
	warn("changed_check", "it changed %s, which decides what verify checks", checks)
	warn("build_output", "it committed %s, which looks like the output of a build", output)
	warn("large_file", "it committed the very large %s", large)
	if len(added) >= manyFiles {
		warn("many_files", fmt.Sprintf("it added %d files, such as %%s", len(added)), added[:1])
	}
	return warnings, nil
}

func count(pattern *regexp.Regexp, f file) int { return len(pattern.FindAllIndex(f.content, -1)) }

// countSkips leaves out the skips of Go's -short flag, which run by default.
func countSkips(f file) int {
	return count(skippedTest, f) - bytes.Count(f.content, []byte("testing.Short()"))
}

// isTestFile reports whether a file's own name marks it as a test, in whatever language.
func isTestFile(file string) bool {
	return testPath.MatchString(path.Base(file)) && path.Ext(file) != ".rs"
}

// moved reports whether an added or deleted file has a counterpart with the same content or the same name.
func (c *Candidate) moved(change git.Change) bool {
	return slices.ContainsFunc(c.Changes, func(other git.Change) bool {
		opposite := change.Old == "" && other.New == "" || change.New == "" && other.Old == ""
		return opposite && (change.Old+change.New == other.Old+other.New || path.Base(change.Path) == path.Base(other.Path))
	})
}
