package git

import "context"

// PushLFS uploads the large files that commits refer to. Git LFS normally does
// that from the pre-push hook, which Bloom's pushes do not run.
func (r *Repo) PushLFS(ctx context.Context, remote string, commits []Hash) error {
	if len(commits) == 0 || !exists(r.CommonDir, "lfs", "objects") {
		return nil
	}
	args := []string{"lfs", "push", remote}
	for _, commit := range commits {
		args = append(args, string(commit))
	}
	_, err := r.Network(ctx, args...)
	return err
}
