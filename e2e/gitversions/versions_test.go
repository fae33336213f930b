//go:build e2e

package gitversions

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/bloom/action/e2e/kit"
)

var transcripts = flag.String("transcripts", "^(seal_.*|run|run_land|run_conflicts|run_rewrite.*|run_user_hooks|remote|hooks|two_weeks)$",
	"a pattern of the transcripts to run; by default those that ask most of git")

func TestTranscriptsPassOnTheOldestAndNewestGit(t *testing.T) {
	for _, tool := range []string{"git-oldest", "git-newest"} {
		t.Run(tool, func(t *testing.T) {
			bin := t.TempDir()
			// A moved conda package finds its helpers only by this variable, which the transcripts' own environment lacks.
			wrapper := fmt.Sprintf("#!/bin/sh\nexport GIT_EXEC_PATH=%q GIT_TEMPLATE_DIR=%q\nexec %q \"$@\"\n",
				kit.Tool(t, tool+"/libexec/git-core"), kit.Tool(t, tool+"/share/git-core/templates"), kit.Tool(t, tool+"/bin/git"))
			if err := os.WriteFile(filepath.Join(bin, "git"), []byte(wrapper), 0o755); err != nil {
				t.Fatal(err)
			}
			test := exec.CommandContext(t.Context(), "go", "test", "-count=1", "./cmd/bloom", "-run", "^TestScript$/"+*transcripts)
			test.Dir, test.Env = "../..", append(os.Environ(), "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
			if output, err := test.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}
