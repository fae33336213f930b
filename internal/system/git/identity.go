package git

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"time"
)

// Identity returns the name and address that git would commit with. They are empty if it would refuse to.
func (r *Repo) Identity() (name, email string) {
	name, rest, _ := strings.Cut(r.committer(), " <")
	email, _, _ = strings.Cut(rest, ">")
	return name, email
}

func (r *Repo) askCommitter() string {
	committer, _ := r.Run(context.Background(), "var", "GIT_COMMITTER_IDENT") // It fails when git has no identity.
	return committer
}

// IdentityEnv returns the variables that let commits succeed where git has no identity. Usually there are none.
func (r *Repo) IdentityEnv() []string { return r.identity() }

func (r *Repo) fallbackIdentity() []string {
	if r.committer() != "" {
		return nil
	}
	ctx := context.Background()
	name := cmp.Or(r.Config(ctx, "user.name"), "Bloom")
	email := cmp.Or(r.Config(ctx, "user.email"), os.Getenv("EMAIL"), "bloom@localhost")
	var env []string
	for _, role := range []string{"GIT_AUTHOR_", "GIT_COMMITTER_"} {
		env = append(env, role+"NAME="+cmp.Or(os.Getenv(role+"NAME"), name), role+"EMAIL="+cmp.Or(os.Getenv(role+"EMAIL"), email))
	}
	return env
}

// Signs reports whether the user signs their commits, and Bloom is able to as well.
func (r *Repo) Signs() bool {
	signs, _ := r.signing()
	return signs
}

// SigningError returns why commits cannot be signed without a person, if the user signs theirs.
func (r *Repo) SigningError() error {
	_, err := r.signing()
	return err
}

// trySigning signs one commit that nothing refers to. Git has no terminal, so a key that needs a passphrase fails.
func (r *Repo) trySigning() (bool, error) {
	ctx, cancel := context.WithTimeoutCause(context.Background(), 15*time.Second, errors.New("the signing program waits for a person"))
	defer cancel()
	wanted, err := r.Run(ctx, "config", "--type=bool", "--default=false", "--get", "commit.gpgSign")
	if wanted != "true" {
		return false, err
	}
	_, err = r.Exec(ctx, Call{Args: []string{"commit-tree", "--gpg-sign", "-m", "Try signing", string(EmptyTree)}, Env: r.IdentityEnv()})
	return err == nil, err
}
