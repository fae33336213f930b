package candidate_test

import (
	"errors"
	"testing"

	"github.com/bloom/action/internal/run/candidate"
	"github.com/bloom/action/internal/run/mergequeue"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/testkit/testclone"
)

// candidateOf returns the plan's first task as a candidate.
func candidateOf(t *testing.T, c *testclone.Clone, holder ledger.Holder) *mergequeue.Candidate {
	t.Helper()
	sealed, _, err := candidate.New(t.Context(), c.Env, c.Adopted(), 0, holder)
	scratch.Must(t, err)
	sealed.Progress = c.Progress(holder.Task)
	return sealed
}

func TestWorkOnARemovedCommitIsSealedAgainWithoutItButOnlyByItsOwnRunner(t *testing.T) {
	c := testclone.New(t, "tasks: [{id: a, merge_into: main}]")
	c.Sh("touch secret; git add secret; git commit -qm Secret")
	holder, w := c.Seal("a", "touch own")
	c.Sh("git reset -q --hard HEAD^")
	sealed := candidateOf(t, c, holder)

	sealed.Guest = true
	err := sealed.Source.Update(t.Context(), sealed, c.Tip("main"))
	if _, parked := errors.AsType[*mergequeue.Parked](err); !parked || c.Progress("a").Commit != w.Tip {
		t.Errorf("as a guest it gives %v", err)
	}
	sealed.Guest = false
	scratch.Must(t, sealed.Source.Update(t.Context(), sealed, c.Tip("main")))
	if files := c.Files(string(c.Progress("a").Commit)); files != "README own tasks.yaml" {
		t.Errorf("the sealed work has %s", files)
	}
}
