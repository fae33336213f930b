package gitstate_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/testkit/scratch"
)

// put writes files, and deletes those whose content is empty.
type put struct {
	Files [][2]string `json:"files"`
	// Unless refuses the operation if that file exists.
	Unless string `json:"unless,omitempty"`
}

func (*put) Log() gitstate.Log { return gitstate.State }
func (*put) Kind() string      { return "put" }
func (*put) Summary() string   { return "Put" }

func (p *put) Apply(tx *gitstate.Tx) error {
	if p.Unless != "" {
		if existing, err := tx.Get(p.Unless); err != nil || existing != nil {
			return errors.Join(err, gitstate.Refuse("%s exists", p.Unless))
		}
	}
	for _, file := range p.Files {
		if file[1] == "" {
			tx.Delete(file[0])
		} else {
			tx.Put(file[0], []byte(file[1]))
		}
	}
	return nil
}

type scene struct {
	*testing.T
	dir string
}

func newScene(t *testing.T) scene {
	for _, variable := range scratch.Env(t, scratch.Tools(t)) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	return scene{t, t.TempDir()}
}

func (s scene) git(repo string, args ...string) string {
	s.Helper()
	out, err := exec.Command("git", append([]string{"-C", filepath.Join(s.dir, repo)}, args...)...).CombinedOutput()
	if err != nil {
		s.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (s scene) open(repo string, options gitstate.Options) *gitstate.Store {
	s.Helper()
	if s.git(".", "init", "-q", repo); options.Remote != "" {
		s.git(".", "init", "-q", "--bare", "origin.git")
		s.git(repo, "remote", "add", options.Remote, "../origin.git")
	}
	options.Operations = []gitstate.Op{&put{}}
	store, err := gitstate.Open(filepath.Join(s.dir, repo), options)
	s.check(err)
	s.Cleanup(store.Close)
	return store
}

func (s scene) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func TestRecordsAreWhatGitAndAMapSayTheyAre(t *testing.T) {
	s := newScene(t)
	store := s.open("a", gitstate.Options{})
	random, want := rand.New(rand.NewPCG(1, 0)), map[string]string{"format": "3\n"}
	// These names sort differently as files and as folders.
	folders := []string{"x/a", "x/a.b", "x/a-", "x/a0/deep"}
	for round := range 60 {
		op, before := &put{}, maps.Clone(want)
		earlier, err := store.Read(gitstate.State)
		s.check(err)
		tree, err := earlier.ID("x")
		s.check(err)
		for range 1 + random.IntN(4) {
			folder := folders[random.IntN(len(folders))]
			file := [2]string{fmt.Sprint(folder, "/", random.IntN(3)), fmt.Sprint(random.IntN(3))}
			if random.IntN(4) == 0 {
				file = [2]string{[]string{folder, file[0]}[random.IntN(2)], ""}
				maps.DeleteFunc(want, func(path, _ string) bool { return strings.HasPrefix(path+"/", file[0]+"/") })
			} else {
				want[file[0]] = file[1]
			}
			op.Files = append(op.Files, file)
		}
		s.check(store.Do(t.Context(), op, &put{Files: [][2]string{{"round", fmt.Sprint(round)}}}))
		want["round"] = fmt.Sprint(round)
		now, err := store.Read(gitstate.State)
		s.check(err)
		var changed, wantChanged []string
		s.check(now.Changes("x", tree, func(path string) error { changed = append(changed, path); return nil }))
		for _, path := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(want))) {
			if got, err := now.Get(path); err != nil || string(got) != want[path] {
				t.Fatalf("round %d: %s is %q (%v), want %q", round, path, got, err, want[path])
			}
			if before[path] != want[path] && path != "round" && !slices.Contains(wantChanged, path) {
				wantChanged = append(wantChanged, path)
			}
		}
		if slices.Sort(changed); !slices.Equal(changed, slices.Sorted(slices.Values(wantChanged))) {
			t.Fatalf("round %d: changed %v, want %v", round, changed, wantChanged)
		}
		if round == 30 {
			s.git("a", "gc", "-q") // From here on, objects and refs are packed.
		}
	}
	if got := strings.Fields(s.git("a", "ls-tree", "-r", "--name-only", "refs/bloom/state")); !slices.Equal(got, slices.Sorted(maps.Keys(want))) {
		t.Errorf("git lists %v", got)
	}
	s.git("a", "fsck", "--strict")
}

func TestARefusalWritesNothing(t *testing.T) {
	s := newScene(t)
	store := s.open("a", gitstate.Options{})
	err := store.Do(t.Context(), &put{Files: [][2]string{{"a", "1"}}}, &put{Unless: "a"})
	if refs := s.git("a", "for-each-ref"); !gitstate.IsRefusal(err) || refs != "" {
		t.Errorf("got %v, and the refs %q", err, refs)
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	s := newScene(t)
	store := s.open("a", gitstate.Options{})
	s.check(store.Do(t.Context(), &put{Files: [][2]string{{"a", "1"}}}, &put{Files: [][2]string{{"format", "4\n"}}}))
	_, readErr := store.Read(gitstate.State)
	for _, err := range []error{readErr, store.Do(t.Context(), &put{})} {
		if _, ok := errors.AsType[*gitstate.FormatError](err); !ok || !strings.Contains(err.Error(), "upgrade Bloom") {
			t.Errorf("got %v", err)
		}
	}
}

func TestALockFileLeftByADeadGitIsCleared(t *testing.T) {
	s := newScene(t)
	store := s.open("a", gitstate.Options{})
	s.check(store.Do(t.Context(), &put{Files: [][2]string{{"a", "1"}}}))
	stale := filepath.Join(s.dir, "a/.git/refs/bloom/state.lock")
	s.check(errors.Join(os.WriteFile(stale, nil, 0o644), os.Chtimes(stale, time.Time{}, time.Now().Add(-time.Minute))))
	s.check(store.Do(t.Context(), &put{Files: [][2]string{{"a", "2"}}}))
	if got := s.git("a", "show", "refs/bloom/state:a"); got != "2" {
		t.Errorf("got %q", got)
	}
}

// The simulation assumes this of a remote; here real git is held to it.
func TestAStolenLockMovesNothing(t *testing.T) {
	for name, options := range map[string]gitstate.Options{"custom": {Remote: "origin"}, "branches": {Remote: "origin", AsBranches: true}} {
		t.Run(name, func(t *testing.T) {
			s, ctx := newScene(t), t.Context()
			slow, quick := s.open("slow", options), s.open("quick", options)
			s.git("slow", "commit", "-q", "--allow-empty", "-m", "Work")
			move := gitstate.Move{Branch: "target", To: gitstate.Hash(s.git("slow", "rev-parse", "HEAD"))}
			lock, err := slow.Acquire(ctx, "target", gitstate.Runner{ID: "slow"}, time.Hour)
			s.check(err)
			if _, err := quick.Acquire(ctx, "target", gitstate.Runner{ID: "quick"}, time.Hour); !errors.Is(err, gitstate.ErrLocked) {
				t.Fatalf("a second holder got %v", err)
			}
			seen, err := quick.Lock("target")
			s.check(errors.Join(err, quick.Break(ctx, seen)))
			if err := slow.Commit(ctx, gitstate.Change{Unlock: lock, Moves: []gitstate.Move{move}}); !errors.Is(err, gitstate.ErrLockLost) {
				t.Errorf("the first holder got %v", err)
			}
			if refs := s.git("origin.git", "for-each-ref"); refs != "" {
				t.Errorf("the remote has %s", refs)
			}
		})
	}
}
