package seal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/textfile"
	"github.com/bloom/action/internal/work/job"
	"github.com/bloom/action/internal/work/worktree"
)

// runHooks runs the user's hooks for the commit that Bloom makes, and makes it again if they change it.
// With squash, that is the commit which will land, so they see the task's whole change.
// It returns the message as they have left it, or "" if no hook has seen one.
func (s *Sealer) runHooks(ctx context.Context, d *worktree.Draft, c *proposal, squash bool) (message string, changed bool, err error) {
	has := func(name string) bool { return s.Tree.Hooks.Has(ctx, name) }
	if !s.Shell.Hooks || c.commit.Tree == "" && !squash || !has("pre-commit") && !has("prepare-commit-msg") && !has("commit-msg") {
		return "", false, nil
	}
	parent, message := c.commit.Parents[0], c.commit.Message
	if squash {
		parent, message = c.Base, git.WithTrailer(message, s.Work.Key.Trailer())
	}
	if err := errors.Join(d.Stage(), s.Tree.SetHead(parent)); err != nil {
		return "", false, err
	}
	message, err = s.askHooks(s.Stop, parent, message)
	if err = errors.Join(err, s.Tree.SetHead(d.Parents[0])); err != nil {
		return "", false, err
	}

	// A formatter may have staged changes of its own.
	staged, err := s.Tree.Staged(ctx)
	if err != nil || len(c.own) == 0 {
		return "", false, err
	}
	if staged == c.own[0].Tree && (squash || message == c.commit.Message) {
		return message, false, nil
	}
	c.commit.Tree, c.commit.Message = staged, message
	return message, true, errors.Join(d.TakeStaged(), s.commit(ctx, c))
}

func (s *Sealer) askHooks(ctx context.Context, parent git.Hash, message string) (string, error) {
	ctx, cancel := s.withHookLimit(ctx)
	defer cancel()
	err := s.Tree.Hooks.Run(ctx, s.Shell, "pre-commit")
	if refusal, refused := errors.AsType[*worktree.CommandError](err); refused {
		// The agent's own commits may be what has broken the hook, so it is tried without them.
		err = s.judgeRefusal(ctx, refusal, cmp.Or(s.Tree.State.Base, parent), func(clean *worktree.Tree, sh *worktree.Shell) error {
			return clean.Hooks.Run(ctx, sh, "pre-commit")
		})
	}
	if err != nil {
		return "", err
	}
	message, err = s.Tree.Hooks.RunOnMessage(ctx, s.Shell, message, s.skip)
	if refusal, refused := errors.AsType[*worktree.CommandError](err); refused {
		summary := fmt.Sprintf("the %s hook refuses the message %q; report again with `bloom done --summary` and a message that it accepts", refusal.Purpose, git.Commit{Message: message}.Subject())
		err = s.refuse(refusal, summary)
	}
	return message, err
}

// judgeRefusal tries a hook that has refused the work on the unchanged tree. If it fails there too, the work is not at fault.
// The hook may still be a scanner that has found something new beside something old, so it is skipped only for work that Bloom does not push.
func (s *Sealer) judgeRefusal(ctx context.Context, refusal *worktree.CommandError, parent git.Hash, run func(*worktree.Tree, *worktree.Shell) error) error {
	if refusal.Refusal != nil {
		return refusal
	}
	clean, err := s.Pool.New(ctx, s.Work.Repo, worktree.Checkout{Branch: s.Work.Branch, Commit: parent, Sandbox: s.Tree.State.Sandbox, Guard: s.Tree.State.Guard})
	if err != nil {
		return err
	}
	defer s.Pool.Release(clean) //nolint:errcheck // The tree holds no work, and `bloom gc` removes what is left.
	sh, err := s.Pool.NewShell(worktree.Shell{Env: s.Shell.Env, Tag: s.Shell.Tag + " unchanged", Log: io.Discard, Hooks: true})
	if err != nil {
		return err
	}
	defer sh.Close(ctx)
	if _, err := clean.Prepare(ctx, s.Work.Def, sh); err != nil {
		return err
	}
	// A scanner may search every branch, and what it finds on another says nothing about whether it can run.
	if err := clean.KeepBranches(ctx, s.Work.Branch, s.Work.Target, s.Work.Repo.DefaultBranch(ctx)); err != nil {
		return err
	}
	failure, fails := errors.AsType[*worktree.CommandError](run(clean, sh))
	switch {
	case !fails:
		return s.refuse(refusal, "the "+refusal.Purpose+" hook refuses its work")
	case s.Work.Pushes():
		return job.Block("the %s hook fails without its work too, and nothing is pushed that it has not passed; mend what %s shows, "+
			"give the hook what it needs with setup, or put `git: {hooks: false}` in the plan", refusal.Purpose, s.Work.Command("logs"))
	}
	s.skip(failure)
	return nil
}

// refuse ends the attempt. A scanner quotes the secret that it has found, so what the hook has printed stays in this clone, and out of the state.
func (s *Sealer) refuse(refusal *worktree.CommandError, summary string) error {
	key := s.Work.Key
	if err := errors.Join(textfile.Replace(s.Work.Repo.HookOutputFile(key), []byte(refusal.Output), 0o600), s.Tree.Hooks.Remember(key, refusal.Output)); err != nil {
		return err
	}
	ending := job.FailWith(briefing.HookRefused, summary, "")
	ending.Reason += "; " + s.Work.Command("logs") + " says why"
	return ending
}

func (s *Sealer) skip(failure *worktree.CommandError) {
	text := fmt.Sprintf("the %s hook is skipped, since it cannot run in a new checkout (%s says why); give it what it needs with setup", failure.Purpose, s.Work.Command("logs"))
	s.warnings = append(s.warnings, ledger.Warning{Kind: "hook", Text: text, OfWork: true})
}
