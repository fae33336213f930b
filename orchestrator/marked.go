package orchestrator

import (
	"cmp"
	"context"
	"slices"

	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// A move onto rewritten history that conflicts is committed with its markers, so that any clone can go on from it.

// reopenMarked hands over the conflicts of a move as those of any merge.
func (a *attempt) reopenMarked(ctx context.Context, p *ledger.Progress) error {
	if p.Marked == "" || a.tree.Merging() {
		return nil
	}
	head, err := a.tree.Head(ctx)
	if err != nil {
		return err
	}
	files, err := a.stillMarked(ctx, p, head)
	if err != nil || len(files) == 0 {
		return err
	}
	ours := cmp.Or(a.repo.Resolve(ctx, string(p.Unmoved)+"^{commit}"), p.Marked)
	return a.tree.Reopen(ctx, ours, a.repo.Resolve(ctx, string(p.Marked)+"^"), files)
}

// stillMarked returns the conflicts that commit has neither changed nor settled by concluding the merge. Not all have markers.
func (a *attempt) stillMarked(ctx context.Context, p *ledger.Progress, commit git.Hash) (files []string, err error) {
	if commit == p.Marked {
		return p.Conflicts, nil
	}
	if has, err := a.repo.Contains(ctx, commit, p.Marked); !has {
		return nil, err
	}
	if merges, err := a.repo.Commits(ctx, "--merges", "--ancestry-path", string(p.Marked+".."+commit)); err != nil || len(merges) > 0 {
		return nil, err
	}
	for _, name := range p.Conflicts {
		before, beforeErr := a.repo.FileID(ctx, p.Marked, name)
		after, afterErr := a.repo.FileID(ctx, commit, name)
		if err := cmp.Or(beforeErr, afterErr); err != nil {
			return nil, err
		}
		if before == after {
			files = append(files, name)
		}
	}
	return files, nil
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
