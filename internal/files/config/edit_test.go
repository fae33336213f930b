package config

import (
	"strings"
	"testing"

	"gopkg.in/yaml.v3"
	"pgregory.net/rapid"

	"github.com/bloom/action/internal/files/yamlfile"
	"github.com/bloom/action/internal/testkit/property"
)

func TestAnEditKeepsTheRestOfTheFile(t *testing.T) {
	files := []string{
		"", "# only a comment", "---\n# nothing yet\n", "---\nother: kept # one\n...\n", "  other: kept # one\n  a: 1 # two\n", "{other: kept} # one\n",
		"\ufeffother: kept\r\na: # one\r\n", "a: text # one\nother: kept", "a: |\n  long\n\n  text\n\n# one\nother: kept\n",
		"# one\na:\n  # two\n  b: [x] # three\n  c: 1\n  # four\n\n# five\nother: kept\n", "x-shared: &s kept\na: {b: 1} # one\nother: *s\n",
	}
	property.Check(t, func(t *rapid.T) {
		before := rapid.SampledFrom(files).Draw(t, "file")
		path := rapid.SampledFrom([][]string{{"a"}, {"a", "b"}, {"a", "b", "c"}, {"z", "y"}}).Draw(t, "path")
		value := rapid.StringMatching(`no|1\.10|~|[a-z]([ -~\n]{0,12}[a-z])?`).Draw(t, "value")
		after, err := splice("config.yaml", []byte(before), path[0], func(entry *yaml.Node) { put(entry, path, scalar(value)) })
		if err != nil {
			t.Fatal(err)
		}
		file := yamlfile.Parse("config.yaml", after)
		if got := LookUp(file.Root, path...); got == nil || got.Value != value || got.Tag != "!!str" {
			t.Fatalf("the value does not read back from:\n%s", after)
		}
		if other := LookUp(file.Root, "other"); strings.Contains(before, "other") && (other == nil || other.Value != "kept") {
			t.Fatalf("another key is lost:\n%s", after)
		}
		for line := range strings.Lines(before) {
			// Comments go with a mapping that a plain value replaces.
			replaced := len(path) == 1 && strings.HasPrefix(line, "  ") && strings.Contains(before, "\na:\n")
			if _, comment, found := strings.Cut(line, "#"); found && !replaced && !strings.Contains(string(after), "# "+strings.TrimSpace(comment)) {
				t.Fatalf("the comment %q is lost:\n%s", comment, after)
			}
		}
	})
}

func FuzzParseAndEdit(f *testing.F) {
	f.Add([]byte("remote: origin # one\nlease: 2m\nrepos:\n  - {name: api, url: x}\nagents:\n  mine: {command: [sh]}\n"))
	f.Add([]byte("---\ngitProtocol: HTTPS\nnotify: |\n  say\n\n# two\nagent:\n  claude: &c {models: [a]}\n  codex: *c\n...\n"))
	f.Add([]byte("?"))
	f.Fuzz(func(t *testing.T, data []byte) {
		workspace, problems := ParseWorkspace("f", data)
		user, userProblems := ParseUser("f", data)
		after, err := splice("f", data, "notify", func(entry *yaml.Node) { put(entry, []string{"notify"}, scalar("new")) })
		if problems.Err() != nil || userProblems.Err() != nil || err != nil {
			return
		}
		edited, problems := ParseUser("f", after)
		if problems.Err() != nil { // Such an edit is refused.
			return
		}
		kept, _ := ParseWorkspace("f", after)
		if edited.Notify != "new" || edited.GitProtocol != user.GitProtocol || kept.Remote != workspace.Remote || len(kept.Repos) != len(workspace.Repos) {
			t.Fatalf("setting notify turned %q into %q", data, after)
		}
	})
}
