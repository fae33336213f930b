package settings_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/bloom/action/internal/command/settings"
	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/testkit/scratch"
)

// workspace returns a folder with a configuration file.
func workspace(t *testing.T, content string) (root string) {
	scratch.Enter(t)
	root = t.TempDir()
	scratch.Must(t, os.WriteFile(filepath.Join(root, config.FileName), []byte(content), 0o644))
	return root
}

func load(t *testing.T, root string) *settings.Files {
	t.Helper()
	files, err := settings.Load(root)
	scratch.Must(t, err)
	return files
}

func TestAnEmptyVariableCountsOnlyForTheRemote(t *testing.T) {
	root := workspace(t, "remote: origin\nlease: 7m\nrefs:\n")
	t.Setenv("BLOOM_REMOTE", "")
	t.Setenv("BLOOM_LEASE", "")
	for _, want := range []settings.Setting{
		{Key: "remote", Value: "", Source: "$BLOOM_REMOTE"},
		{Key: "lease", Value: "7m", Source: config.FileName + ":2"},
		{Key: "refs", Value: string(config.CustomRefs), Source: settings.Default},
	} {
		if got, err := load(t, root).Get(want.Key); got != want || err != nil {
			t.Errorf("got %+v (%v), want %+v", got, err, want)
		}
	}
}

func TestMistakesCanBeMendedOneAtATimeButNotAdded(t *testing.T) {
	root := workspace(t, "lease: soon # why\nrefs: nonsense\n")
	for _, test := range []struct {
		key     string
		values  []string
		refusal string
	}{
		{"lease", []string{"9m"}, ""},
		{"lease", []string{"later"}, "later"},
		{"remote", []string{"two", "words"}, "takes one value"},
		{"leas", []string{"1m"}, `did you mean "lease"`},
	} {
		if err := load(t, root).Set(test.key, test.values); !scratch.Says(err, test.refusal) {
			t.Errorf("%+v gives %v", test, err)
		}
	}
	if got := scratch.Sh(t, root, "cat "+config.FileName); got != "lease: 9m # why\nrefs: nonsense" {
		t.Errorf("the file is\n%s", got)
	}
}

func TestOutsideARepositoryOnlyTheUsersKeysCanBeSet(t *testing.T) {
	scratch.Enter(t)
	t.Chdir(t.TempDir())
	if err := load(t, "").Set("remote", []string{"origin"}); !scratch.Says(err, "belongs in a repository's") {
		t.Errorf("setting the remote gives %v", err)
	}
	scratch.Must(t, load(t, "").Set("agent.claude.models", []string{"one, two", "three"}))
	if got, err := load(t, "").Get("agent.claude.models"); got.Value != "one, two, three" || err != nil {
		t.Errorf("got %+v (%v)", got, err)
	}
}
