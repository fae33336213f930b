package main

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/bloom/action/internal/testkit/scratch"
)

func TestUpdate(t *testing.T) {
	const working = "#!/bin/sh\necho bloom 9.0.0\n"
	self, err := os.ReadFile(os.Args[0]) // Under the name bloom, the test binary is the command.
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	installed := filepath.Join(dir, "bloom")
	if err := os.WriteFile(installed, self, 0o755); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		flag, binary, checksum, platform, want string
		fails, replaces                        bool
	}{
		{flag: "--releases=", fails: true, want: "built from source"},
		{flag: "--check", want: "bloom 9.0.0 is out"},
		{checksum: strings.Repeat("0", 64), fails: true, want: "does not match its checksum"},
		{platform: "plan9_mips", fails: true, want: "has no bloom_9.0.0_" + runtime.GOOS},
		{binary: "#!/bin/sh\nexit 1\n", fails: true, want: "does not run here"},
		{replaces: true, want: "to 9.0.0"},
	} {
		archive := archiveOf(t, cmp.Or(step.binary, working))
		name := "bloom_9.0.0_" + cmp.Or(step.platform, runtime.GOOS+"_"+runtime.GOARCH) + ".tar.gz"
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, map[string]string{
				"/latest": fmt.Sprintf(`{"tag_name": "v9.0.0", "assets": [{"name": %q, "browser_download_url": "http://%s/archive"},
					{"name": "checksums.txt", "browser_download_url": "http://%[2]s/sums"}]}`, name, r.Host),
				"/sums":    cmp.Or(step.checksum, fmt.Sprintf("%x", sha256.Sum256(archive))) + "  " + name + "\n",
				"/archive": string(archive),
			}[r.URL.Path])
		}))
		cmd := exec.Command(installed, "update", "--releases="+server.URL, cmp.Or(step.flag, "--no-sync"))
		cmd.Env = scratch.Env(t)
		out, err := cmd.CombinedOutput()
		server.Close()
		if (err != nil) != step.fails || !strings.Contains(string(out), step.want) {
			t.Fatalf("got %v: %s\nwant %q", err, out, step.want)
		}
		now, _ := os.ReadFile(installed)
		files, _ := os.ReadDir(dir)
		if len(files) != 1 || step.replaces && string(now) != working || !step.replaces && !bytes.Equal(now, self) {
			t.Fatalf("after %q the folder has %d files, and bloom %d bytes", step.want, len(files), len(now))
		}
	}
}

func archiveOf(t *testing.T, binary string) []byte {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	headerErr := files.WriteHeader(&tar.Header{Name: "bloom", Mode: 0o755, Size: int64(len(binary))})
	_, err := files.Write([]byte(binary))
	if err := cmp.Or(headerErr, err, files.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return archive.Bytes()
}
