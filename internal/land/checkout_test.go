package land_test

import (
	"testing"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/testkit/testclone"
)

func TestACheckedOutBranchMovesWhollyOrNotAtAll(t *testing.T) {
	for name, test := range map[string]struct{ person, refusal, left string }{
		"with nothing in the way": {"true", "", "next"},
		"after a reset":           {"git reset -q --hard main^", gitstate.ErrBranchMoved.Error(), "first"},
		"with an edit in the way": {"echo edit >a", "cannot be fast-forwarded", "edit"},
		// The filter fails on z, after git has written a and new.
		"when git fails halfway": {"echo 'z filter=broken' >.git/info/attributes; git config filter.broken.smudge false; git config filter.broken.required true", "cannot be fast-forwarded", "first"},
	} {
		t.Run(name, func(t *testing.T) {
			c := testclone.New(t, "tasks: [{id: a}]")
			c.Sh(`mkdir -p .git/info; echo first >a; git add a; git commit -qm First; git commit -qm Second --allow-empty
				git checkout -qb next; echo next | tee a new z; git add .; git commit -qm Next; git checkout -q main`)
			move := land.MoveIn(t.Context(), c.Home, "main", c.Tip("main"), c.Tip("next"))
			c.Sh(test.person)
			before, status := c.Tip("main"), c.Sh("git status --porcelain")
			err := move.By()
			if moved := c.Tip("main") != before; moved != (test.refusal == "") || (err == nil) != moved || err != nil && !scratch.Says(err, test.refusal) {
				t.Errorf("moving gives %v, and main has moved: %v", err, moved)
			}
			if got, after := c.Sh("cat a"), c.Sh("git status --porcelain"); got != test.left || after != status {
				t.Errorf("a holds %q, and the status has gone from %q to %q", got, status, after)
			}
		})
	}
}
