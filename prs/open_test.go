package prs

import (
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"testing"
)

func clearEnv(t *testing.T) {
	for _, name := range []string{
		"GITHUB_SERVER_URL", "GITHUB_API_URL", "GH_HOST", "GITEA_ACTIONS", "FORGEJO_ACTIONS",
		"GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITEA_TOKEN", "FORGEJO_TOKEN",
	} {
		t.Setenv(name, "")
	}
}

func TestRemotes(t *testing.T) {
	clearEnv(t)
	t.Setenv("GITHUB_SERVER_URL", "https://code.example.com")
	t.Setenv("GITHUB_API_URL", "https://api.example.com")
	for remote, want := range map[string]string{
		"git@github.com:o/r.git":                    "github https://api.github.com/",
		"https://u:p@GitHub.com/o/r/":               "github https://api.github.com/",
		"ssh://git@ssh.github.com:443/o/r.git":      "github https://api.github.com/",
		"https://acme.ghe.com/o/r":                  "github https://api.acme.ghe.com/",
		"ssh://git@github.example.com:2222/o/r":     "github https://github.example.com/api/v3/",
		"git@code.example.com:o/r":                  "github https://api.example.com/",
		"https://codeberg.org/o/r.git":              "forgejo https://codeberg.org/api/v1/",
		"http://gitea.example.com:3000/sub/o/r.git": "gitea http://gitea.example.com:3000/sub/api/v1/",
	} {
		s, api, err := Settings{}.complete(remote)
		if err != nil || string(s.Kind)+" "+api.String() != want || s.Repository != "o/r" {
			t.Errorf("%s: %+v, %v", remote, s, err)
		}
	}
	for remote, host := range map[string]string{"git@gitlab.com:o/r.git": "gitlab.com", "/srv/r.git": "", "file:///srv/o/r": "", "../a:b": ""} {
		_, err := Open(t.Context(), remote, Settings{})
		if unknown, ok := errors.AsType[*UnknownHostError](err); !ok || unknown.Host != host {
			t.Errorf("%s: %v", remote, err)
		}
	}
	for _, bad := range []Settings{{Kind: "gitlab"}, {Repository: "../r"}, {APIURL: "example.com"}} {
		if _, _, err := bad.complete("git@github.com:o/r"); err == nil {
			t.Errorf("%+v was accepted", bad)
		}
	}
}

func TestATokenGoesOnlyToItsOwnHost(t *testing.T) {
	clearEnv(t)
	bin := t.TempDir()
	gh := "#!/bin/sh\n[ \"$*\" = 'auth token --hostname github.example.com' ] && echo from-gh\n"
	if err := os.WriteFile(filepath.Join(bin, "gh"), []byte(gh), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin)
	t.Setenv("GITHUB_TOKEN", "from-env")
	for host, want := range map[string]string{"api.github.com": "from-env", "github.example.com": "from-gh", "github.example.org": ""} {
		got, err := findToken(t.Context(), GitHub, &url.URL{Scheme: "https", Host: host, Path: "/"})
		if got != want || errors.Is(err, ErrNoToken) != (want == "") {
			t.Errorf("%s: %q, %v", host, got, err)
		}
	}
}
