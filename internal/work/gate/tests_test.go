package gate

import (
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/bloom/action/internal/files/plan"
)

func TestWhichFilesJudgeTheWork(t *testing.T) {
	rules := rulesFor(&plan.Task{
		Verify: []string{"CI=1 sh -e ci/gate && ./lint --config=lint.ini", "./app | grep 42", "grep -q ok notes.txt", "python3 -B tools/check.py", "make test"},
		Tests:  plan.Tests{Paths: []string{"checks/**", "!test/harness/**"}},
	}, func(file string) string {
		return map[string]string{
			"Makefile":     "build:\n\t./build.sh\ntest:\n\t@sh t/run.sh\n\tnpm run lint.all\n\tmake test\n",
			"ab-test.js":   "exports.share = 0.5",
			"add_test.js":  "require('assert').ok(add)",
			"package.json": `{"scripts": {"lint.all": "node tools/lint.js", "start": "node server.js"}}`,
		}[file]
	})
	expectKinds(t, rules, map[kind]string{
		test:   "a/b_test.go web/a.spec.ts x/tests/y.json src/test/A.java conftest.py out.golden checks/a add_test.js a/add-test.mjs test-add.cjs test.mts test_a.py",
		runner: "t/run.sh tools/lint.js ci/gate lint lint.ini tools/check.py GNUmakefile a/.npmrc .golangci.yml .cargo/config.toml",
		code:   "ab-test.js build.sh server.js app notes.txt contest.go latest.js testing.ts latest/a.go test/harness/a_test.go go.mod package-lock.json",
	})
}

func TestAFolderAloneMakesNoTestOfProductCode(t *testing.T) {
	expectKinds(t, rulesFor(&plan.Task{}, nil), map[kind]string{
		test: `internal/spec/a_test.go internal/spec/testdata/a.go e2e/harness.go tests/fixtures/a.go api/tests/helpers.py web/e2e/login.ts
			spec/spec_helper.rb shop/spec/fixtures/a.yml src/spec/priceSpec.js src/spec/tests/a.js src/__mocks__/a.ts`,
		code: `internal/spec/a.go internal/spec/schema.json spec/a.go cmd/test/a.go pkg/e2e/a.go shop/spec/a.py src/spec/mod.rs web/src/spec/a.ts
			lib/shop/spec/a.rb src/main/java/spec/A.java api/src/main/java/test/A.java tests bin/spec`,
	})
}

func TestAScriptIsFoundHoweverARecipeRunsIt(t *testing.T) {
	for _, c := range []struct{ verify, file, content string }{
		{"make test", "Makefile", "test: unit ## Try the app\napp:\n\t./app\nunit: test\n\t./check.sh\n"},
		{"make test", "Makefile", "test:\n\t./check.sh $(ARGS) ${MORE} $(shell nproc $(X))\n\t[ $$(./app) = 42 ]\n\t$(CC) ./app\n"},
		{"make test", "Makefile", "test:\n# Run: it\n\n\t# a; ./app\nifdef CI\n\t+./check.sh\nendif\n"},
		{"make test", "Makefile", "RUN ?= $(SHELL) -e\nALL := a \\\n  unit\ntest : $(ALL)\nb unit:: ; $(RUN) check.sh\n"},
		{"make -j2 test lint", "makefile", "test:\r\n\t$(MAKE) unit\r\nunit:\r\n\t$(CURDIR)/check.sh\r\n"},
		{"make", "GNUmakefile", "URL = http://a\n.PHONY: app\nall:\n\t./check.sh\n\t./app \\\n\t| grep 42\napp:\n\t./app\n"},
		{"just test", "justfile", "test: (unit 'a') && lint\n[private]\n@unit name='b':\n# Run it.\n  ./check.sh {{name}}\n  [ $(./app) = 42 ]\n"},
		{"just test fast", ".justfile", "script := \"check.sh\"\nrun test:\n  ./app\ntest *args:\n  sh {{ script }} {{args}}\n"},
		{"npm test -- --bail", "package.json", `{"scripts": {"pretest": "./app", "test": "npm run build && npm run unit --silent", "unit": "node --test check.sh", "build": "./app"}}`},
		{"make test", "Makefile", "test: build unit\nbuild:\n\t./app\nunit:\n\t./check.sh\n"},
	} {
		t.Run(c.verify, func(t *testing.T) {
			read := func(file string) string { return map[string]string{c.file: c.content}[file] }
			expectKinds(t, rulesFor(&plan.Task{Verify: []string{c.verify}}, read), map[kind]string{runner: "check.sh", code: "app"})
		})
	}
}

func TestAScriptIsFoundWhereverItIsRunFrom(t *testing.T) {
	for _, c := range []struct{ verify, makefile, scripts, code string }{
		{"cd api && ./gate && cd ../web; sh gate; cd -; ./gate", "", "api/gate web/gate gate", "api/app"},
		{"(cd api && ./gate) && ./other", "", "api/gate other", "gate api/other"},
		{"cd api && make test", "", "api/gate", "gate api/app"},
		{"make -C api", "", "api/gate", "gate api/app"},
		{"make --directory=api test", "", "api/gate", "gate api/app"},
		{"make test", "test:\n\t$(MAKE) -Capi test\n\tcd web && npm test\n\t./other\n", "api/gate web/gate other", "gate api/app web/other"},
		{"make test", "test:\n\t$(MAKE) -C api\n\t$(MAKE) -C api build\n", "", "api/gate api/app"},
		{"make -C ../api; /api/gate", "", "", "api/gate"},
		{"npm --prefix web test", "", "web/gate", "gate"},
		{"make test", "test: ci/gate app\n\t$< app\n\t./ci/$@.pl\n", "ci/gate ci/test.pl", "app"},
		{"make test", "test: gate | app\n\tsh $^\n\t$(CC) $<\n", "gate", "app"},
		{"make test", "ROOT := $(shell pwd)\ntest:\n\t$(ROOT)/gate\n\t$(shell which bash) other\n\t$(shell sh ci/gate -q)\n", "gate other ci/gate", ""},
		{"make test", "SAID = $(shell ci/check.sh)\ntest:\n\t[ $(SAID) = $(shell sh ./app) ]\n\tgo test -X $(shell ./version.sh)\n", "ci/check.sh", "app version.sh"},
		{"bundle exec ci/test && ./run-checks | tee log; bin/spell-check | grep a; cc src/check.c", "", "ci/test run-checks", "bin/spell-check src/check.c check test"},
		{"script/cibuild", "", "script/cibuild script/test api/scripts/test run-tests", "script/build bin/test scripts/test/a.go"},
	} {
		t.Run(c.verify, func(t *testing.T) {
			rules := rulesFor(&plan.Task{Verify: []string{c.verify}}, func(file string) string {
				return map[string]string{
					"Makefile": c.makefile, "api/Makefile": "test: build\n\t./gate\nbuild:\n\t./app\n", "web/package.json": `{"scripts": {"test": "node gate"}}`,
				}[file]
			})
			expectKinds(t, rules, map[kind]string{runner: c.scripts, code: c.code})
		})
	}
}

func expectKinds(t *testing.T, rules testRules, kinds map[kind]string) {
	t.Helper()
	for want, files := range kinds {
		for file := range strings.FieldsSeq(files) {
			if got, _ := rules.kindOf(file); got != want {
				t.Errorf("%s is of kind %d, want %d", file, got, want)
			}
		}
	}
}

func TestOnlyTheTestsOfAMixedFileAreTakenFromTheOtherSide(t *testing.T) {
	for name, file := range map[string]string{
		"package.json":   `{"dependencies": {"CODE": "1"}, "scripts": {"test": "TESTS"}}`,
		"pyproject.toml": "[tool.pytest.ini_options]\naddopts = 'TESTS'\n\n[project]\ndependencies = ['CODE']",
		".rs":            "fn CODE() {}\n\n#[cfg(test)]\nmod tests {\n    fn a() {\n        TESTS\n    }\n}\n",
	} {
		version := func(code, tests string) string {
			return strings.NewReplacer("CODE", code, "TESTS", tests).Replace(file)
		}
		split := splitters[name]
		mixed := split.with(version("new_code", "new_tests"), version("old_code", "old_tests"))
		if !strings.Contains(mixed, "new_code") || !strings.Contains(mixed, "old_tests") || strings.Contains(mixed, "new_tests") || strings.Contains(mixed, "old_code") {
			t.Errorf("%s becomes:\n%s", name, mixed)
		}
		if split.part(version("a", "same")) != split.part(version("b", "same")) {
			t.Errorf("in %s, a change to the code counts as one to the tests", name)
		}
	}
}

func TestAnEditableInstallLeadsToTheWorkTree(t *testing.T) {
	outside := t.TempDir()
	if err := os.CopyFS(outside, fstest.MapFS{"lib/python3.12/site-packages/shop.pth": {Data: []byte("/users/shop/src\n/users/shopping\n")}}); err != nil {
		t.Fatal(err)
	}
	env := withoutCheckout([]string{"VIRTUAL_ENV=" + outside, "PATH=/users/shop/.git/bin:/users/shop/bin:/bin"}, "/users/shop", "/tree", io.Discard)
	if want := []string{"PATH=/users/shop/.git/bin:/tree/bin:/bin", "PYTHONPATH=/tree/src"}; !slices.Equal(env[1:], want) {
		t.Errorf("got %v, want %v", env, want)
	}
}
