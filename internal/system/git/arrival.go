package git

import (
	"context"
	"slices"
)

// Arrival returns the commit of tip's own line with which commit came into it, or "" if it has not.
func (r *Repo) Arrival(ctx context.Context, tip, commit Hash) (Hash, error) {
	if has, err := r.Contains(ctx, tip, commit); !has || err != nil {
		return "", err
	}
	line, err := r.Commits(ctx, "--first-parent", string(tip), "--not", string(commit)+"^@")
	if err != nil || slices.Contains(line, commit) {
		return commit, err
	}
	descendants, err := r.Commits(ctx, "--ancestry-path", string(tip), "^"+string(commit))
	for _, candidate := range slices.Backward(line) {
		if slices.Contains(descendants, candidate) {
			return candidate, nil
		}
	}
	return "", err
}
