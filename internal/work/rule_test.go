package work_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/testkit/simworld"
	"github.com/bloom/action/internal/work"
)

// People add to the target, rewind it and rewrite it while a task works. After the rule has been applied,
// landing gives the target's files plus the task's own, and brings back no commit that the target has lost.
func TestOnlyTheTasksOwnChangeLands(t *testing.T) {
	for seed := range uint64(300) {
		random, history := rand.New(rand.NewPCG(seed, 0)), simworld.New(seed).NewHistory()
		target := []git.Hash{history.Write("", "root", "x")}
		tip := func() git.Hash { return target[len(target)-1] }
		w := work.Work{Base: tip(), Tip: tip()}
		own, removed := simworld.Files{}, map[git.Hash]bool{}
		update := func(withTarget bool) {
			u := work.Upstream{Git: history, Onto: work.Piece{Work: work.Work{Tip: tip()}}, Removed: removed}
			updated, err := u.Update(t.Context(), w, withTarget)
			if err != nil || updated.Conflict != nil {
				t.Fatalf("seed %d: %v, %+v", seed, err, updated.Conflict)
			}
			w = updated.Work
		}
		for step := range 12 {
			name := fmt.Sprint("file", step)
			switch random.IntN(4) {
			case 0:
				target = append(target, history.Write(tip(), name, "theirs"))
			case 1:
				w.Tip, own[name] = history.Write(w.Tip, name, "own"), "own"
			case 2:
				update(true)
			case 3:
				if len(target) > 1 {
					removed[tip()], target = true, target[:len(target)-1]
				}
			}
		}
		update(false)
		style := []plan.LandStyle{plan.Merge, plan.Squash, plan.Rebase}[seed%3]
		landing, err := work.Lander{Git: history, Style: style, MergeMessage: "Merge", SquashMessage: "Squash"}.Build(t.Context(), tip(), w.Tip)
		want := history.Files(tip())
		maps.Copy(want, own)
		if got := history.Files(landing.Commit); err != nil || !maps.Equal(got, want) {
			t.Fatalf("seed %d, %s: %v landed (%v), want %v", seed, style, got, err, want)
		}
		for commit := range removed {
			if back, _ := history.Contains(t.Context(), landing.Commit, commit); back {
				t.Fatalf("seed %d, %s: a removed commit is back", seed, style)
			}
		}
	}
}

func TestTheLastCheckNamesARemovedCommit(t *testing.T) {
	history := simworld.New(0).NewHistory()
	root := history.Write("", "root", "x")
	secret := history.Write(root, "secret", "x")
	u := work.Upstream{Git: history, Onto: work.Piece{Work: work.Work{Tip: root}}, Removed: map[git.Hash]bool{secret: true}}
	if err := u.LastCheck(t.Context(), history.Write(secret, "own", "x")); err == nil || !strings.Contains(err.Error(), "Write secret") {
		t.Errorf("work on top of it gives %v", err)
	}
	if err := u.LastCheck(t.Context(), history.Write(root, "own", "x")); err != nil {
		t.Errorf("work beside it gives %v", err)
	}
}
