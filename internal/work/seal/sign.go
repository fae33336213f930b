package seal

import (
	"cmp"
	"context"
	"slices"

	"github.com/bloom/action/internal/system/git"
)

// sign makes the agent's commits again with the user's signature, whose key neither the guard nor a sandbox lets the agent read.
func (s *Sealer) sign(ctx context.Context, c *proposal) error {
	repo := s.Work.Repo
	if !s.Tree.State.Confined() || len(c.own) == 0 || !repo.Signs() {
		return nil
	}
	// People may have built on what the remote's branch has, so that stays as it is.
	pushed, err := repo.Ref(repo.TrackingRef(s.Work.Branch))
	if err != nil {
		return err
	}
	unpushed, err := repo.Beyond(ctx, []git.Hash{c.Tip}, []git.Hash{c.Base, pushed})
	if err != nil {
		return err
	}
	remade := map[git.Hash]git.Hash{}
	follow := func(commits []git.Hash) (now []git.Hash) {
		for _, commit := range commits {
			now = append(now, cmp.Or(remade[commit], commit))
		}
		return now
	}
	for _, commit := range slices.Backward(c.own) {
		signed, err := repo.HasSignature(ctx, commit.Hash)
		if err != nil {
			return err
		}
		parents := follow(commit.Parents)
		if !unpushed[commit.Hash] || signed && slices.Equal(parents, commit.Parents) {
			continue
		}
		commit.Parents = parents
		if remade[commit.Hash], err = repo.Commit(ctx, commit); err != nil {
			return err
		}
	}
	if len(remade) == 0 {
		return nil
	}
	c.folded, c.Tip, c.commit.Parents = cmp.Or(c.folded, c.Tip), cmp.Or(remade[c.Tip], c.Tip), follow(c.commit.Parents)
	return s.commit(ctx, c)
}
