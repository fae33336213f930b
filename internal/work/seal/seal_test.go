package seal_test

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/testkit/testclone"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/gate"
	"github.com/bloom/action/internal/work/job"
	"github.com/bloom/action/internal/work/seal"
	"github.com/bloom/action/internal/work/worktree"
)

// afterAgent returns the sealer of the task a, in whose new tree an agent has run a script.
func afterAgent(t *testing.T, c *testclone.Clone, script string) *seal.Sealer {
	t.Helper()
	task, p, base := c.Work("a"), c.Progress("a"), c.Tip("main")
	upstream, err := task.Upstream(t.Context(), p)
	scratch.Must(t, err)
	tree, err := c.Env.Pool.New(t.Context(), c.Home, worktree.Checkout{Branch: task.Branch, Commit: base})
	scratch.Must(t, err)
	scratch.Sh(t, tree.Top, script)
	return &seal.Sealer{
		Work: task, Upstream: upstream, Progress: p, Pool: c.Env.Pool, Tree: tree, Begun: base, Stop: t.Context(),
		Shell: &worktree.Shell{Env: os.Environ(), Log: io.Discard, Hooks: true}, Gates: gate.Scopes(task.Def, nil),
	}
}

func installHook(c *testclone.Clone, name, script string) {
	c.Write(".git/hooks/"+name, "#!/bin/sh\n"+script+"\n")
	c.Sh("chmod +x .git/hooks/" + name)
}

func TestRefusedWorkIsNeitherCommittedNorStaged(t *testing.T) {
	c := testclone.New(t, "tasks: [{id: a, scope: [README, own], copy: [.env]}]")
	c.Write(".env", "secret")
	for _, test := range []struct {
		name, script string
		outcome      ledger.Outcome
		reason       string
	}{
		{"a file outside the scope", "touch own other", ledger.Failed, "outside its scope"},
		{"conflict markers", `printf '<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n' >README`, ledger.Failed, "README"},
		{"commits that are left behind", "touch own; git add own; git commit -qm Own; git checkout -q HEAD^", ledger.Failed, "commits behind"},
		{"new files that are only in the stash", "touch own; git stash -qu", ledger.Failed, "only in stash@{0} (own)"},
		{"a token", "printf 'x\\nnpm_%s' Ab3dEf6hIj9lMn2pQr5tUv8xYz1bCd4fGh7j >own", ledger.Failed, "own:2 has an npm token"},
	} {
		t.Run(test.name, func(t *testing.T) {
			const look = "git status --porcelain=v2 --branch"
			s := afterAgent(t, c, test.script)
			before := scratch.Sh(t, s.Tree.Top, look)
			_, err := s.Seal(t.Context())
			if ending, refused := errors.AsType[*job.Ending](err); !refused || ending.Outcome != test.outcome || !scratch.Says(err, test.reason) {
				t.Errorf("sealing gives %#v, want %s with %q", err, test.outcome, test.reason)
			}
			if after := scratch.Sh(t, s.Tree.Top, look); after != before {
				t.Errorf("the tree was\n%s\nand is now\n%s", before, after)
			}
		})
	}
}

func TestWorkMustHaveTheCommitThatItWasGivenToMerge(t *testing.T) {
	c := testclone.New(t, "tasks: [{id: a}]")
	c.Sh("git checkout -qb other; git commit -qm Other --allow-empty; git checkout -q main")
	s := afterAgent(t, c, "touch own")
	s.Required = c.Tip("other")
	if _, err := s.Seal(t.Context()); !scratch.Says(err, "lacks commit "+s.Required.Short()) {
		t.Errorf("sealing gives %v", err)
	}
}

// No hook has seen a snapshot, so none may land, even beneath a commit of the agent's.
func TestASnapshotIsFoldedIntoOneCommitWithAllThatFollowsIt(t *testing.T) {
	c := testclone.New(t, "tasks: [{id: a, title: The title}]")
	s := afterAgent(t, c, `touch 1; git add 1; git commit -qm Before
		touch 2; git add 2; git commit -qm Snapshot -m '`+work.SnapshotTrailer+`'
		touch 3; git add 3; git commit -qm After; touch 4`)
	result, err := s.Seal(t.Context())
	scratch.Must(t, err)
	if subjects := c.Sh("git log --format=%s " + string(result.Tip)); subjects != "The title\nBefore\nStart" {
		t.Errorf("the history is\n%s", subjects)
	}
	if files := c.Files(string(result.Tip)); files != "1 2 3 4 README tasks.yaml" {
		t.Errorf("the files are %s", files)
	}
	if kept := c.Sh("git log --format=%s --glob=" + work.PrivateRefs); !strings.Contains(kept, "After") {
		t.Errorf("the agent's own commit is not kept, only\n%s", kept)
	}
}

func TestWhatDoesNotLandIsWarnedOf(t *testing.T) {
	c := testclone.New(t, "tasks: [{id: a}]")
	s := afterAgent(t, c, "touch stashed; git stash -qu; touch own; ln -s ../elsewhere link; git init -q --template= nested")
	result, err := s.Seal(t.Context())
	scratch.Must(t, err)
	var kinds []string
	for _, warning := range result.Warnings {
		kinds = append(kinds, warning.Kind)
	}
	if !slices.Equal(kinds, []string{"nested_repository", "outside_link", "side_work"}) || !slices.Equal(result.LeftOut, []string{"nested", "link"}) {
		t.Errorf("it warns of %v, and leaves out %v", kinds, result.LeftOut)
	}
	if files := c.Files(string(result.Tip)); files != "README own tasks.yaml" {
		t.Errorf("the files are %s", files)
	}
}

func TestWhatAHookStagesIsSealedIfItPassesTheGates(t *testing.T) {
	c := testclone.New(t, "tasks: [{id: a, scope: [own, own.formatted]}]")
	installHook(c, "pre-commit", `name=$(cat own); touch "$name"; git add "$name"`)
	result, err := afterAgent(t, c, "echo own.formatted >own").Seal(t.Context())
	scratch.Must(t, err)
	if files := c.Files(string(result.Tip)); files != "README own own.formatted tasks.yaml" {
		t.Errorf("the files are %s", files)
	}
	if _, err := afterAgent(t, c, "echo stray >own").Seal(t.Context()); !scratch.Says(err, "outside its scope") {
		t.Errorf("a file that the hook adds outside the scope gives %v", err)
	}
}

func TestAStepWaitsForTheScopeButMayNotHoldConflictMarkers(t *testing.T) {
	c := testclone.New(t, "tasks: [{id: a, scope: [own]}]")
	s := afterAgent(t, c, "touch other")
	step, err := s.CommitStep(t.Context(), "Step one")
	scratch.Must(t, err)
	if head := scratch.Sh(t, s.Tree.Top, "git log -1 --format='%H %s'"); head != string(step)+" Step one" {
		t.Errorf("the tree is at %s, and not at the step's commit", head)
	}
	scratch.Sh(t, s.Tree.Top, `printf '<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n' >marked`)
	if _, err := s.CommitStep(t.Context(), "Step two"); !scratch.Says(err, "marked") {
		t.Errorf("a step with markers gives %v", err)
	}
}
