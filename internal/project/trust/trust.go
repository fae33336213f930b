// Package trust says which versions of a plan may run on this machine. A plan is code, and anyone who can
// push can change the state, so it runs only as the user has seen it or their team has accepted it.
package trust

import (
	"context"
	"os"
	"slices"

	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/text/slug"
	"github.com/bloom/action/internal/text/textfile"
)

// Needed reports whether others can change the plan's state. Otherwise every version of it is the user's own.
func Needed(w *project.Workspace) bool { return w.FollowsBranch() || w.Store().Shared() }

// Of compiles the versions of the plan's file that are in the work tree and on the default branch. It returns nil if the
// adopted one is among them. An added task is only a prompt, so it is trusted wherever the defaults that it gets are.
func Of(ctx context.Context, w *project.Workspace, board *ledger.Board) (*schedule.Trust, error) {
	if !Needed(w) {
		return nil, nil
	}
	defaults, same, err := trustedDefaults(ctx, w, board)
	if err != nil || same && !w.FollowsBranch() && IsOwn(w, &board.Adoption) {
		return nil, err
	}
	additions, err := board.Additions()
	if err != nil {
		return nil, err
	}
	additions.Inherited.Defaults = defaults
	trusted := &schedule.Trust{Branch: w.Home.DefaultBranch(ctx), BranchOnly: w.FollowsBranch()}
	trusted.TypedElsewhere = additions.Job != nil && !slices.Equal(additions.Job.Verify, w.TypedVerify(board.Adoption.ID))
	file := board.Adoption.SourceFile()
	contents, err := sources(ctx, w, board.Adoption)
	for _, content := range contents {
		if ledger.SourceID(content) == board.Adoption.Source && !trusted.TypedElsewhere && same {
			return nil, nil
		}
		if version, err := plan.ParseWith(file, content, additions).Compile(); err == nil {
			trusted.Versions, trusted.Defaults = append(trusted.Versions, version), append(trusted.Defaults, plan.DefaultsOf(file, content, additions))
		}
	}
	return trusted, err
}

// WasAccepted reports whether the default branch has had the adopted version at any time. That is enough to
// verify finished work, whose plan's file may have been replaced since. It is not enough to start new work.
func WasAccepted(ctx context.Context, w *project.Workspace, board *ledger.Board) (bool, error) {
	if _, same, err := trustedDefaults(ctx, w, board); !same {
		return false, err
	}
	main, err := w.Home.DefaultTip(ctx)
	if main == "" {
		return false, err
	}
	commit, err := w.Home.Run(ctx, "log", "-1", "--format=%H", "--find-object="+string(board.Adoption.Source), string(main), "--", board.Adoption.SourceFile())
	return commit != "", err
}

// trustedDefaults returns the defaults of bloom.config.yaml in the work tree or on the default branch, and whether the plan has inherited just those.
func trustedDefaults(ctx context.Context, w *project.Workspace, board *ledger.Board) (defaults string, same bool, _ error) {
	for _, read := range []func(context.Context, string) ([]byte, error){w.ReadFile, w.Home.OnDefaultBranch} {
		content, err := read(ctx, config.FileName)
		if err != nil {
			return "", false, err
		}
		if defaults, err = config.DefaultsIn(content); err == nil && defaults == board.Adoption.Inherited.Defaults {
			return defaults, true, nil
		}
	}
	return defaults, false, nil
}

func sources(ctx context.Context, w *project.Workspace, adoption ledger.Adoption) (contents [][]byte, err error) {
	for _, read := range []func(context.Context, string) ([]byte, error){w.ReadFile, w.Home.OnDefaultBranch} {
		var content []byte
		if adoption.Job != nil {
			content, err = project.ReadDefaults(ctx, read, adoption.Job.From)
		} else {
			content, err = read(ctx, adoption.File)
		}
		if err != nil {
			return nil, err
		}
		if content != nil {
			contents = append(contents, content)
		}
	}
	if len(contents) == 0 && adoption.Job != nil {
		contents = append(contents, []byte(project.NoDefaults))
	}
	return contents, nil
}

func ownVersionFile(w *project.Workspace, file string) string {
	return w.Home.DataDir("applied", slug.Of(file))
}

// Remember records the version of a plan's file that the user has last applied from this clone's work tree. That stays trusted when they edit the file again.
func Remember(w *project.Workspace, file string, content []byte) error {
	return textfile.Replace(ownVersionFile(w, file), []byte(ledger.SourceID(content)), 0o644)
}

// IsOwn reports whether the adopted version is the one that was last passed to [Remember].
func IsOwn(w *project.Workspace, adopted *ledger.Adoption) bool {
	own, err := os.ReadFile(ownVersionFile(w, adopted.File))
	return err == nil && string(own) == string(adopted.Source)
}
