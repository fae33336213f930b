package manual_test

import (
	"strings"
	"testing"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/run/manual"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/testkit/testclone"
)

// doneAfterSearch lets a new watcher search until it finds nothing more, and returns the tasks that are then done.
func doneAfterSearch(t *testing.T, c *testclone.Clone) string {
	t.Helper()
	watcher := &manual.Watcher{Env: c.Env}
	for changed := true; changed; {
		var err error
		changed, err = watcher.Do(t.Context(), &schedule.Snapshot{Board: c.Adopted()})
		scratch.Must(t, err)
	}
	var done []string
	board := c.Adopted()
	for i := range board.Len() {
		if board.Status(i) == plan.Done {
			done = append(done, board.TaskID(i))
		}
	}
	return strings.Join(done, "; ")
}

func commitFinishing(tasks string) string {
	return "git commit -q --allow-empty -m Subject -m '" + ledger.DoneTrailer + ": " + tasks + "'\n"
}

func TestATrailerNamesOneIdWithACommaOrElseSeveral(t *testing.T) {
	c := testclone.New(t, "tasks: [{id: a}, {id: b}, {id: 'a, b'}, {id: c}, {id: d}, {id: e}]")
	c.Adopted()
	c.Sh(commitFinishing("a, b") + commitFinishing("c,default/d, another/e, unknown"))
	if done := doneAfterSearch(t, c); done != "a, b; c; d" {
		t.Errorf("these are done: %s", done)
	}
}

func TestAnAgentsTrailerFinishesNoTask(t *testing.T) {
	c := testclone.New(t, "tasks: [{id: a}, {id: b}]")
	c.Land("a", commitFinishing("b")+"touch a")
	if done := doneAfterSearch(t, c); done != "a" {
		t.Errorf("these are done: %s", done)
	}
}

func TestAMergedBranchFinishesItsTaskOnlyIfItHasWork(t *testing.T) {
	c := testclone.New(t, "tasks: [{id: worked, branch: worked}, {id: empty, branch: empty}, {id: unmerged, branch: unmerged}]")
	c.Adopted()
	c.Sh(`for name in unmerged worked; do git checkout -qb $name main; git commit -qm $name --allow-empty; done
		git checkout -q main; git merge -q --no-ff -m Merge worked; git branch empty`)
	if done := doneAfterSearch(t, c); done != "worked" {
		t.Errorf("these are done: %s", done)
	}
}
