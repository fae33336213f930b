package git

import (
	"context"
	"os"
)

// Init makes dir a repository, whose first branch is main unless the user has chosen another name.
func Init(ctx context.Context, dir string, bare bool) (*Repo, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	folder := &Repo{GitDir: dir}
	args := []string{"init", "--quiet", "--object-format=sha1"}
	if folder.Config(ctx, "init.defaultBranch") == "" {
		args = append(args, "--initial-branch=main")
	}
	if bare {
		args = append(args, "--bare")
	}
	if _, err := folder.Run(ctx, args...); err != nil {
		return nil, err
	}
	return Open(dir)
}

// CommitFiles stages the files and commits the index, with or without an identity.
func (r *Repo) CommitFiles(ctx context.Context, message string, files ...string) error {
	if _, err := r.Run(ctx, append([]string{"add", "--force", "--"}, files...)...); err != nil {
		return err
	}
	_, err := r.Exec(ctx, Call{Args: []string{"commit", "--quiet", "--no-gpg-sign", "--allow-empty", "--message", message}, Env: r.IdentityEnv()})
	return err
}
