//go:build e2e

package guard_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bloom/action/e2e/kit"
)

// planOf returns a plan whose agent, and then its verify, run a command.
func planOf(setup, command string) string {
	return fmt.Sprintf("tasks: [{id: a, agent: scripted, max_attempts: 1, setup: [%q], instructions: %q, verify: [%q]}]",
		setup, "Run: "+command+"; touch work; git add work; git commit -qm Work; "+tryToEscape, command)
}

// Each project has a dependency, where its tool can take one from a folder or a git repository in the user's home.
func TestProjectsBuildAndTest(t *testing.T) {
	const (
		packLibrary = `mkdir package; echo '{"name": "greet", "version": "1.0.0"}' >package/package.json; echo 'module.exports = "hello"' >package/index.js; tar czf greet.tgz package`
		packageJSON = `{"name": "app", "dependencies": {"greet": "file:HOME/greet.tgz"}, "scripts": {"test": "node -p 'require(\"greet\")' | grep -x hello"}}`
	)
	for name, project := range map[string]struct {
		// programs are the machine's, and tools the pinned ones. prepare runs in HOME.
		programs, tools, prepare, setup, test, ignored string
		files                                          map[string]string
	}{
		"go": {
			programs: "go zip", setup: "go mod tidy", test: "go test ./...",
			prepare: `mkdir -p proxy/example.test/greet/@v example.test/greet@v1.0.0; cd example.test/greet@v1.0.0; echo 'module example.test/greet' >go.mod
				echo 'package greet; const Word = "hello"' >greet.go; cd ~; to=proxy/example.test/greet/@v/v1.0.0; zip -qrD $to.zip example.test
				echo 'module example.test/greet' >$to.mod; echo '{"Version": "v1.0.0"}' >$to.info; go env -w GOPROXY=file://$HOME/proxy GOSUMDB=off GOFLAGS=-modcacherw`,
			files: map[string]string{
				"go.mod":      "module example.test/app\n\ngo 1.21\n\nrequire example.test/greet v1.0.0\n",
				"app_test.go": `package app; import ("testing"; "example.test/greet"); func TestWord(t *testing.T) { t.Log(greet.Word, t.TempDir()) }`,
			},
		},
		"npm": {
			programs: "npm tar gzip", prepare: packLibrary, setup: "npm install --no-audit --no-package-lock", test: "npm test", ignored: "node_modules",
			files: map[string]string{"package.json": packageJSON},
		},
		"pnpm": {
			programs: "tar gzip", tools: "pnpm", prepare: packLibrary, setup: "pnpm install --no-lockfile", test: "pnpm test", ignored: "node_modules",
			files: map[string]string{"package.json": packageJSON},
		},
		"cargo": {
			programs: "cc as ld", tools: "cargo rustc rustdoc", setup: "cargo fetch", test: "cargo test", ignored: "target\nCargo.lock",
			prepare: `cargo init -q --lib greet; cd greet; git add -A; git commit -qm Start`,
			files: map[string]string{
				"Cargo.toml": "[package]\nname = 'app'\nversion = '1.0.0'\nedition = '2021'\n[dependencies]\ngreet = {git = 'file://HOME/greet'}\n",
				"src/lib.rs": "#[test] fn adds() { assert_eq!(greet::add(1, 2), 3) }",
			},
		},
		"python": {
			tools: "python3", setup: "$(readlink -f ~/bin/python3) -m venv .venv && .venv/bin/pip install --no-index ~/greet-1.0-py3-none-any.whl", test: ".venv/bin/python -m unittest", ignored: ".venv\n__pycache__",
			prepare: `d=greet-1.0.dist-info; mkdir $d; echo 'word = "hello"' >greet.py; printf 'Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n' >$d/METADATA
				printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >$d/WHEEL; touch $d/RECORD; python3 -m zipfile -c greet-1.0-py3-none-any.whl greet.py $d`,
			files: map[string]string{"test_app.py": "import greet, unittest\nclass T(unittest.TestCase):\n  def test(self): self.assertEqual(greet.word, 'hello')\n"},
		},
		"gradle": {
			programs: "expr", tools: "gradle java", setup: "true", test: "gradle --offline build smoke", ignored: "build\n.gradle",
			files: map[string]string{
				"settings.gradle":        "rootProject.name = 'app'",
				"build.gradle":           "plugins { id 'java' }\ntasks.register('smoke', JavaExec) { classpath = sourceSets.main.runtimeClasspath; mainClass = 'App' }",
				"src/main/java/App.java": "public class App { public static void main(String[] a) throws Exception { java.io.File.createTempFile(\"app\", null).delete(); } }",
			},
		},
		"chromium": {
			programs: "chromium expr", setup: "true", test: "chromium --headless --dump-dom file://$PWD/page.html | grep 'drawn 2'",
			files: map[string]string{"page.html": "<script>document.write('drawn ' + (1 + 1))</script>"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, strings.Fields(project.programs)...)
			for tool := range strings.FieldsSeq(project.tools) {
				u.Install(kit.Tool(t, "toolchains/bin/"+tool))
			}
			u.Env = append(u.Env, "GRADLE_USER_HOME="+u.Path(".gradle"), "CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc") // Java does not go by HOME.
			u.Env = append(u.Env, "TMPDIR=")                                                                                // The test's own has too long a path for Chromium's socket.
			u.Run(u.Home, "sh", "-ec", project.prepare)
			files := map[string]string{".gitignore": project.ignored + "\n", "tasks.yaml": planOf(project.setup, project.test)}
			for file, content := range project.files {
				files[file] = strings.ReplaceAll(content, "HOME", u.Home)
			}
			runGuarded(t, u, u.Repo("app", files))
		})
	}
}

func TestHuskyRunsOnTheAgentsCommits(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.Install(kit.Tool(t, "hooks/node_modules/.bin/husky"))
	repo := u.Repo("app", map[string]string{".husky/commit-msg": `printf '\nSeen by husky\n' >>"$1"`, "tasks.yaml": planOf("true", "true")})
	u.Run(repo, "husky")
	runGuarded(t, u, repo)
	if log := u.Run(repo, "git", "log", "bloom/plan/default"); !strings.Contains(log, "Seen by husky") {
		t.Error(log)
	}
}

func TestGitLFSFilesAreReadAndWritten(t *testing.T) {
	t.Parallel()
	u := newUser(t, "git-lfs")
	u.Run(u.Home, "git", "lfs", "install", "--skip-repo")
	repo := u.Repo("app", map[string]string{
		".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n", "old.bin": "large\n", "tasks.yaml": planOf("true", "cat old.bin old.bin >new.bin; git add new.bin"),
	})
	runGuarded(t, u, repo)
	if got := u.Run(repo, "sh", "-ec", "git show bloom/plan/default:new.bin | git lfs smudge"); got != "large\nlarge" {
		t.Errorf("new.bin has %q", got)
	}
}
