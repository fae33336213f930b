package gate

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/tidwall/gjson"

	"github.com/bloom/action/internal/files/plan"
)

// The usual names of tests, and of the files that say how tests and linters run. They match at any depth.
var (
	testNames = strings.Fields(`*.snap *.golden *_test.go *.{test,spec}.* test.{js,mjs,cjs,ts,mts,cts}
		{test,test_*,*_test}.{py,sh} tests.{py,rs} conftest.py *.bats *_spec.rb`)
	runnerNames = strings.Fields(`{GNUm,M,m}akefile *.mk {J,j,.j}ustfile Taskfile.{yml,yaml} run{,_,-}tests{,.py,.sh} .golangci.*
		{jest,vitest,playwright,ava}.{config,setup}.* .mocharc* .nycrc* .c8rc* .npmrc .eslintrc* .eslintignore eslint.config.* bunfig.toml
		{,.}pytest.ini tox.ini noxfile.py .flake8 {,.}ruff.toml .coveragerc {,.}mypy.ini nextest.toml {,.}clippy.toml .shellcheckrc .rspec Rakefile`)
	runnerPaths = []string{"**/.cargo/config.toml", "**/script{,s}/test"}
)

// `node --test` runs every file with a name like these, but so is product code named, such as ab-test.js. A test also asserts something.
var (
	looseTestName = "{test-*,*-test,*_test}.{js,mjs,cjs,ts,mts,cts}"
	assertion     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`node:test|\bassert\b|\b(describe|it|expect)\(`) })
)

// testFolders has lists of patterns, each of which covers files that are tests because of where they are. Product code must stay
// out of them, since it would be restored with the old tests, and those would then pass whatever the work has done to it.
var testFolders = [][]string{
	{"{test,tests,e2e}/**/*", "**/{testdata,__tests__,__snapshots__,__mocks__,__fixtures__}/**/*", "**/spec/**/?*{S,_s,-s}pec.{js,mjs,ts}"},
	// Go knows its tests by their names, and the JVM keeps them out of src/main, so a package there may have any name.
	{"**/{test,tests,e2e}/**/*", "!**/*.go", "!**/src/main/**"},
	// A folder named spec is about a specification if it is among the sources, or if its language keeps no tests there.
	{"**/spec/**/*", "!**/*.{go,py,rs}", "!**/{src,lib,internal,pkg}/**/spec/**"},
}

// kind is what a file is to verify.
type kind int

const (
	code kind = iota
	test
	// runner is a file that says how tests are run.
	runner
)

// testRules says which files judge a task's work.
type testRules struct {
	task *plan.Task
	// read returns a file of the base, or "".
	read func(file string) string
	// words has the paths that the verify commands name, and scripts the files that they run.
	words, scripts []string
}

var interpreters = []string{"sh", "bash", "zsh", ".", "source", "python", "python3", "node", "ruby", "perl"}

// isPrefix reports whether a word is an assignment or an interpreter's option, which may stand before the program's name.
func isPrefix(word string) bool {
	if letters, isOption := strings.CutPrefix(word, "-"); isOption {
		return strings.Trim(letters, "Beux") == "" || word == "--test" || strings.HasPrefix(word, "--no-") || strings.HasPrefix(word, "--experimental-")
	}
	return strings.Contains(word, "=")
}

// checkingScript matches the paths of shell scripts that judge the code, however they are run and whatever becomes of their output.
const checkingScript = "**/{,run,run_,run-}{test,tests,check,checks,lint,verify}{,.sh}"

// shellLine is a line for the shell, and the folder in which it starts.
type shellLine struct{ dir, text string }

// commands yields the words of each command of the line, with the folder in which it runs.
func (l shellLine) commands(yield func(dir string, args []string) bool) {
	dir, outer := l.dir, []string(nil)
	for rest := l.text + "\n"; rest != ""; {
		end := strings.IndexAny(rest, ";&|()\n")
		args := strings.FieldsFunc(rest[:end], func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`<>'"`, r) })
		if args = slices.DeleteFunc(args, isPrefix); !yield(dir, args) {
			return
		}
		if len(args) == 1 && args[0] == "cd" { // `cd -` goes back, and isPrefix has taken its dash for an option.
			dir = l.dir
		} else if len(args) > 1 && args[0] == "cd" {
			dir = resolve(dir, args[1])
		}
		if last := len(outer) - 1; rest[end] == '(' {
			outer = append(outer, dir)
		} else if rest[end] == ')' && last >= 0 {
			dir, outer = outer[last], outer[:last]
		}
		rest = rest[end+1:]
	}
}

// rulesFor reads a task's verify commands, and the recipes that they call.
func rulesFor(t *plan.Task, read func(file string) string) testRules {
	rules := testRules{task: t, read: read}
	var lines []shellLine
	add := func(dir string, texts []string) {
		for _, text := range texts {
			if line := (shellLine{dir, text}); !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	add(".", t.Verify)
	for n, own := 0, len(lines); n < len(lines); n++ {
		// A program whose output is looked at, as in `./app | grep 42`, is what is being tested.
		looksAtOutput := strings.ContainsAny(strings.ReplaceAll(lines[n].text, "||", ""), "|`") || strings.Contains(lines[n].text, "$(")
		for dir, args := range lines[n].commands {
			add(recipe(dir, args, n >= own, read))
			for i, arg := range args {
				arg, _, _ = strings.Cut(strings.TrimPrefix(arg, "--config="), "::")
				file := resolve(dir, arg)
				if n < own && strings.ContainsAny(path.Clean(arg), "./") {
					rules.words = append(rules.words, file)
				}
				runs := i == 0 && strings.Contains(arg, "/") || i > 0 && slices.Contains(interpreters, args[i-1])
				checks := strings.ContainsAny(arg, "./") && doublestar.MatchUnvalidated(checkingScript, file)
				if runs && !looksAtOutput || checks || i > 0 && args[i-1] == "--config" || strings.HasPrefix(args[i], "--config=") {
					rules.scripts = append(rules.scripts, file)
				}
			}
		}
	}
	return rules
}

// kindOf returns what a whole file is. For code, split is set if a part of the file may be tests or a runner's settings.
func (r testRules) kindOf(file string) (_ kind, split *splitter) {
	if !plan.Matches(append([]string{"."}, r.task.Tests.Paths...), file) {
		return code, nil
	}
	name := path.Base(file)
	matches := func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) }
	added := slices.DeleteFunc(slices.Clone(r.task.Tests.Paths), func(pattern string) bool { return strings.HasPrefix(pattern, "!") })
	switch {
	case plan.Matches(added, file) || slices.ContainsFunc(testNames, matches):
		return test, nil
	case matches(looseTestName) && r.isNewOrAsserts(file):
		return test, nil
	case slices.ContainsFunc(testFolders, func(patterns []string) bool { return plan.Matches(patterns, file) }):
		return test, nil
	case slices.ContainsFunc(runnerNames, matches) || plan.Matches(runnerPaths, file) || slices.Contains(r.scripts, file):
		return runner, nil
	}
	return code, cmp.Or(splitters[name], splitters[path.Ext(name)])
}

func (r testRules) isNewOrAsserts(file string) bool {
	before := r.read(file)
	return before == "" || assertion().MatchString(before)
}

// splitter tells the tests or settings in a file from the rest, such as its code or its list of dependencies.
type splitter struct {
	kind kind
	// part returns the tests or settings, and with returns the file with those of another version of it.
	part func(file string) string
	with func(file, other string) string
}

var (
	pythonSettings = sections(runner, `(?m)^\[(tool[.:])?(pytest|ruff|coverage|mypy|tox|flake8|pylint)\b.*\n(([^\[\n].*)?\n)*`)
	splitters      = map[string]*splitter{
		"package.json": {runner, packageSettings, withPackageSettings}, "pyproject.toml": pythonSettings, "setup.cfg": pythonSettings,
		".rs": sections(test, `(?ms)^#\[cfg\(test\)\]\s*^(pub )?mod \w+(;|\s*\{.*?^\})\r?\n`),
	}
)

// sections is the splitter for a file in which a pattern finds the sections, which may stand at its end as well as anywhere.
func sections(k kind, pattern string) *splitter {
	section := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
	part := func(file string) string {
		found := section().FindAllString(file+"\n", -1)
		for i := range found {
			found[i] = strings.TrimSpace(found[i]) + "\n"
		}
		return strings.Join(found, "\n")
	}
	return &splitter{k, part, func(file, other string) string {
		return strings.TrimSpace(strings.TrimSpace(section().ReplaceAllString(file+"\n", ""))+"\n\n"+part(other)) + "\n"
	}}
}

var packageKeys = []string{"scripts", "jest", "mocha", "ava", "nyc", "c8", "eslintConfig"}

func packageSettings(file string) (settings string) {
	for _, key := range packageKeys {
		settings += gjson.Get(file, key+"|@ugly").Raw
	}
	return settings
}

func withPackageSettings(file, other string) string {
	var members []string
	for _, source := range []struct {
		json     string
		settings bool
	}{{file, false}, {other, true}} {
		for key, value := range gjson.Parse(source.json).ForEach {
			if slices.Contains(packageKeys, key.String()) == source.settings {
				members = append(members, "  "+key.Raw+": "+value.Raw)
			}
		}
	}
	return "{\n" + strings.Join(members, ",\n") + "\n}\n"
}
