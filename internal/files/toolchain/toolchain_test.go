package toolchain

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestACommandThatWatchesIsNotChosen(t *testing.T) {
	for command, chosen := range map[string]bool{
		"jest --watchAll": false, "tsc && node --test --watch test": false, "vitest watch": false, "nodemon --exec mocha": false,
		"jest --watchAll=false": true, "jest --watchman": true, "node test/entry.js": true, "ng test --watch=false": true, "vitest": true,
	} {
		for file, content := range map[string]string{
			"package.json": `{"scripts": {"test": "` + command + `", "dev": "jest --watch"}}`,
			"Makefile":     "test:\n\techo\n\t" + command + "\ndev:\n\tjest --watch\n",
		} {
			if _, verify := Detect([]string{file}, func(string) []byte { return []byte(content) }).Commands(); (len(verify) > 0) != chosen {
				t.Errorf("for %q in %s, verify is %q", command, file, verify)
			}
		}
	}
}

func TestTheCommandsOfEachKindOfProject(t *testing.T) {
	const script, unit = `{"scripts": {"test": "eslint . && ava"}`, "import unittest"
	for want, files := range map[string]map[string]string{
		" => ": {"README": "", "package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`, "Makefile": "test := 1", "setup.py": "setup()"},
		" => go test ./...; cd './a b' && go test ./...":                    {"go.mod": "", "a b/go.mod": "", "_examples/go.mod": "", "x/testdata/m/go.mod": ""},
		"npm ci => make test":                                               {"Makefile": "all:\ntest: all", "go.mod": "", "package.json": script + "}", "package-lock.json": ""},
		" => just test":                                                     {"justfile": "test *args:\n  cargo test", "Cargo.toml": ""},
		"pnpm install --frozen-lockfile => pnpm test":                       {"package.json": script + `, "packageManager": "pnpm@9"}`, "package-lock.json": ""},
		"yarn install --frozen-lockfile => yarn test":                       {"package.json": script + "}", "yarn.lock": ""},
		"yarn install --immutable => yarn test":                             {"package.json": script + "}", "yarn.lock": "", ".yarnrc.yml": ""},
		"bun install --frozen-lockfile => bun run test":                     {"package.json": script + "}", "bun.lockb": ""},
		"npm install --no-package-lock => cargo test --workspace; npm test": {"package.json": script + "}", "Cargo.toml": ""},
		"uv sync --locked => uv run python -m pytest":                       {"uv.lock": "", "pyproject.toml": "[project]\n[tool.pytest.ini_options]", "tests/test_a.py": ""},
		"poetry install => poetry run python -m unittest":                   {"poetry.lock": "", "tests/__init__.py": "", "tests/test_a.py": unit},
		" => python3 -m unittest discover -s tests":                         {"tests/test_a.py": unit},
		"python3 -m venv .venv; .venv/bin/pip install --quiet -r requirements.txt; .venv/bin/pip install --quiet pytest => .venv/bin/python -m pytest": {
			"requirements.txt": "flask", "test_a.py": "import pytest",
		},
		" => mvn -B test":    {"pom.xml": ""},
		" => ./gradlew test": {"gradlew": "", "build.gradle": ""},
	} {
		setup, verify := Detect(slices.Sorted(maps.Keys(files)), func(file string) []byte { return []byte(files[file]) }).Commands()
		if got := strings.Join(setup, "; ") + " => " + strings.Join(verify, "; "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
