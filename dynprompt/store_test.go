package dynprompt

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bloom/action/gitstate"
)

var shop = Plan{ID: "plan_abc123", Title: "Auth Module Redesign", Tasks: []Task{{ID: "a", Phase: "1"}, {ID: "b", Phase: "2"}, {ID: "c", Phase: "2"}}}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRepository(t *testing.T, flags ...string) string {
	dir := t.TempDir()
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	must(exec.Command("git", append([]string{"init", "-q", dir}, flags...)...).Output())
	return dir
}

func open(t *testing.T, dir, remote string) *gitstate.Store {
	state := must(gitstate.Open(dir, gitstate.Options{Remote: remote, Operations: Operations()}))
	t.Cleanup(state.Close)
	return state
}

func read(state *gitstate.Store) gitstate.Reader { return must(state.Read(gitstate.Prompts)) }

func store(t *testing.T, state *gitstate.Store, content string) Version {
	op := must(NewStore(Draft{ID: "auth", File: must(Parse("p", []byte(content)))}, shop))
	if err := state.Do(t.Context(), op); err != nil {
		t.Error(err)
	}
	return op.Stored()
}

func TestWritersAtOnceGetAVersionEach(t *testing.T) {
	dir := newRepository(t)
	var writers sync.WaitGroup
	for i := range 8 {
		state := open(t, dir, "")
		writers.Go(func() {
			body := fmt.Sprint("Body ", i)
			if got := must(store(t, state, body).File(read(state))).Body.Text; got != body {
				t.Errorf("stored %q and read %q", body, got)
			}
		})
	}
	writers.Wait()
	if versions := must(History(read(open(t, dir, "")), shop.ID, "auth")); len(versions) != 8 {
		t.Errorf("got %d versions, want 8", len(versions))
	}
}

func TestVersionStoredOfflineIsRenumbered(t *testing.T) {
	remote := newRepository(t, "--bare")
	var clones [2]*gitstate.Store
	var dir string
	for i := range clones {
		dir = newRepository(t)
		must(exec.Command("git", "-C", dir, "remote", "add", "origin", remote).Output())
		clones[i] = open(t, dir, "origin")
		must(store(t, clones[i], fmt.Sprint("From clone ", i)).Deploy(read(clones[i]), dir))
	}
	if err := errors.Join(clones[0].Sync(t.Context()), clones[1].Sync(t.Context())); err != nil {
		t.Fatal(err)
	}
	r := read(clones[1])
	latest := must(Get(r, shop.ID, "auth", 0))
	if file := must(latest.File(r)); file.Version != 2 || file.Body.Text != "From clone 1" {
		t.Errorf("got %+v", file)
	}
	if withdrawn, err := latest.Withdraw(r, dir); !withdrawn {
		t.Errorf("the copy deployed as version 1 was not recognised: %v", err)
	}
}

func TestRevisionAndArchive(t *testing.T) {
	state := open(t, newRepository(t), "")
	first := store(t, state, everyField)
	second := store(t, state, "Revised.")
	if second.Version != 2 || second.Agent != "executor" || !slices.Equal(second.Tasks, []string{"b", "c"}) {
		t.Errorf("the revision is %+v", second)
	}
	if err := state.Do(t.Context(), NewArchive(first, shop, time.Now())); err != nil {
		t.Fatal(err)
	}
	r := read(state)
	if must(Get(r, shop.ID, "auth", 0)).Archived {
		t.Error("archiving version 1 took version 2 with it")
	}
	marked := string(must(must(Get(r, shop.ID, "auth", 1)).Marked(r)))
	for _, want := range []string{
		"\nversion: 1\n", "\ntools: ['search', 'edit'] # for Copilot\narchived: true\narchived_at: \"2",
		"---\n\n### ARCHIVED PROMPT: Used for plan \"Auth Module Redesign\", Related Steps \"2, 3\"\n\nUse {{",
	} {
		if !strings.Contains(marked, want) {
			t.Errorf("%q is missing from:\n%s", want, marked)
		}
	}
	revived := string(must(store(t, state, marked).Content(read(state))))
	if want := strings.Replace(everyField, "version: 7", "version: 3", 1); revived != want {
		t.Errorf("storing the archived text gave:\n%s", revived)
	}
}

func TestDeployLeavesOtherPeoplesFiles(t *testing.T) {
	workspace := newRepository(t)
	state := open(t, workspace, "")
	first, second := store(t, state, "One"), store(t, state, "Two")
	r := read(state)
	must(first.Deploy(r, workspace))
	path := must(second.Deploy(r, workspace))
	if want := filepath.Join(workspace, ".github/prompts/plan-abc123-auth.prompt.md"); path != want {
		t.Fatalf("deployed to %s, want %s", path, want)
	}
	edited := string(must(os.ReadFile(path))) + " and mine"
	must(0, os.WriteFile(path, []byte(edited), 0o666))
	_, deployErr := first.Deploy(r, workspace)
	_, withdrawErr := second.Withdraw(r, workspace)
	if !errors.Is(deployErr, ErrNotOurs) || !errors.Is(withdrawErr, ErrNotOurs) || string(must(os.ReadFile(path))) != edited {
		t.Errorf("deploy: %v; withdraw: %v", deployErr, withdrawErr)
	}
	if left := must(os.ReadDir(filepath.Dir(path))); len(left) != 1 {
		t.Errorf("the folder holds %v", left)
	}

	linked, outside := t.TempDir(), t.TempDir()
	must(0, os.Symlink(outside, filepath.Join(linked, ".github")))
	if _, err := second.Deploy(r, linked); err == nil || len(must(os.ReadDir(outside))) > 0 {
		t.Errorf("deploying through a link out of the workspace: %v", err)
	}
}

func TestIDsStayInTheirFolder(t *testing.T) {
	for _, id := range []string{"", "..", "../x", "a/b", `a\b`, ".hidden", "-x", "a\nb", "a b c", strings.Repeat("a", 101)} {
		if checkID(id) == nil {
			t.Errorf("%q was accepted", id)
		}
	}
	v := Version{ID: "auth", Frontmatter: Frontmatter{PlanID: "plan_../../x"}}
	if filepath.Dir(v.DeployPath()) != DeployDir {
		t.Errorf("deploys to %s", v.DeployPath())
	}
}

func TestStalenessAndCoverage(t *testing.T) {
	now := time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)
	a, b, c := shop.Tasks[0], shop.Tasks[1], shop.Tasks[2]
	done := func(t Task) Task { t.Done = true; return t }
	front := func(f Frontmatter, tasks ...string) Version { return Version{Frontmatter: f, Tasks: tasks} }
	second := front(Frontmatter{StepIndices: []int{2}}, "b")
	phased := front(Frontmatter{Phase: "Phase 2: Build 3 things"})
	untilPhase := front(Frontmatter{StepIndices: []int{2}, ExpiresAfter: "phase_completion"}, "b")
	for name, test := range map[string]struct {
		version        Version
		plan           Plan
		stale, applies string
	}{
		"reordered":         {second, Plan{Tasks: []Task{b, c, a}}, "", "b"},
		"task removed":      {second, Plan{Tasks: []Task{a, c}}, `its step 2, task "b", is no longer in the plan`, ""},
		"no such step":      {front(Frontmatter{StepIndices: []int{9}}, ""), shop, "its plan has no step 9", ""},
		"plan unwritten":    {front(Frontmatter{StepIndices: []int{9}}, ""), Plan{}, "", ""},
		"plan complete":     {second, Plan{Tasks: []Task{done(a), done(b)}}, "its plan is complete", ""},
		"plan removed":      {second, Plan{Removed: true}, "its plan was removed", ""},
		"phase under way":   {phased, Plan{Tasks: []Task{a, done(b), c}}, "", "bc"},
		"phase complete":    {phased, Plan{Tasks: []Task{a, done(b), done(c)}}, "its phase is complete", ""},
		"task's phase on":   {untilPhase, Plan{Tasks: []Task{a, done(b), c}}, "", "b"},
		"task's phase off":  {untilPhase, Plan{Tasks: []Task{a, done(b), done(c)}}, "its phase is complete", ""},
		"pinned past phase": {front(Frontmatter{Phase: "2", StepIndices: []int{1, 2}}, "a", "b"), Plan{Tasks: []Task{a, done(b), done(c)}}, "", "ab"},
		"last day":          {front(Frontmatter{ExpiresAfter: "2030-01-31"}), shop, "", ""},
		"expired":           {front(Frontmatter{ExpiresAfter: "2030-01-31T12:30:00+01:00"}), shop, "it expired after 2030-01-31T12:30:00+01:00", ""},
	} {
		applies := ""
		for _, task := range test.plan.Tasks {
			if test.version.AppliesTo(task, test.plan, now) {
				applies += task.ID
			}
		}
		if stale := test.version.Staleness(test.plan, now); stale != test.stale || applies != test.applies {
			t.Errorf("%s: stale %q, applies to %q; want %q, %q", name, stale, applies, test.stale, test.applies)
		}
	}
}

func TestAFilledCopyIsOursUntilItIsEdited(t *testing.T) {
	state, workspace := open(t, newRepository(t), ""), t.TempDir()
	v := store(t, state, "Use {{database}} for {{TASK_ID}}.\n")
	for _, database := range []string{"SQLite", "PostgreSQL"} {
		if err := state.Do(t.Context(), &SetContext{PlanID: shop.ID, Set: map[string]string{"database": database}}); err != nil {
			t.Fatal(err)
		}
		copied := string(must(os.ReadFile(must(v.Deploy(read(state), workspace)))))
		if !strings.HasSuffix(copied, "Use "+database+" for {{TASK_ID}}.\n") || FilledVersion([]byte(strings.ReplaceAll(copied, "\n", "\r\n"))) != 1 {
			t.Fatalf("the copy is:\n%s", copied)
		}
		if edited := copied + "Mine.\n"; FilledVersion([]byte(edited)) != 0 {
			t.Error("an edited copy counts as Bloom's")
		}
	}
}
