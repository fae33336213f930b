package main

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bloom/action/internal/testkit/scratch"
)

var (
	// tutorialBlock matches a file to write, or commands with their output.
	tutorialBlock = regexp.MustCompile("(?ms)^```(?:yaml title=\"(.+?)\"|console)\n(.*?)^```$")
	// varying matches what differs from run to run: times of day, hashes and durations.
	varying    = regexp.MustCompile(`\b\d\d:\d\d:\d\d\b|\b[0-9a-f]{7,8}\b|\bin [\d.]+m?s\b`)
	questionID = regexp.MustCompile(`\bq-\w+`)
)

// TestTutorial types the tutorial's commands, and compares what they print. In its output, a line of three dots stands for any lines.
func TestTutorial(t *testing.T) {
	t.Parallel()
	bin, _, _ := strings.Cut(os.Getenv("PATH"), string(os.PathListSeparator))
	dir, env, asked := t.TempDir(), scratch.Env(t, bin, scratch.Tools(t)), ""
	blocks := tutorialBlock.FindAllStringSubmatch(readText(t, repositoryRoot+"/docs/tutorial.md"), -1)
	if len(blocks) == 0 {
		t.Fatal("the tutorial has no commands")
	}
	for _, block := range blocks {
		if name := block[1]; name != "" {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(block[2]), 0o644); err != nil {
				t.Fatal(err)
			}
			continue
		}
		for _, entry := range strings.Split("\n"+block[2], "\n$ ")[1:] {
			line, want, _ := strings.Cut(entry, "\n")
			if folder, ok := strings.CutPrefix(line, "cd "); ok {
				dir = filepath.Join(dir, folder)
				continue
			}
			command := exec.CommandContext(t.Context(), "sh", "-c", questionID.ReplaceAllString(line, asked))
			command.Dir, command.Env = dir, env
			output, _ := command.CombinedOutput() // Some commands fail on purpose, and their output says so.
			asked = cmp.Or(questionID.FindString(string(output)), asked)
			if !outputPattern(want).MatchString(withoutVarying(string(output))) {
				t.Fatalf("$ %s\n%s\nThe tutorial has:\n%s", line, output, want)
			}
		}
	}
}

func withoutVarying(output string) string {
	return varying.ReplaceAllString(questionID.ReplaceAllString(strings.TrimSpace(output), "q"), "") + "\n"
}

func outputPattern(want string) *regexp.Regexp {
	return regexp.MustCompile(`\A` + strings.ReplaceAll(regexp.QuoteMeta(withoutVarying(want)), "\\.\\.\\.\n", "(?:.*\n)*") + `\z`)
}

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
