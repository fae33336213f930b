package git

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/bloom/action/internal/system/proc"
)

// OpenPrivate returns the repository with the git directory gitDir and the work tree top, whatever
// top/.git says. It commits as r does, and its commands are started by launcher.
func (r *Repo) OpenPrivate(top, gitDir string, launcher proc.Launcher) *Repo {
	return &Repo{
		Top: top, GitDir: gitDir, CommonDir: gitDir, Env: r.Env, origin: r.origin, launcher: launcher,
		committer: r.committer, identity: r.identity, signer: r.signer, changes: &memo[Change]{}, logs: &memo[Commit]{},
	}
}

// Setting is one line of git's configuration.
type Setting struct {
	// Scope is system, global, local or worktree.
	Scope string
	// Key has its section and name in lower case.
	Key, Value string
}

// Settings returns the user's configuration in the order in which git reads it. With
// outside, it is that of a folder outside any repository, where no includeIf applies.
func (r *Repo) Settings(ctx context.Context, outside bool) ([]Setting, error) {
	list := Call{Args: []string{"config", "--list", "-z", "--show-scope"}}
	if outside {
		list.Env = []string{"GIT_DIR=" + os.DevNull}
	}
	out, err := r.Exec(ctx, list)
	var settings []Setting
	for entry := range slices.Chunk(strings.Split(out, "\x00"), 2) {
		if len(entry) < 2 || entry[0] == "command" {
			continue
		}
		key, value, hasValue := strings.Cut(entry[1], "\n")
		if !hasValue {
			value = "true"
		}
		settings = append(settings, Setting{Scope: entry[0], Key: key, Value: value})
	}
	return settings, err
}

// FormatSettings writes settings as a configuration file.
func FormatSettings(settings []Setting) []byte {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	var file bytes.Buffer
	for _, setting := range settings {
		first, last := strings.Index(setting.Key, "."), strings.LastIndex(setting.Key, ".")
		section := setting.Key[:first]
		if first != last {
			section += ` "` + escape(setting.Key[first+1:last]) + `"`
		}
		fmt.Fprintf(&file, "[%s]\n\t%s = \"%s\"\n", section, setting.Key[last+1:], escape(setting.Value))
	}
	return file.Bytes()
}
