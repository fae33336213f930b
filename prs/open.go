package prs

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/google/go-github/v62/github"

	"github.com/bloom/action/internal/text/redact"
)

// Kind is a kind of forge.
type Kind string

// The kinds of forge.
const (
	GitHub  Kind = "github"
	Gitea   Kind = "gitea"
	Forgejo Kind = "forgejo"
)

// Settings says what the remote's URL cannot. Every field is optional.
type Settings struct {
	// Kind is known without asking for github.com, *.ghe.com, gitea.com and
	// codeberg.org; for hosts named github.*, gitea.* and forgejo.*; and for the
	// host in GITHUB_SERVER_URL or GH_HOST.
	Kind Kind
	// APIURL is the root of the REST API, such as https://git.example.com/api/v3.
	APIURL string
	// Repository is "owner/name".
	Repository string
	// Token defaults, for Gitea and Forgejo, to GITEA_TOKEN or FORGEJO_TOKEN.
	// For github.com, *.ghe.com and the API in GITHUB_API_URL it defaults to
	// GH_TOKEN or GITHUB_TOKEN, for other GitHub hosts to GH_ENTERPRISE_TOKEN or
	// GITHUB_ENTERPRISE_TOKEN, and then to what `gh auth token` has for the host.
	Token string
	// MaxWait is the longest rate limit that a call waits out: a minute if
	// zero, none if negative.
	MaxWait time.Duration
}

// Open returns the forge that hosts the git remote. It sends no request.
// It fails with an [*UnknownHostError], or with [ErrNoToken].
func Open(ctx context.Context, remoteURL string, settings Settings) (*Client, error) {
	s, root, err := settings.complete(remoteURL)
	if err != nil {
		return nil, err
	}
	if s.Token == "" {
		if s.Token, err = findToken(ctx, s.Kind, root); err != nil {
			return nil, err
		}
	}
	f := &Client{
		transport: newTransport(root, s.Token, cmp.Or(s.MaxWait, time.Minute)),
		redactor:  redact.FromEnv(append(os.Environ(), "TOKEN="+s.Token)),
		writers:   map[string]permission{},
	}
	if own := strings.TrimSpace(os.Getenv("INPUT_JOB-TOKEN")); own != "" || os.Getenv("GITHUB_ACTIONS") == "" {
		f.jobToken = new(own == s.Token)
	}
	rest := github.NewClient(&http.Client{Transport: f.transport})
	rest.BaseURL, rest.UserAgent = root, "bloom"
	f.api = api{rest, "repos/" + s.Repository}
	owner, name, _ := strings.Cut(s.Repository, "/")
	f.host = &githubHost{f.api, owner, name}
	if s.Kind != GitHub {
		f.host = &giteaHost{f.api}
	}
	return f, nil
}

func (s Settings) complete(remoteURL string) (Settings, *url.URL, error) {
	site, repository := splitRemote(remoteURL)
	switch s.Kind = cmp.Or(s.Kind, kindOf(site.Hostname())); {
	case s.Kind == "", site.Host == "" && s.APIURL == "":
		return s, nil, &UnknownHostError{Host: site.Hostname()}
	case s.Kind != GitHub && s.Kind != Gitea && s.Kind != Forgejo:
		return s, nil, fmt.Errorf("unknown kind of forge %q; use github, gitea or forgejo", s.Kind)
	}
	s.Repository = cmp.Or(s.Repository, repository)
	if parts := strings.Split(s.Repository, "/"); len(parts) != 2 || !isName(parts[0]) || !isName(parts[1]) {
		return s, nil, fmt.Errorf("the repository %q is not of the form owner/name", s.Repository)
	}
	s.APIURL = cmp.Or(s.APIURL, apiOf(s.Kind, site))
	api, err := url.Parse(strings.TrimRight(s.APIURL, "/") + "/")
	if err != nil || api.Host == "" || api.Scheme != "http" && api.Scheme != "https" {
		return s, nil, fmt.Errorf("the API's address %q is not an http or https URL", s.APIURL)
	}
	return s, api, nil
}

func isName(s string) bool {
	return strings.Trim(s, ".") != "" && !strings.ContainsAny(s, "/?#%\\ \t\n")
}

// splitRemote returns the web address of a remote's site, and its owner/name.
func splitRemote(remote string) (site *url.URL, repository string) {
	if before, after, ok := strings.Cut(remote, ":"); ok && !strings.HasPrefix(after, "//") && !strings.Contains(before, "/") {
		remote = "ssh://" + before + "/" + after
	}
	u, err := url.Parse(redact.WithoutLogin(remote))
	if err != nil || u.Host == "" {
		return &url.URL{}, ""
	}
	parts := strings.Split(strings.TrimSuffix(strings.Trim(u.Path, "/"), ".git"), "/")
	split := max(0, len(parts)-2)
	site = &url.URL{Scheme: u.Scheme, Host: strings.ToLower(u.Host), Path: strings.Join(parts[:split], "/")}
	if u.Scheme != "http" && u.Scheme != "https" {
		site.Scheme, site.Host = "https", site.Hostname() // the port was ssh's
	}
	if site.Host == "ssh.github.com" || site.Host == "www.github.com" {
		site.Host = "github.com"
	}
	return site, strings.Join(parts[split:], "/")
}

func kindOf(host string) Kind {
	switch {
	case host == "":
		return ""
	case host == actionsHost() && os.Getenv("GITEA_ACTIONS")+os.Getenv("FORGEJO_ACTIONS") != "":
		return Gitea // its runner imitates GitHub's variables
	case strings.HasPrefix(host, "github."), strings.HasSuffix(host, ".ghe.com"), host == actionsHost(), host == os.Getenv("GH_HOST"):
		return GitHub
	case strings.HasPrefix(host, "gitea."):
		return Gitea
	case strings.HasPrefix(host, "forgejo."), host == "codeberg.org":
		return Forgejo
	}
	return ""
}

func actionsHost() string {
	site, _ := splitRemote(os.Getenv("GITHUB_SERVER_URL"))
	return site.Hostname()
}

func apiOf(kind Kind, site *url.URL) string {
	switch {
	case kind != GitHub:
		return site.String() + "/api/v1"
	case site.Hostname() == actionsHost() && os.Getenv("GITHUB_API_URL") != "":
		return os.Getenv("GITHUB_API_URL")
	case site.Host == "github.com", strings.HasSuffix(site.Host, ".ghe.com"):
		return "https://api." + site.Host
	}
	return site.String() + "/api/v3"
}

// findToken goes by the API's host, so that a token for github.com is not sent elsewhere.
func findToken(ctx context.Context, kind Kind, api *url.URL) (string, error) {
	host := api.Hostname()
	names := []string{"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"}
	switch {
	case kind != GitHub:
		names = []string{"GITEA_TOKEN", "FORGEJO_TOKEN"}
	case host == "api.github.com", strings.HasSuffix(host, ".ghe.com"):
		names, host = []string{"GH_TOKEN", "GITHUB_TOKEN"}, strings.TrimPrefix(host, "api.")
	case api.String() == strings.TrimRight(os.Getenv("GITHUB_API_URL"), "/")+"/":
		names = append([]string{"GH_TOKEN", "GITHUB_TOKEN"}, names...)
	}
	for _, name := range names {
		if token := strings.TrimSpace(os.Getenv(name)); token != "" {
			return token, nil
		}
	}
	if kind != GitHub {
		return "", fmt.Errorf("%w for %s: set %s", ErrNoToken, host, names[0])
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	out, err := exec.CommandContext(ctx, "gh", "auth", "token", "--hostname", host).Output()
	if token := strings.TrimSpace(string(out)); err == nil && token != "" {
		return token, nil
	}
	return "", fmt.Errorf("%w for %s: set %s, or run `gh auth login`", ErrNoToken, host, names[0])
}
