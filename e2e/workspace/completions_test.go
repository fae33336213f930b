//go:build e2e

package workspace_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/bloom/action/e2e/kit"
)

// pressTab types a line into an interactive zsh, completes it, and runs it.
const pressTab = `
zmodload zsh/zpty
zpty shell zsh -fi
zpty -w shell 'autoload -U compinit; compinit -u; eval "$(bloom completions zsh)"'
zpty -w shell $'bloom sho\tpro\t--js\t> shown; exit'
while zpty -r shell line; do :; done
cat shown`

func TestShellsCompleteTaskIDs(t *testing.T) {
	t.Parallel()
	for shell, script := range map[string]string{
		"zsh":  pressTab,
		"fish": `bloom completions fish | source; complete -C 'bloom show pro'`,
	} {
		t.Run(shell, func(t *testing.T) {
			u := kit.NewUser(t)
			program, err := exec.LookPath(shell)
			if err != nil {
				t.Fatal(err)
			}
			u.Install(program)
			repo := u.Repo("app", map[string]string{"tasks.yaml": "tasks: [{id: login}, {id: profile page}]"})
			if got := u.Run(repo, shell, "-c", script); !strings.Contains(got, "profile page") || strings.Contains(got, "login") {
				t.Errorf("the completion led to %q", got)
			}
		})
	}
}
