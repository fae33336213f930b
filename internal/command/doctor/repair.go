package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
)

// Repair mends Bloom's refs where their commits have been lost, as after a power cut or
// `git gc --prune=now` during a run. A log goes back to its newest commit that is whole.
func Repair(ctx context.Context, options project.Options) ([]Finding, error) {
	root, err := project.FindRoot(options)
	if err != nil {
		return nil, err
	}
	repo, err := git.Open(cmp.Or(root, options.Dir, "."))
	if err != nil {
		return nil, err
	}
	e := &examination{}
	for _, prefix := range []string{"refs/bloom/", git.Heads + "bloom-refs/"} {
		for _, log := range []gitstate.Log{gitstate.State, gitstate.Questions, gitstate.Prompts, gitstate.Notes} {
			if err := e.repairLog(ctx, repo, prefix+string(log)); err != nil {
				return e.findings, err
			}
		}
	}
	for _, prefix := range []string{"refs/bloom/", "refs/bloom-remote/", "refs/bloom-private/"} {
		if err := e.deleteBroken(ctx, repo, prefix); err != nil {
			return e.findings, err
		}
	}
	return e.findings, nil
}

func (e *examination) repairLog(ctx context.Context, repo *git.Repo, ref string) error {
	if tip, unreadable := repo.Ref(ref); unreadable == nil {
		if tip == "" {
			return nil
		}
		if whole, err := repo.Whole(ctx, tip); whole || err != nil {
			return err
		}
	}
	earlier, err := repo.EarlierTips(ctx, ref)
	if err != nil {
		return err
	}
	for _, tip := range earlier {
		whole, err := repo.Whole(ctx, tip)
		if err != nil {
			return err
		}
		if !whole {
			continue
		}
		subject, err := repo.Run(ctx, "log", "-1", "--format=%s", string(tip))
		if err != nil {
			return err
		}
		e.add("repair", Advice, fmt.Sprintf("%s has lost its newest commits, and is back at %s: %s", ref, tip.Short(), words.Line(subject, 200)),
			"check `bloom list`, and repeat what came after that")
		return repo.ForceRef(ctx, ref, tip)
	}
	e.add("repair", Advice, ref+" has no commit that is whole, and is deleted", "run `bloom sync` if a remote has it; otherwise the plan starts afresh")
	return repo.ForceRef(ctx, ref, "")
}

// deleteBroken deletes the refs under prefix whose commit is gone. They hold nothing, and make `git log --all` and `git gc` fail.
func (e *examination) deleteBroken(ctx context.Context, repo *git.Repo, prefix string) error {
	refs, err := repo.Refs(prefix)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		has, err := repo.Has(ctx, refs[name])
		if err != nil {
			return err
		}
		if has {
			continue
		}
		ref := prefix + strings.TrimPrefix(name, prefix)
		e.add("repair", Advice, ref+" pointed to a commit that is gone, and is deleted", "")
		if err := repo.ForceRef(ctx, ref, ""); err != nil {
			return err
		}
	}
	return nil
}
