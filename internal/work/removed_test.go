package work_test

import (
	"testing"

	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/testkit/testclone"
	"github.com/bloom/action/internal/work"
)

func TestUpdatingAPullRequestDoesNotBringBackWhatTheTargetLost(t *testing.T) {
	for _, test := range []struct {
		name, subject, targetEndsAt string
		removed                     bool
	}{
		{"the target has lost the commit", "Merge branch 'main' into pull", "main", true},
		{"git has merged the remote's target", "Merge remote-tracking branch 'origin/main'", "main", true},
		{"this clone is only behind", "Merge branch 'main' into pull", "theirs", false},
		{"another branch was merged", "Merge branch 'domain' into pull", "main", false},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := testclone.New(t, "tasks: [{id: a, merge_into: main, open_pr: true}]\n")
			c.Sh(`git init -q --bare ~/remote.git; git remote add origin ~/remote.git; git push -q origin main
				git checkout -qb theirs; git commit -q --allow-empty -m Theirs
				git checkout -qb pull main; git commit -q --allow-empty -m Own; git merge -q -m "` + test.subject + `" theirs
				git checkout -q main; git push -q ~/remote.git/ ` + test.targetEndsAt + `:main`)
			p := &ledger.Progress{}
			p.PullRequest = &ledger.PullRequest{}
			removed, err := work.RemovedAfterUpdate(c.Work("a"), t.Context(), p, c.Tip("pull"))
			scratch.Must(t, err)
			if removed[c.Tip("theirs")] != test.removed || removed[c.Tip("main")] || removed[c.Tip("pull")] {
				t.Errorf("the removed commits are %v, and theirs is %s", removed, c.Tip("theirs"))
			}
		})
	}
}
