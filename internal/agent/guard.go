package agent

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bloom/action/internal/guard"
	"github.com/bloom/action/internal/sandbox"
	"github.com/bloom/action/internal/system/proc"
)

// GuardNeeds is the `guard` key of an agent's definition. Its paths are as in a [guard.Policy].
type GuardNeeds struct {
	Read []string `yaml:"read"`
	// Write has the CLI's own state, its login included, so that it can renew that in place.
	Write []string `yaml:"write"`
	// Settings are the files among those that can make the CLI run a command. A turn that changes one gets a warning.
	Settings []string `yaml:"settings"`
}

func (n GuardNeeds) paths() []string { return slices.Concat(n.Read, n.Write, n.Settings) }

func (n GuardNeeds) check() error {
	for _, path := range n.paths() {
		if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~/") && !strings.HasPrefix(path, "${") {
			return fmt.Errorf("the path %q must start with /, with ~/, or with a variable as in ${NAME:-~/folder}", path)
		}
	}
	return nil
}

// HasOwnSandbox reports whether the CLI, in its chosen mode, confines its commands in a way that cannot work under the guard.
func (d *Definition) HasOwnSandbox() bool { return d.permissions().OwnSandbox }

// guardNeeds returns the definition's needs. One that names none, and starts a built-in agent's program, has that agent's.
func (d *Definition) guardNeeds() GuardNeeds {
	if len(d.Guard.paths()) == 0 {
		if known, err := readBuiltin(filepath.Base(d.Executable())); err == nil {
			return known.Guard
		}
	}
	return d.Guard
}

// withNeeds adds to a policy the CLI's state, and its program and the files on its command line, which may be in the user's checkout.
func (d *Definition) withNeeds(policy guard.Policy, env []string) guard.Policy {
	needs := d.guardNeeds()
	policy.State = slices.Concat(policy.State, needs.Write)
	policy.Read = slices.Concat(policy.Read, needs.Read, []string{Bloom()})
	if program, err := proc.LookPath(d.Executable(), env); err == nil {
		policy.Read = append(policy.Read, sandbox.Installation(program)...)
	}
	for _, group := range append([]argGroup{d.ExtraArgs}, d.Command...) {
		for _, word := range group {
			if info, err := os.Stat(word); filepath.IsAbs(word) && err == nil && !info.IsDir() {
				policy.Read = append(policy.Read, word)
			}
		}
	}
	return policy
}

// settingsFiles has the content of a CLI's settings, by path.
type settingsFiles map[string]string

// trustedFolder is the note that Codex adds to its settings for each folder that it works in.
var trustedFolder = regexp.MustCompile(`(?m)^\[projects\..*\]\s+trust_level = "\w+"`)

func readSettingsFiles(paths []string) settingsFiles {
	files := settingsFiles{}
	for _, path := range paths {
		content, _ := os.ReadFile(guard.Expand(path)) // A missing file counts as empty.
		files[guard.Expand(path)] = strings.Join(strings.Fields(trustedFolder.ReplaceAllString(string(content), "")), " ")
	}
	return files
}

func (before settingsFiles) changed() []string {
	paths := slices.Sorted(maps.Keys(before))
	now := readSettingsFiles(paths)
	return slices.DeleteFunc(paths, func(path string) bool { return now[path] == before[path] })
}
