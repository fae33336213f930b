package gate

import (
	"debug/elf"
	"debug/macho"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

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
	var fewerTests, skips, checks, large, added []string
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
		} else if namedByVerify(c.Task.Verify, change.Path) {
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
		if count(skippedTest, after) > count(skippedTest, before) && !c.moved(change) {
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
	warn("changed_check", "it changed %s, which verify names", checks)
	warn("large_file", "it committed the very large %s", large)
	if len(added) >= manyFiles {
		warn("many_files", fmt.Sprintf("it added %d files, such as %%s", len(added)), added[:1])
	}
	return warnings, nil
}

func count(pattern *regexp.Regexp, f file) int { return len(pattern.FindAllIndex(f.content, -1)) }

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

// namedByVerify reports whether a word of the verify commands is the file's path.
func namedByVerify(commands []string, file string) bool {
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`;&|()<>='"`, r) }
	return slices.ContainsFunc(commands, func(command string) bool {
		return slices.ContainsFunc(strings.FieldsFunc(command, isSeparator), func(word string) bool { return path.Clean(word) == file })
	})
}

// buildOutput has the names that compilers, package managers, test runners and agents' own CLIs leave behind.
var buildOutput = strings.Fields(`
	node_modules bower_components .npm .yarn .pnpm-store .pnp.* .next .nuxt .svelte-kit .turbo .vite .parcel-cache .angular .output *.tsbuildinfo .eslintcache
	.stylelintcache .nyc_output package-lock.json yarn.lock pnpm-lock.yaml __pycache__ *.py[cod] .venv venv env .tox .nox .eggs *.egg-info .hypothesis
	.*_cache uv.lock poetry.lock Cargo.lock Gemfile.lock composer.lock target vendor .bundle .gradle _build .build .dart_tool .terraform bazel-* cmake-build-*
	build dist out bin obj tmp .tmp temp .cache cache logs *.log coverage* .coverage* htmlcov lcov.info cover.* *.cov *.out *.test *.prof test-results playwright-report
	*.o *.a *.so *.dylib *.exe *.class *.swp .DS_Store .idea .vscode .claude .codex .opencode .gemini .copilot .cline .husky`)

// UnusualIgnored returns those of the ignored paths that are not the usual output of a build, and so may be work.
func UnusualIgnored(dir string, paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(ignored string) bool {
		for part := range strings.SplitSeq(ignored, "/") {
			if slices.ContainsFunc(buildOutput, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, part) }) {
				return true
			}
		}
		return isProgram(filepath.Join(dir, ignored))
	})
}

// isProgram reports whether a file is a compiled program, which `go build` and `cc` name after the project.
func isProgram(path string) bool {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	if program, err := elf.Open(path); err == nil {
		return program.Close() == nil
	}
	program, err := macho.Open(path)
	return err == nil && program.Close() == nil
}
