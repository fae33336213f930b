// Package update replaces the bloom binary with that of the latest release.
package update

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"golang.org/x/mod/semver"
)

// GitHubReleases is where release builds look.
const GitHubReleases = "https://api.github.com/repos/bloom/action/releases"

const (
	checksumsFile = "checksums.txt"
	maxDownload   = 256 << 20
)

// Release is a published version, in the form that GitHub's API gives it.
type Release struct {
	Tag    string `json:"tag_name"`
	Assets []struct {
		Name string `json:"name"`
		URL  string `json:"browser_download_url"`
	} `json:"assets"`
}

// Latest asks for the newest release that is neither a draft nor a preview.
func Latest(ctx context.Context, releasesURL string) (*Release, error) {
	data, err := download(ctx, strings.TrimRight(releasesURL, "/")+"/latest")
	if err != nil {
		return nil, fmt.Errorf("cannot find the latest release: %w", err)
	}
	var release Release
	if err := json.Unmarshal(data, &release); err != nil || !semver.IsValid("v"+release.Version()) {
		return nil, fmt.Errorf("%s does not describe a release with a version", releasesURL)
	}
	return &release, nil
}

// Version is the release's number, such as 1.2.0.
func (r *Release) Version() string { return strings.TrimPrefix(r.Tag, "v") }

// NewerThan compares with a version, and takes one that is no number for the oldest.
func (r *Release) NewerThan(version string) bool {
	return semver.Compare("v"+r.Version(), "v"+strings.TrimPrefix(version, "v")) > 0
}

// Install puts the release's binary in the place of executable. Until it has passed
// its checksum and has run, the old one is untouched.
func (r *Release) Install(ctx context.Context, executable string) error {
	name := fmt.Sprintf("bloom_%s_%s_%s.tar.gz", r.Version(), runtime.GOOS, runtime.GOARCH)
	checksums, err := r.asset(ctx, checksumsFile)
	if err != nil {
		return err
	}
	archive, err := r.asset(ctx, name)
	if err != nil {
		return err
	}
	if err := verify(archive, name, string(checksums)); err != nil {
		return err
	}
	binary, err := extract(archive)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return replace(ctx, executable, binary)
}

func (r *Release) asset(ctx context.Context, name string) ([]byte, error) {
	for _, asset := range r.Assets {
		if asset.Name == name {
			return download(ctx, asset.URL)
		}
	}
	return nil, fmt.Errorf("the release %s has no %s", r.Tag, name)
}

func download(ctx context.Context, url string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", request.URL.Redacted(), response.Status)
	}
	return io.ReadAll(http.MaxBytesReader(nil, response.Body, maxDownload))
}

func verify(archive []byte, name, checksums string) error {
	for line := range strings.Lines(checksums) {
		if fields := strings.Fields(line); len(fields) == 2 && strings.TrimPrefix(fields[1], "*") == name {
			if !strings.EqualFold(fields[0], fmt.Sprintf("%x", sha256.Sum256(archive))) {
				return fmt.Errorf("%s does not match its checksum, so nothing was changed", name)
			}
			return nil
		}
	}
	return fmt.Errorf("%s has no line for %s, so nothing was changed", checksumsFile, name)
}

func extract(archive []byte) ([]byte, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	for files := tar.NewReader(unzipped); ; {
		switch header, err := files.Next(); {
		case errors.Is(err, io.EOF):
			return nil, errors.New("it holds no file called bloom")
		case err != nil:
			return nil, err
		case header.Typeflag == tar.TypeReg && path.Base(header.Name) == "bloom" && header.Size <= maxDownload:
			return io.ReadAll(files)
		}
	}
}

func replace(ctx context.Context, executable string, binary []byte) error {
	executable, err := filepath.EvalSymlinks(executable)
	if err != nil {
		return err
	}
	old, err := os.Stat(executable)
	if err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(executable), ".bloom-update-*")
	if err != nil {
		return fmt.Errorf("cannot replace %s; run this as the user who installed it: %w", executable, err)
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(binary)
	if err = errors.Join(err, draft.Chmod(old.Mode().Perm()), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := exec.CommandContext(ctx, draft.Name(), "--version").Run(); err != nil {
		return fmt.Errorf("the new version does not run here, so nothing was changed: %w", err)
	}
	return os.Rename(draft.Name(), executable)
}
