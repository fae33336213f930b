package git

import (
	"cmp"
	"context"
	"os"
	"strings"
)

// Identity returns the name and address that git would commit with. They are empty if it would refuse to.
func (r *Repo) Identity() (name, email string) {
	name, rest, _ := strings.Cut(r.committer(), " <")
	email, _, _ = strings.Cut(rest, ">")
	return name, email
}

func (r *Repo) askCommitter() string {
	committer, _ := r.Run(context.Background(), "var", "GIT_COMMITTER_IDENT") // The command fails when git has no identity.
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
