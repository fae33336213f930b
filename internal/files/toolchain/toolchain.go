// Package toolchain finds the commands that install a project's dependencies and run its tests.
package toolchain

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/shellquote"
)

// rule gives the commands for a kind of project.
type rule struct {
	name string
	// Only the first rule of a group that fits counts.
	group string
	// needs has, by a pattern of files, what the content of one of them must match. Every entry must be met.
	needs  map[string]string
	setup  []string
	verify string
	// python is how the project's own Python is started, for the verify of a later rule.
	python string
}

const (
	recipes = "recipes" // A recipe for the tests replaces every other verify.
	// hasTests passes over the placeholder that `npm init` writes.
	hasTests = `"test"\s*:\s*"([^e"]|e[^c]|echo [^\\])`
	// watches matches the usual ways to run tests again at each change. They never end, even with CI=true.
	watches = `(--watch(All)?(=true)?|\b(nodemon|ptw|pytest-watch|watchexec|entr|(cargo|vitest) watch))`
	venv    = "python3 -m venv .venv"
	pytest  = "{pyproject.toml,setup.cfg,setup.py,tox.ini,pytest.ini,conftest.py,requirements*.txt,test*.py,test*/*.py}"
)

func node(name, file, content, setup, verify string) rule {
	needs := map[string]string{"package.json": hasTests, "{" + file + "}": content}
	return rule{name: name, group: "node", needs: needs, setup: []string{setup}, verify: verify}
}

func manager(name string) string { return `"packageManager"\s*:\s*"` + name }

var rules = []rule{
	// A rule with no command keeps the others of its group from counting.
	{name: "watching recipe", group: recipes, needs: map[string]string{"{{GNUm,M,m}akefile,{J,j,.j}ustfile}": `(?m)^@?test[ :].*(\n[ \t].*)*` + watches + `(\s|$)`}},
	{name: "watching script", group: "node", needs: map[string]string{"package.json": `"test"\s*:\s*"(ng test"|[^"]*` + watches + `[ "])`}},

	{name: "make", group: recipes, needs: map[string]string{"{GNUm,M,m}akefile": `(?m)^test\s*:([^=]|$)`}, verify: "make test"},
	{name: "just", group: recipes, needs: map[string]string{"{J,j,.j}ustfile": `(?m)^@?test( [^:\n]*)?:([^=]|$)`}, verify: "just test"},

	{name: "go", group: "go", needs: map[string]string{"go.mod": ""}, verify: "go test ./..."},
	{name: "cargo", group: "rust", needs: map[string]string{"Cargo.toml": ""}, verify: "cargo test --workspace"},
	{name: "gradle", group: "jvm", needs: map[string]string{"gradlew": ""}, verify: "./gradlew test"},
	{name: "maven wrapper", group: "jvm", needs: map[string]string{"pom.xml": "", "mvnw": ""}, verify: "./mvnw -B test"},
	{name: "maven", group: "jvm", needs: map[string]string{"pom.xml": ""}, verify: "mvn -B test"},
	{name: "installed gradle", group: "jvm", needs: map[string]string{"build.gradle{,.kts}": ""}, verify: "gradle test"},

	node("named pnpm", "package.json", manager("pnpm@"), "pnpm install --frozen-lockfile", "pnpm test"),
	node("named yarn 1", "package.json", manager(`yarn@1\.`), "yarn install --frozen-lockfile", "yarn test"),
	node("named yarn", "package.json", manager("yarn@"), "yarn install --immutable", "yarn test"),
	node("named bun", "package.json", manager("bun@"), "bun install --frozen-lockfile", "bun run test"),
	node("npm", "package-lock.json,npm-shrinkwrap.json", "", "npm ci", "npm test"),
	node("pnpm", "pnpm-lock.yaml", "", "pnpm install --frozen-lockfile", "pnpm test"),
	node("yarn", ".yarnrc.yml", "", "yarn install --immutable", "yarn test"),
	node("yarn 1", "yarn.lock", "", "yarn install --frozen-lockfile", "yarn test"),
	node("bun", "bun.lock,bun.lockb", "", "bun install --frozen-lockfile", "bun run test"),
	node("npm without a lock", "package.json", "", "npm install --no-package-lock", "npm test"),

	{name: "uv", group: "python", needs: map[string]string{"uv.lock": ""}, setup: []string{"uv sync --locked"}, python: "uv run python"},
	{name: "poetry", group: "python", needs: map[string]string{"poetry.lock": ""}, setup: []string{"poetry install"}, python: "poetry run python"},
	{name: "pip", group: "python", needs: map[string]string{"{pyproject.toml,setup.py}": `(?m)^\[(project|build-system)\]|setup\(`},
		setup: []string{venv, ".venv/bin/pip install --quiet --editable ."}, python: ".venv/bin/python"},
	{name: "requirements", group: "python", needs: map[string]string{"requirements.txt": ""},
		setup: []string{venv, ".venv/bin/pip install --quiet -r requirements.txt"}, python: ".venv/bin/python"},
	{name: "pytest", group: "python tests", needs: map[string]string{pytest: `\bpytest\b`, "**/{test_*,*_test}.py": ""}, verify: "{python} -m pytest"},
	{name: "unittest", group: "python tests", needs: map[string]string{"{test*.py,test*/__init__.py}": "", "{test*.py,test*/test*.py}": "unittest"}, verify: "{python} -m unittest"},
	{name: "unittest in tests", group: "python tests", needs: map[string]string{"tests/test*.py": "unittest"}, verify: "{python} -m unittest discover -s tests"},
}

// Project names the rules that fit a project. It holds no command, so a forged one can choose only among those of the table.
type Project struct {
	Rules []string `json:"rules"`
	// Modules are the folders of the Go modules below the root.
	Modules []string `json:"modules,omitempty"`
}

// The most files that are read for one pattern, and the most Go modules that are tested.
const maxRead, maxModules = 20, 50

// Detect looks at a project's files. read returns the content of one.
func Detect(files []string, read func(file string) []byte) Project {
	var p Project
	has := func(pattern, content string) bool {
		tried := 0
		return slices.ContainsFunc(files, func(file string) bool {
			if tried == maxRead || !doublestar.MatchUnvalidated(pattern, file) {
				return false
			}
			tried++
			return content == "" || regexp.MustCompile(content).Match(read(file))
		})
	}
	settled := map[string]bool{}
	for _, r := range rules {
		fits := !settled[r.group]
		for pattern, content := range r.needs {
			fits = fits && has(pattern, content)
		}
		if fits {
			settled[r.group], p.Rules = true, append(p.Rules, r.name)
		}
	}
	for _, file := range files {
		ignored := func(folder string) bool {
			return folder == "testdata" || folder == "vendor" || strings.ContainsAny(folder[:1], "._")
		}
		if dir, isModule := strings.CutSuffix(file, "/go.mod"); isModule && !slices.ContainsFunc(strings.Split(dir, "/"), ignored) && len(p.Modules) < maxModules {
			p.Modules = append(p.Modules, dir)
		}
	}
	return p
}

// At is [Detect] for the files of a commit.
func At(ctx context.Context, repo *git.Repo, commit git.Hash) (Project, error) {
	listed, err := repo.Run(ctx, "ls-tree", "-r", "-z", "--full-tree", "--name-only", string(commit))
	objects := repo.ObjectReader()
	defer objects.Close()
	return Detect(git.Fields(listed), func(file string) []byte {
		content, _ := objects.Read(string(commit) + ":" + file) // A file that cannot be read matches nothing.
		return content
	}), err
}

// Commands returns the project's setup and verify. Both are empty if no rule knows how to test it.
func (p Project) Commands() (setup, verify []string) {
	python, recipe, tested := "python3", "", slices.ContainsFunc(p.Rules, func(name string) bool { return name == "pytest" || strings.HasPrefix(name, "unittest") })
	for _, r := range rules {
		switch {
		case !slices.Contains(p.Rules, r.name) || r.python != "" && !tested:
			continue
		case r.group == recipes:
			recipe = r.verify
		case r.name == "pytest" && slices.Contains(setup, venv):
			setup = append(setup, ".venv/bin/pip install --quiet pytest")
			fallthrough
		case r.verify != "":
			verify = append(verify, strings.ReplaceAll(r.verify, "{python}", python))
		}
		setup, python = append(setup, r.setup...), cmp.Or(r.python, python)
	}
	for _, dir := range p.Modules {
		verify = append(verify, "cd "+shellquote.Quote("./"+dir)+" && go test ./...")
	}
	if recipe != "" {
		verify = []string{recipe}
	}
	return setup, verify
}
