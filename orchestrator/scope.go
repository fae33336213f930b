package orchestrator

import (
	"context"
	"slices"
	"strings"

	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
)

// limit is one scope that a task's changes must keep within. With no patterns, it allows none.
type limit struct {
	source   string
	patterns []string
}

func limitsOf(t *plan.Task, prompts []briefing.TaskPrompt) (limits []limit) {
	if len(t.Scope) > 0 {
		limits = append(limits, limit{"its scope (" + strings.Join(t.Scope, ", ") + ")", t.Scope})
	}
	for _, prompt := range prompts {
		if prompt.Mode == "ask" {
			limits = append(limits, limit{source: "what the prompt " + prompt.ID + " allows (mode: ask changes no file)"})
		} else if len(prompt.Scope) > 0 {
			limits = append(limits, limit{"the scope of the prompt " + prompt.ID + " (" + strings.Join(prompt.Scope, ", ") + ")", prompt.Scope})
		}
	}
	return limits
}

// checkScope fails if the task's own work touches a file that it may not.
func (a *attempt) checkScope(ctx context.Context, commit git.Hash) error {
	t, err := a.currentTask(ctx, a.board, a.task)
	limits := limitsOf(t, a.prompts)
	if err != nil || len(limits) == 0 {
		return err
	}
	changed, err := a.ownChanges(ctx, commit)
	if err != nil {
		return err
	}
	for _, l := range limits {
		if outside := slices.DeleteFunc(slices.Clone(changed), func(file string) bool { return plan.Matches(l.patterns, file) }); len(outside) > 0 {
			summary := "it changed " + words.Some(outside) + ", outside " + l.source
			var detail tail
			_, _ = detail.Write([]byte(strings.Join(outside, "\n")))
			return &verdict{outcome: ledger.Failed, reason: summary, feedback: &ledger.Feedback{
				Kind: string(briefing.ScopeViolated), Summary: summary + "; the task began at commit " + a.start.Short(), Detail: detail.String(),
			}}
		}
	}
	return nil
}

// checkSetup keeps an agent from being paid for work that is bound to be refused for what setup has changed.
func (a *attempt) checkSetup(ctx context.Context, p *ledger.Progress) error {
	if len(a.task.Setup) == 0 || len(a.task.Scope) == 0 || p.Branch != "" {
		return nil
	}
	prepared, err := a.snapshot(ctx)
	if err != nil {
		return err
	}
	changed, err := a.repo.ChangedFiles(ctx, a.start, prepared)
	if outside := slices.DeleteFunc(changed, func(file string) bool { return plan.Matches(a.task.Scope, file) }); len(outside) > 0 {
		return hopeless("setup changed %s, outside its scope; have it undo that, or ignore the files, then run `%s`", words.Some(outside), command("reset", a.task.ID))
	}
	return err
}

// ownChanges lists the files in which commit differs from what merging the others' work alone would give.
func (a *attempt) ownChanges(ctx context.Context, commit git.Hash) ([]string, error) {
	others := slices.Clone(a.inherited)
	for _, branch := range []string{a.target, a.branch} {
		// The task's own branch counts only as the remote has it, where people may have added to it.
		if tip, _ := a.repo.Store.Branch(branch); tip != "" && (branch != a.branch || a.repo.Store.Shared() && !a.isOwnDraft(tip)) {
			others = append(others, a.repo.MergeBase(ctx, commit, tip))
		}
	}
	others, err := a.repo.Missing(ctx, a.start, others...)
	if err != nil {
		return nil, err
	}
	reference, resolved := a.start, []string{}
	for _, other := range others {
		tree, conflicts, err := a.repo.MergeTree(ctx, reference, other)
		if err == nil {
			reference, err = a.repo.CommitTree(ctx, tree, "Compare", reference, other)
		}
		if resolved = append(resolved, conflicts...); err != nil {
			return nil, err
		}
	}
	changed, err := a.repo.ChangedFiles(ctx, reference, commit)
	return slices.DeleteFunc(changed, func(file string) bool { return slices.Contains(resolved, file) }), err
}

// isOwnDraft reports whether commit is the task's own unchecked work, pushed to open a draft pull request.
func (a *attempt) isOwnDraft(commit git.Hash) bool {
	p, err := a.progress()
	return err == nil && p.PullRequest != nil && p.PullRequest.Draft == commit
}
