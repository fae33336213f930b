package orchestrator

import (
	"context"
	"slices"

	"github.com/bloom/action/internal/git"
	"github.com/bloom/action/internal/ledger"
)

// A move onto rewritten history that conflicts is committed with its markers, so that any clone can go on from it.

// reopenMarked hands over the conflicts of a move as those of any merge.
func (a *attempt) reopenMarked(ctx context.Context, p *ledger.Progress) error {
	if p.Marked == "" || a.tree.Merging() {
		return nil
	}
	if head, err := a.tree.Head(ctx); head != p.Marked {
		return err
	}
	return a.tree.Reopen(ctx, a.repo.Resolve(ctx, string(p.Marked)+"^"), p.Conflicts)
}

// withoutMarked returns commit with a history that lacks the marked one, whose markers may quote what people took out.
func (a *attempt) withoutMarked(ctx context.Context, p *ledger.Progress, commit git.Hash) (git.Hash, error) {
	if has, err := a.repo.Contains(ctx, commit, p.Marked); !has {
		return commit, err
	}
	// What has been merged in since then stays merged.
	since, err := a.repo.Commits(ctx, "--ancestry-path", string(p.Marked+".."+commit))
	if err != nil {
		return "", err
	}
	all, err := a.repo.Commits(ctx, string(p.Marked+".."+commit))
	if err != nil {
		return "", err
	}
	others := slices.DeleteFunc(all, func(c git.Hash) bool { return slices.Contains(since, c) })
	parents, err := a.repo.Independent(ctx, append([]git.Hash{p.Marked + "^"}, others...)...)
	if err != nil {
		return "", err
	}
	return a.repo.CommitTree(ctx, commit+"^{tree}", a.sealMessage(a.task, a.holder.Key), parents...)
}
