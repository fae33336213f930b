package seal

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/redact"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work/job"
	"github.com/bloom/action/internal/work/worktree"
)

// checkHistory makes one commit of work whose change is fine, but whose earlier commits must not be pushed. It reports whether it has.
func (s *Sealer) checkHistory(ctx context.Context, c *proposal) (folded bool, err error) {
	found, err := s.Work.SecretsIn(ctx, c.Base, c.own)
	switch {
	case err != nil:
		return false, err
	case len(found) > 0:
		return true, s.foldUnpushed(ctx, c, "in an earlier commit "+words.Some(describe(found)))
	case s.Shell.Hooks && s.Work.Pushes() && s.Tree.Hooks.Bypassed(ctx, c.own):
		return true, s.foldUnpushed(ctx, c, "the pre-commit hook had not seen all of its commits")
	case repeatsAny(c.own, redact.QuotedIn(s.Tree.Hooks.Refusals(s.Work.Key))):
		return true, s.foldUnpushed(ctx, c, "a message repeats what a hook has refused")
	}
	return false, nil
}

// repeatsAny reports whether the message of a commit has one of the values. A pre-commit hook never sees messages.
func repeatsAny(commits []git.Commit, values []string) bool {
	return slices.ContainsFunc(commits, func(commit git.Commit) bool {
		return slices.ContainsFunc(values, func(value string) bool { return strings.Contains(commit.Message, value) })
	})
}

// foldUnpushed makes one commit of those that the remote lacks. People may have built on the others.
func (s *Sealer) foldUnpushed(ctx context.Context, c *proposal, why string) error {
	unpushed, err := s.Work.Unpushed(ctx, c.own)
	if err != nil || len(unpushed) == 0 {
		return err
	}
	text := "it lands as one commit, since " + why + "; its own commits stay in this clone"
	s.warnings = append(s.warnings, ledger.Warning{Kind: "history", Text: text, OfWork: true})
	return s.fold(ctx, c, func(commit git.Commit) bool {
		return slices.ContainsFunc(unpushed, func(other git.Commit) bool { return other.Hash == commit.Hash })
	})
}

// runPrePush has the user's pre-push hook judge the work, since Bloom's own pushes run no hook.
// If that refuses the commits, it tries the work as one commit, and reports that it has.
func (s *Sealer) runPrePush(ctx context.Context, d *worktree.Draft, c *proposal) (folded bool, err error) {
	if !s.Shell.Hooks || !s.Work.Pushes() || len(c.own) == 0 || s.Tree.Hooks.PrePush(ctx) == "" {
		return false, nil
	}
	limited, cancel := s.withHookLimit(s.Stop)
	defer cancel()
	ask := func() error {
		if err := errors.Join(d.Stage(), s.Tree.SetHead(c.Tip)); err != nil {
			return err
		}
		refusal := s.Tree.Hooks.RunPrePush(limited, s.Shell, s.Work.Branch, c.Base, c.Tip)
		return errors.Join(refusal, s.Tree.SetHead(d.Parents[0]))
	}
	err = ask()
	if _, refused := errors.AsType[*worktree.CommandError](err); refused && len(c.own) > 1 {
		unfolded, warnings := *c, s.warnings
		if err := s.foldUnpushed(ctx, c, "the pre-push hook refuses an earlier commit"); err != nil {
			return false, err
		}
		if ask() == nil {
			return true, nil
		}
		*c, s.warnings = unfolded, warnings
	}
	if refusal, refused := errors.AsType[*worktree.CommandError](err); refused {
		err = s.judgeRefusal(limited, refusal, c.Base, func(clean *worktree.Tree, sh *worktree.Shell) error {
			return clean.Hooks.RunPrePush(limited, sh, s.Work.Branch, c.Base, c.Base)
		})
	}
	return false, err
}

func (s *Sealer) withHookLimit(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, s.Work.Def.TimeLimit(), job.Fail("the git hooks timed out after %v", s.Work.Def.TimeLimit()))
}
