package git

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/bloom/action/internal/text/redact"
)

// SplitRemoteError reports a remote that fetches from one repository and pushes to another. It matches [ErrRefused].
type SplitRemoteError struct {
	Remote string
	// Fetch and Push are the addresses, without credentials.
	Fetch, Push string
}

func (e *SplitRemoteError) Error() string {
	return fmt.Sprintf("%s fetches from %s but pushes to %s, so Bloom could not read back what it shares; "+
		"add a remote that has one address, and name it with `bloom config set remote NAME`", e.Remote, e.Fetch, e.Push)
}

// Is makes the error match [ErrRefused]: trying again will not help.
func (*SplitRemoteError) Is(target error) bool { return target == ErrRefused }

// CheckPushAddress returns a [*SplitRemoteError] unless pushes to the remote go where its fetches come from.
// Fetching over HTTPS and pushing over SSH is fine.
func (r *Repo) CheckPushAddress(ctx context.Context, remote string) error {
	// Unlike the configuration, this listing has insteadOf and pushInsteadOf applied.
	listing, err := r.Run(ctx, "remote", "--verbose")
	if err != nil {
		return err
	}
	var fetch string
	for line := range strings.SplitSeq(listing, "\n") {
		entry, found := strings.CutPrefix(line, remote+"\t")
		if !found {
			continue
		}
		push, isPush := strings.CutSuffix(entry, " (push)")
		if !isPush {
			fetch, _, _ = strings.Cut(entry, " (fetch)") // A partial clone has its filter after that.
			continue
		}
		from, to := parseAddress(r.Dir(), fetch), parseAddress(r.Dir(), push)
		if !sameRepository(from, to) {
			return &SplitRemoteError{Remote: remote, Fetch: from.String(), Push: to.String()}
		}
	}
	return nil
}

// parseAddress reads any of git's forms of address as a URL without a user. A relative path starts at dir.
func parseAddress(dir, address string) *url.URL {
	host, path, hasColon := strings.Cut(address, ":")
	if hasColon && !strings.HasPrefix(path, "//") && !strings.Contains(host, "/") {
		address = "ssh://" + host + "/" + strings.TrimPrefix(path, "/")
	}
	parsed, err := url.Parse(redact.WithoutLogin(address))
	if err != nil || parsed.Scheme == "" {
		return &url.URL{Path: filepath.Clean(relativeTo(dir, address))}
	}
	parsed.User = nil
	return parsed
}

func sameRepository(a, b *url.URL) bool {
	pathA, pathB := repositoryPath(a), repositoryPath(b)
	if a.Scheme == "ssh" && b.Host != "" || b.Scheme == "ssh" && a.Host != "" {
		// An SSH host may be an alias from ~/.ssh/config, and a site's web address may have a prefix such as /scm.
		return strings.HasSuffix(pathA, pathB) || strings.HasSuffix(pathB, pathA)
	}
	return strings.EqualFold(a.Host, b.Host) && pathA == pathB
}

func repositoryPath(address *url.URL) string {
	path := strings.TrimSuffix(strings.TrimSuffix(address.Path, "/"), ".git")
	path = strings.Replace(path, "/_git/", "/", 1) // Azure DevOps has this only in its HTTPS addresses.
	if address.Host != "" {
		path = strings.ToLower(path)
	}
	return strings.TrimSuffix(path, "/")
}
