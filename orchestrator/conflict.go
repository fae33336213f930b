package orchestrator

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/slug"
	"github.com/bloom/action/internal/text/words"
)

// conflict is a merge that has been left to the agent.
type conflict struct {
	theirs git.Hash
	// files has a digest of each conflicted file as it was handed over.
	files map[string]string
}

func (c conflict) names() []string { return slices.Sorted(maps.Keys(c.files)) }

// openConflict starts the first of the merges that conflict, unless one is open already.
func (a *attempt) openConflict(ctx context.Context, conflicting []git.Hash) error {
	if len(conflicting) > 0 {
		if _, err := a.commitProgress(ctx, "Keep what setup changed"); err != nil {
			return err
		}
		if _, err := a.tree.Merge(ctx, conflicting[0], a.mergeMessage(conflicting[0])); err != nil {
			return err
		}
	}
	if !a.tree.Merging() {
		return nil
	}
	names, err := a.tree.Unmerged(ctx)
	a.conflict = conflict{theirs: a.tree.Resolve(ctx, "MERGE_HEAD"), files: map[string]string{}}
	for _, name := range names {
		a.files[name] = a.digest(name)
	}
	a.tell(Event{Type: MergeConflictResolving, Commit: string(a.theirs), Files: names})
	return err
}

func (a *attempt) digest(name string) string {
	content, err := os.ReadFile(filepath.Join(a.tree.Top, name))
	return slug.Hash(fmt.Sprint(err == nil, string(content)))
}

// checkResolved fails unless every conflict has been dealt with on purpose. A
// script that only runs again would overwrite the other side, so it must `git add`.
func (a *attempt) checkResolved(ctx context.Context, p *ledger.Progress) error {
	var open []string
	if a.tree.Merging() {
		unmerged, err := a.tree.Unmerged(ctx)
		if err != nil {
			return err
		}
		open = slices.DeleteFunc(unmerged, func(name string) bool { return !a.agent.ExitIsDone && a.digest(name) != a.files[name] })
	}
	for _, name := range p.Conflicts {
		content, _ := os.ReadFile(filepath.Join(a.tree.Top, name))
		if !slices.Contains(open, name) && markers(content) > 0 && markers(content) > a.markersBefore(ctx, name) {
			open = append(open, name)
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("the merge conflict in %s is not resolved", words.Some(open))
	}
	return nil
}

// markersBefore allows for a file, such as a test of a merge tool, that is meant to hold markers.
func (a *attempt) markersBefore(ctx context.Context, name string) int {
	content, _ := a.repo.FileAt(ctx, a.start, name)
	return markers(content)
}

var marker = regexp.MustCompile(`(?m)^(<{7,}|>{7,}) `)

// markers counts a longer one, from the attribute conflict-marker-size, only if the line between the sides is there too.
func markers(content []byte) (n int) {
	for _, found := range marker.FindAllSubmatch(content, -1) {
		size := len(found[1])
		if size == 7 || bytes.Contains(content, append([]byte("\n"), bytes.Repeat([]byte("="), size)...)) {
			n++
		}
	}
	return n
}

// checkComplete fails unless commit has everything that the task's work must contain.
func (a *attempt) checkComplete(ctx context.Context, commit git.Hash) error {
	lacking, err := a.repo.Missing(ctx, commit, append(slices.Clone(a.required), a.start)...)
	switch {
	case err != nil:
		return err
	case len(lacking) == 0:
		if a.theirs != "" {
			a.tell(Event{Type: MergeConflictResolved, Commit: string(commit), Files: a.names()})
		}
		return nil
	}
	if resolved, _ := a.repo.Contains(ctx, commit, a.theirs); resolved && !slices.Contains(lacking, a.start) {
		return &verdict{outcome: ledger.Conflicted, reason: "it has another conflict to resolve"}
	}
	return fmt.Errorf("its branch lacks commit %s; a merge was abandoned or history was rewritten, so merge that commit again", lacking[0].Short())
}
