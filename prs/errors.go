package prs

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/google/go-github/v62/github"
)

// Causes to test for with [errors.Is].
var (
	ErrNoToken      = errors.New("no token")
	ErrNotFound     = errors.New("not found")
	ErrDenied       = errors.New("the token is wrong or lacks a permission")
	ErrNoCommits    = errors.New("the branch has no commits that its base lacks")
	ErrHeadMoved    = errors.New("the pull request's head has moved")
	ErrNotMergeable = errors.New("the pull request cannot be merged")
	// ErrBehind and ErrMergeQueue come together with ErrNotMergeable, and say what would help.
	ErrBehind     = errors.New("its head must first be brought up to date with its base")
	ErrMergeQueue = errors.New("its base takes changes only through a merge queue")
	// ErrUnreachable is a network or server fault that outlasted the retries.
	ErrUnreachable = errors.New("the forge cannot be reached")
)

// UnknownHostError reports a remote that is on no forge that this package knows.
type UnknownHostError struct {
	// Host is empty for a remote that is a local path.
	Host string
}

func (e *UnknownHostError) Error() string {
	if e.Host == "" {
		return "the remote is a local path, which has no pull requests"
	}
	return e.Host + " is not known to be GitHub, Gitea or Forgejo"
}

// RateLimitError reports a rate limit too long to wait out. Until it ends,
// calls fail at once and send nothing.
type RateLimitError struct {
	Until time.Time
}

func (e *RateLimitError) Error() string {
	return "the forge's rate limit lasts until " + e.Until.Local().Format(time.TimeOnly)
}

// refusal is an error status from the forge, with what it said.
type refusal struct {
	status  int
	message string
}

func (e *refusal) Error() string {
	text := fmt.Sprintf("%s (HTTP %d)", e.message, e.status)
	switch {
	case strings.Contains(e.message, "not permitted to create or approve pull requests"):
		return text + `; turn on "Allow GitHub Actions to create and approve pull requests" under Settings > Actions > General`
	case strings.Contains(e.message, "Resource not accessible"):
		return text + "; the token needs write on contents, pull-requests, issues and actions, and read on checks and statuses"
	case e.status == http.StatusUnauthorized:
		return text + "; the token is wrong or has expired"
	}
	return text
}

func (e *refusal) Is(target error) bool {
	switch e.status {
	case http.StatusNotFound, http.StatusGone:
		return target == ErrNotFound
	case http.StatusUnauthorized, http.StatusForbidden:
		return target == ErrDenied
	}
	return false
}

// plain takes go-github's wrapping off an error.
func plain(err error) error {
	if limit, ok := errors.AsType[*RateLimitError](err); ok {
		return limit
	}
	response, ok := errors.AsType[*github.ErrorResponse](err)
	if !ok {
		return err
	}
	message := response.Message
	if message == "" {
		message = http.StatusText(response.Response.StatusCode)
	}
	for _, detail := range response.Errors {
		if detail.Message == "" {
			detail.Message = detail.Field + " is " + detail.Code
		}
		message += ": " + detail.Message
	}
	return &refusal{response.Response.StatusCode, message}
}

// refused reports whether the forge answered with the status and, in any case, the words.
func refused(err error, status int, words string) bool {
	r, ok := errors.AsType[*refusal](plain(err))
	return ok && r.status == status && strings.Contains(strings.ToLower(r.message), words)
}

// during says what was being done when an error, if any, came.
func during(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", fmt.Sprintf(format, args...), plain(err))
}
