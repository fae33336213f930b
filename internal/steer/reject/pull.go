package reject

import (
	"cmp"
	"context"
	"fmt"

	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/shellquote"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/machine"
	"github.com/bloom/action/prs"
)

// ClosePull closes the pull request of a dropped task, and says there why. It does that once, so a person can open it again.
func ClosePull(ctx context.Context, env machine.Env, task *work.Task) error {
	p, err := env.Progress(task.Key)
	if err != nil || p.PullNumber() == 0 || p.PullRequest.Closed {
		return err
	}
	forge, err := env.Project.Forge(ctx, task.Repo)
	if err != nil {
		return err
	}
	pull, err := forge.Pull(ctx, p.PullNumber())
	if err != nil || pull.State == prs.PullMerged {
		return err
	}
	at, _ := task.Board.DroppedWith(task.Position())
	root, err := task.Board.Progress(at)
	if err != nil {
		return err
	}
	if pull.State == prs.PullOpen {
		if err := forge.CloseIssue(ctx, pull.Number); err != nil {
			return err
		}
	}
	text := fmt.Sprintf("This pull request is closed, since `%s` was dropped.", root.ID)
	if root.ID != p.ID {
		text = fmt.Sprintf("This pull request is closed, since it builds on `%s`, which was dropped.", root.ID)
	}
	if root.Feedback != nil && root.Feedback.Detail != "" {
		text += "\n\n> " + words.Line(root.Feedback.Detail, 1000)
	}
	text += "\n\n`" + shellquote.Command("reset", root.ID) + "` brings the work back, in a new pull request."
	if _, err := forge.Post(ctx, pull.Number, "dropped", text); err != nil {
		return err
	}
	env.Events.Info(p.ID, "closed "+pull.URL)
	return cmp.Or(env.Commit(ctx, &ledger.NotePull{Key: task.Key, Closed: true}), task.DeleteStackBase(ctx, p.PullRequest.On))
}
