package agent

import (
	"path"
	"slices"
	"strings"
)

// Withheld lists the variables that agents do not inherit; * stands for any text.
func Withheld() []string {
	return []string{
		// Forge tokens.
		"GH_TOKEN", "GH_ENTERPRISE_TOKEN", "GITEA_TOKEN", "FORGEJO_TOKEN", "GITLAB_TOKEN", "GL_TOKEN", "CI_JOB_TOKEN", "BLOOM_*TOKEN",
		// The Actions runner's own, GITHUB_TOKEN among them. Some name files that steer later steps.
		"GITHUB_*", "ACTIONS_*", "RUNNER_*", "INPUT_*", "STATE_*",
		// Set in a git hook, these would aim the agent's git at the user's checkout.
		"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_NAMESPACE",
		"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH",
		"GIT_IMPLICIT_WORK_TREE", "GIT_GRAFT_FILE", "GIT_SHALLOW_FILE", "GIT_REPLACE_REF_BASE",
	}
}

// Environ returns base without the Withheld variables, except those that
// passEnv names. Its names may hold a * too.
func Environ(base, passEnv []string) []string {
	withheld := Withheld()
	kept := make([]string, 0, len(base))
	for _, entry := range base {
		name, _, _ := strings.Cut(entry, "=")
		matches := func(pattern string) bool {
			ok, _ := path.Match(pattern, name)
			return ok
		}
		// By RUNNER_TRACKING_ID an Actions runner finds, and ends, the processes that a job has left.
		if name == "RUNNER_TRACKING_ID" || !slices.ContainsFunc(withheld, matches) || slices.ContainsFunc(passEnv, matches) {
			kept = append(kept, entry)
		}
	}
	return kept
}
