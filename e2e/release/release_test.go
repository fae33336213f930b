//go:build e2e

package release_test

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/bloom/action/e2e/kit"
)

var allTargets = flag.Bool("all-targets", false, "build every platform's archive, which takes minutes, and not only this machine's")

const version = "1.2.3"

// run is for building, which needs the developer's Go and its caches.
func run(t *testing.T, dir string, env []string, argv ...string) string {
	t.Helper()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", argv, err, out)
	}
	return string(out)
}

// tagged returns a repository with this checkout's files, tagged as a release.
func tagged(t *testing.T, u *kit.User) string {
	files := map[string]string{}
	for name := range strings.SplitSeq(run(t, "../..", nil, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"), "\x00") {
		if content, err := os.ReadFile(filepath.Join("../..", name)); err == nil {
			files[name] = string(content)
		}
	}
	if !*allTargets {
		files[".goreleaser.yaml"] = strings.NewReplacer("[linux, darwin]", "["+runtime.GOOS+"]", "[amd64, arm64]", "["+runtime.GOARCH+"]").Replace(files[".goreleaser.yaml"])
	}
	source := u.Repo("source", files)
	u.Run(source, "git", "tag", "v"+version)
	return source
}

func TestInstalledCopiesRunTheDemo(t *testing.T) {
	u := kit.NewUser(t)
	clone := u.Path("clone")
	u.Run(u.Home, "git", "clone", "-q", "file://"+tagged(t, u), clone)

	// These flags only let the build share its cache with the release's.
	run(t, clone, []string{"GOBIN=" + u.Path("installed"), "CGO_ENABLED=0", "GOFLAGS=-trimpath"}, "go", "install", "./cmd/bloom")

	u.Run(clone, "git", "remote", "set-url", "origin", "https://example.test/bloom/action.git")
	run(t, clone, nil, kit.Tool(t, "goreleaser/bin/goreleaser"), "release", "--skip=publish,announce")
	t.Log(run(t, filepath.Join(clone, "dist"), nil, "sha256sum", "--check", "checksums.txt"))
	u.Write("unpacked/.keep", "")
	run(t, u.Path("unpacked"), nil, "tar", "-xzf", filepath.Join(clone, "dist", "bloom_"+version+"_"+runtime.GOOS+"_"+runtime.GOARCH+".tar.gz"))

	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}
	for _, copied := range []string{"installed", "unpacked"} {
		bloom := u.Path(copied + "/bloom")
		if got := u.Run(u.Home, "env", bloom, "--version"); got != "bloom "+version {
			t.Errorf("%s: --version prints %q", copied, got)
		}
		if got := u.Run(u.Home, "env", bloom, "demo"); !strings.Contains(got, "4 of 4 tasks done") {
			t.Errorf("%s: the demo prints\n%s", copied, got)
		}
	}
}
