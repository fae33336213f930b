package trust_test

import (
	"testing"

	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/exchange"
	"github.com/bloom/action/internal/project/trust"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/testkit/testclone"
)

func TestAPlanRunsOnlyAsTheUserHasSeenItOrTheTeamHasAcceptedIt(t *testing.T) {
	const seen, edited = "tasks: [{id: a}, {id: b}]\n", "defaults: {setup: [edited]}\ntasks: [{id: a, setup: []}, {id: b}]\n"
	c := testclone.New(t, seen)
	c.Sh(`echo 'remote: origin' >bloom.config.yaml; git add .; git commit -qm Share; git clone -q --bare . .git/origin; git remote add origin .git/origin`)
	c = testclone.Open(t, project.Options{Dir: c.Root})
	c.Write("tasks.yaml", edited)
	scratch.Must(t, exchange.Pull(t.Context(), c.Project))
	board := c.Adopted()
	for _, step := range []struct {
		script string
		// runs says whether b may start, and accepted whether its finished work may be verified all the same.
		runs, accepted bool
	}{
		{"true", true, false},
		{"git stash -q", true, false},
		{"rm -r .git/bloom/applied", false, false}, // From here on it is as if somebody else had applied it.
		{"git stash pop -q; git commit -qam Edit; git push -q origin main; git reset -q --hard HEAD^", true, true},
		{"git pull -q origin main; git revert --no-edit HEAD; git push -q origin main", false, true},
	} {
		c.Sh(step.script)
		scratch.Must(t, c.Store().Fetch(t.Context()))
		trusted, err := trust.Of(t.Context(), c.Workspace, board)
		scratch.Must(t, err)
		accepted, err := trust.WasAccepted(t.Context(), c.Workspace, board)
		scratch.Must(t, err)
		if runs := trusted.Hold(board.Task(1), "tasks.yaml").Kind == schedule.Free; runs != step.runs || accepted != step.accepted {
			t.Errorf("after %q it runs: %v, and was accepted: %v", step.script, runs, accepted)
		}
	}
}
