package git

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

const networkTimeout = 15 * time.Minute

// ErrRefused marks a push that reached the remote and was turned down there.
var ErrRefused = errors.New("the remote refused the push")

// Network runs a git command that may reach a remote. A transfer that stalls is given up.
func (r *Repo) Network(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, networkTimeout, errors.New("the remote did not answer in time"))
	defer cancel()
	env := append([]string{"GIT_HTTP_LOW_SPEED_LIMIT=1", "GIT_HTTP_LOW_SPEED_TIME=60"}, r.Env...)
	return r.Exec(ctx, Call{Args: args, Env: env, terminal: r.Attended})
}

// Fetch brings the refspecs up to date and touches no other ref.
func (r *Repo) Fetch(ctx context.Context, remote string, refspecs ...string) error {
	_, err := r.Network(ctx, slices.Concat(fetchArgs, []string{"--prune", "--", remote}, refspecs)...)
	return err
}

// Unshallow fetches the history that a shallow clone left out.
func (r *Repo) Unshallow(ctx context.Context, remote string) error {
	_, err := r.Network(ctx, slices.Concat(fetchArgs, []string{"--unshallow", "--", remote, "HEAD"})...)
	return err
}

var fetchArgs = []string{
	"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-prune-tags", "--refmap=",
}

var pushArgs = []string{"push", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"}

// Push applies all the updates on the remote, or none.
func (r *Repo) Push(ctx context.Context, remote string, updates ...RefUpdate) error {
	args := append(slices.Clone(pushArgs), "--atomic", "--porcelain")
	var refspecs []string
	for _, u := range updates {
		args = append(args, fmt.Sprintf("--force-with-lease=%s:%s", u.Name, u.Old))
		refspecs = append(refspecs, fmt.Sprintf("%s:%s", u.New, u.Name))
	}
	out, err := r.Network(ctx, slices.Concat(args, []string{"--", remote}, refspecs)...)
	if err == nil {
		return nil
	}
	if strings.Contains(err.Error(), "does not support --atomic") {
		return fmt.Errorf("%w: %s has no atomic pushes, which sharing a plan needs; use another host, or take `remote` out of bloom.config.yaml", ErrRefused, remote)
	}
	return explainRefusal(out, err)
}

// PushBranch takes a remote's branch forward to commit, and never discards what is there.
func (r *Repo) PushBranch(ctx context.Context, remote, branch string, commit Hash) error {
	if err := r.PushLFS(ctx, remote, []Hash{commit}); err != nil {
		return err
	}
	_, err := r.Network(ctx, slices.Concat(pushArgs, []string{"--quiet", "--", remote, string(commit) + ":" + Heads + branch})...)
	return explainRefusal("", err)
}

// RemoteURL returns the address of a remote, or "" if there is no such remote.
func (r *Repo) RemoteURL(ctx context.Context, remote string) string {
	return r.Config(ctx, "remote."+remote+".url")
}
