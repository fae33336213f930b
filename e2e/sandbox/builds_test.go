//go:build e2e

package sandbox_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/bloom/action/e2e/kit"
)

// registry serves fixed answers by path, and counts the downloads of one.
type registry struct {
	*httptest.Server
	answers   map[string]string
	downloads atomic.Int64
}

func startRegistry(t *testing.T, archivePath, archive string) *registry {
	r := &registry{answers: map[string]string{archivePath: archive}}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		answer, found := r.answers[request.URL.Path]
		if !found {
			http.NotFound(w, request)
			return
		}
		if request.URL.Path == archivePath {
			r.downloads.Add(1)
		}
		_, _ = io.WriteString(w, answer)
	}))
	t.Cleanup(r.Close)
	return r
}

type archiver interface {
	AddFS(fs.FS) error
	Close() error
}

func pack(t *testing.T, w archiver, files map[string]string) {
	t.Helper()
	tree := fstest.MapFS{}
	for name, content := range files {
		tree[name] = &fstest.MapFile{Data: []byte(content), Mode: 0o644}
	}
	if err := w.AddFS(tree); err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
}

func TestAGoProjectBuildsWithTheUsersRegistry(t *testing.T) {
	t.Parallel()
	const goMod = "module example.test/greet\n"
	var archive bytes.Buffer
	zipped := zip.NewWriter(&archive)
	for name, content := range map[string]string{"go.mod": goMod, "greet.go": "package greet\n\nconst Word = \"hello\"\n"} {
		file, err := zipped.Create("example.test/greet@v1.0.0/" + name)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(file, content)
	}
	zipped.Close()
	r := startRegistry(t, "/example.test/greet/@v/v1.0.0.zip", archive.String())
	r.answers["/example.test/greet/@v/list"] = "v1.0.0\n"
	r.answers["/example.test/greet/@v/v1.0.0.info"] = `{"Version": "v1.0.0"}`
	r.answers["/example.test/greet/@v/v1.0.0.mod"] = goMod

	u := newUser(t, "go")
	u.Run(u.Home, "go", "env", "-w", "GOPROXY="+r.URL, "GOSUMDB=off")
	u.Env = append(u.Env, "GOFLAGS=-modcacherw") // Or the test could not remove its files.
	repo := u.Repo("app", map[string]string{
		"go.mod":  "module example.test/app\n\ngo 1.21\n",
		"main.go": "package main\n\nimport \"example.test/greet\"\n\nfunc main() { println(greet.Word) }\n",
		"tasks.yaml": `
defaults: {agent: shell, sandbox: {hosts: [go]}, max_attempts: 1, verify: go run . 2>&1 | grep -x hello}
tasks:
  - {id: require, instructions: go mod tidy}
  - {id: again, depends_on: [require], instructions: go mod download && touch again}
`,
	})
	run(t, u, repo, "require", "again")

	if n := r.downloads.Load(); n != 2 {
		t.Errorf("the module was downloaded %d times, and not once for the agents and once for verify", n)
	}
	if exists(u.Path("go")) {
		t.Error("the user's own module cache was used")
	}
}

func TestAnNpmProjectBuildsWithTheUsersRegistry(t *testing.T) {
	t.Parallel()
	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	pack(t, tar.NewWriter(compressed), map[string]string{"package/package.json": `{"name": "greet", "version": "1.0.0"}`, "package/index.js": `module.exports = "hello"`})
	compressed.Close()
	r := startRegistry(t, "/greet/-/greet-1.0.0.tgz", archive.String())
	r.answers["/greet"] = fmt.Sprintf(`{"name": "greet", "dist-tags": {"latest": "1.0.0"},
		"versions": {"1.0.0": {"name": "greet", "version": "1.0.0", "dist": {"tarball": "%s/greet/-/greet-1.0.0.tgz"}}}}`, r.URL)

	u := newUser(t, "npm")
	u.Write(".npmrc", "registry="+r.URL+"/\n//elsewhere.test/:_authToken=private\n")
	repo := u.Repo("app", map[string]string{
		"package.json": `{"name": "app", "scripts": {"test": "node -p 'require(\"greet\")' | grep -x hello"}}`,
		".gitignore":   "node_modules\n",
		"tasks.yaml": `
defaults: {agent: shell, sandbox: {hosts: [npm]}, max_attempts: 1, verify: [npm ci --no-audit, npm test]}
tasks:
  - {id: require, instructions: "npm install --no-audit greet && ! grep private ~/.npmrc"}
`,
	})
	run(t, u, repo, "require")

	wantIn(t, u.Run(repo, "git", "show", "bloom/plan/default:package.json"), `"greet":"^1.0.0"`)
}

func TestARefusedHostIsAWarningWithTheLineToAdd(t *testing.T) {
	t.Parallel()
	allowed := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "reached") }))
	defer allowed.Close()
	address := allowed.Listener.Addr().String()
	u := newUser(t, "curl")
	repo := u.Repo("app", map[string]string{"tasks.yaml": fmt.Sprintf(`
defaults: {agent: shell, sandbox: {hosts: [%[1]q]}, max_attempts: 1}
tasks:
  - id: fetch
    instructions: |
      curl -fsSk https://%[1]s/ > direct
      NO_PROXY= no_proxy= curl -fsSk https://%[1]s/ > tunnelled
      ! curl -fsS https://agent.example.test/
    verify: "! curl -fsS http://verify.example.test:8080/"
`, address)})
	run(t, u, repo, "fetch")

	wantIn(t, u.Run(repo, "git", "show", "bloom/plan/default:direct", "bloom/plan/default:tunnelled"), "reachedreached")
	wantIn(t, u.Run(repo, "bloom", "show", "fetch"), "`sandbox: {hosts: ["+address+", agent.example.test]}`", "the sandbox refused verify.example.test:8080")
}

// standInForHosts gives the user a proxy on loopback, which plays every host of an http:// address.
func standInForHosts(t *testing.T, u *kit.User, answer http.HandlerFunc) {
	server := httptest.NewServer(answer)
	t.Cleanup(server.Close)
	u.Env = append(u.Env, "HTTP_PROXY="+server.URL)
}

func TestGoFollowsItsProxyToAHostThatIsNotAllowed(t *testing.T) {
	t.Parallel()
	u := newUser(t, "go", "curl")
	standInForHosts(t, u, func(w http.ResponseWriter, r *http.Request) {
		if r.Host == "modules.example.test" {
			http.Redirect(w, r, "http://storage.example.test"+r.URL.Path, http.StatusFound)
			return
		}
		fmt.Fprint(w, map[bool]string{true: "v1.2.3\n", false: `{"Version": "v1.2.3"}`}[strings.HasSuffix(r.URL.Path, "/list")])
	})
	u.Run(u.Home, "go", "env", "-w", "GOPROXY=http://modules.example.test", "GOSUMDB=off")
	repo := u.Repo("app", map[string]string{"tasks.yaml": "{defaults: {sandbox: {hosts: [go]}}, tasks: [{id: a, instructions: Build.}]}"})
	out, _ := try(u, repo, "sandbox", "--", "sh", "-c", "go list -m -f '{{.Version}} found' example.test/large@v1.2.3; curl -sS http://storage.example.test/")

	wantIn(t, out, "v1.2.3 found", "does not allow storage.example.test")
}

func TestJavaReachesAnAllowedHostAndHasAHome(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.Install(kit.Tool(t, "toolchains/bin/java"))
	standInForHosts(t, u, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "reached "+r.Host) })
	repo := u.Repo("app", map[string]string{
		"tasks.yaml": "{defaults: {sandbox: {hosts: [maven.example.test], read: [" + kit.Tool(t, "toolchains") + "]}}, tasks: [{id: a, instructions: Build.}]}",
		"Fetch.java": `class Fetch { public static void main(String[] args) throws Exception {
			new java.net.URI("http://maven.example.test/").toURL().openStream().transferTo(System.out);
			System.out.print(", made a folder: " + new java.io.File(System.getProperty("user.home"), ".m2").mkdir());
		} }`,
	})
	out, _ := try(u, repo, "sandbox", "--", "java", "Fetch.java")

	wantIn(t, out, "reached maven.example.test, made a folder: true")
}
