package action

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/bloom/action/prs"
)

const (
	appTokenLife = time.Hour
	// tokenMargin is the time that a worker leaves itself to push its work and start the next run.
	tokenMargin = 10 * time.Minute
)

// takeToken gives the token to the forge's client, and to each git command that reaches
// the server. It is written to no file, and agents do not inherit it.
func (s *step) takeToken() error {
	s.token = strings.TrimSpace(cmp.Or(s.input("github-token"), os.Getenv("GITHUB_TOKEN")))
	if s.token == "" {
		return nil
	}
	site, err := url.Parse(server())
	if err != nil {
		return fmt.Errorf("GITHUB_SERVER_URL: %w", err)
	}
	basic := base64.StdEncoding.EncodeToString([]byte("x-access-token:" + s.token))
	s.mask(s.token)
	s.mask(basic)
	overHTTPS := "url." + server() + "/.insteadOf"
	n, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	for _, setting := range [][2]string{
		{authKey(), ""}, // This clears the header that actions/checkout may have left, since two are refused.
		{authKey(), "Authorization: Basic " + basic},
		// A job has no SSH key, and submodules often have SSH addresses.
		{overHTTPS, "git@" + site.Hostname() + ":"},
		{overHTTPS, "ssh://git@" + site.Hostname() + "/"},
	} {
		s.gitEnv = append(s.gitEnv, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", n, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", n, setting[1]))
		n++
	}
	s.gitEnv = append(s.gitEnv, fmt.Sprint("GIT_CONFIG_COUNT=", n))
	return errors.Join(os.Setenv("GITHUB_TOKEN", s.token), os.Setenv("GH_TOKEN", s.token))
}

func authKey() string { return "http." + server() + "/.extraheader" }

// usesJobToken reports whether the step is known to use the job's own token.
func usesJobToken(ctx context.Context) bool {
	forge, err := prs.Open(ctx, repositoryURL(), prs.Settings{})
	return err == nil && forge.UsesJobToken(ctx)
}

// stopTime returns when a worker must stop if it is to push its work with a valid token. It is zero if there is no such time.
func (s *step) stopTime(ctx context.Context) (time.Time, error) {
	if limit := strings.TrimSpace(s.input("stop-after")); limit != "" {
		duration, err := time.ParseDuration(limit)
		if err != nil || duration <= 0 {
			return time.Time{}, fmt.Errorf("the input stop-after is %q, and should be a duration such as 50m", limit)
		}
		return s.began.Add(duration), nil
	}
	if usesJobToken(ctx) { // The job's own token lasts as long as the job.
		return time.Time{}, nil
	}
	var expiry time.Time
	if forge, err := prs.Open(ctx, repositoryURL(), prs.Settings{}); err == nil {
		expiry, _ = forge.TokenExpiry(ctx) // The run reports a forge that cannot be reached.
	}
	if expiry.IsZero() && strings.HasPrefix(s.token, "ghs_") { // An App's token, made by an earlier step of this job.
		expiry = s.began.Add(appTokenLife)
	}
	switch {
	case expiry.IsZero():
		return expiry, nil
	case time.Until(expiry) <= tokenMargin:
		return time.Time{}, fmt.Errorf("the token expires at %s, too soon to start a task; renew it", expiry.UTC().Format(time.RFC822))
	}
	return expiry.Add(-tokenMargin), nil
}
