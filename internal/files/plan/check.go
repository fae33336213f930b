package plan

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/suggest"
)

func (d *Document) checkTasks() {
	steps := map[string]string{}
	for i, t := range d.Tasks {
		switch first, taken := d.index[t.ID]; {
		case strings.TrimSpace(t.ID) == "":
			d.file.Errorf(d.origins[i].Line(), "this task has no id; add one, as in `id: login`")
		case len(t.ID) > MaxIDLength || strings.ContainsRune(t.ID, 0):
			d.file.Errorf(d.lineOf(i, "id"), "an id is at most %d bytes, none of them NUL", MaxIDLength)
		case taken:
			d.file.Errorf(d.lineOf(i, "id"), "duplicate id %q, first used on line %d; rename one", t.ID, d.lineOf(first, "id"))
		default:
			d.index[t.ID] = i
		}
		for _, step := range t.Steps {
			if owner, taken := steps[step.ID]; taken && (owner != t.ID || d.index[t.ID] == i) {
				d.file.Errorf(d.lineOf(i, "steps"), "duplicate step id %q, also in task %q; rename one", step.ID, owner)
			}
			if steps[step.ID] = t.ID; strings.TrimSpace(step.Instruction) == "" {
				d.file.Errorf(d.lineOf(i, "steps"), "step %q has no instruction", step.ID)
			}
		}
		if line := d.lineOf(i, "max_attempts"); t.MaxAttempts == 0 && d.origins[i].LineOf("max_attempts")+d.defaults.LineOf("max_attempts") > 0 {
			d.file.Errorf(line, "max_attempts must be 1 or more")
		}
		if t.AutoMerge && !t.OpenPR && d.origins[i].LineOf("auto_merge") > 0 {
			d.file.Warnf(d.lineOf(i, "auto_merge"), "auto_merge does nothing without `open_pr: true`")
		}
		if t.Stack && !t.OpenPR && d.origins[i].LineOf("stack") > 0 {
			d.file.Warnf(d.lineOf(i, "stack"), "stack does nothing without `open_pr: true`")
		}
		d.checkTimes(i, t)
		d.checkAgentChoices(i, t)
		d.checkAllPatterns(i, t)
	}
	d.checkBranches()
}

func (d *Document) checkTimes(i int, t *Task) {
	check := func(key, written string) {
		if _, ok := ParseTime(written); written != "" && !ok {
			d.file.Warnf(d.lineOf(i, key), "%s: %q is ignored; write a time as in 2026-01-31T09:30:00Z", key, written)
		}
	}
	check("started_at", t.StartedAt)
	check("completed_at", t.CompletedAt)
	for _, step := range t.Steps {
		check("steps", step.StartedAt)
		check("steps", step.CompletedAt)
	}
}

func (d *Document) checkAllPatterns(i int, t *Task) {
	d.checkPatterns(i, "scope", t.Scope)
	d.checkPatterns(i, "protect", t.Protect)
	d.checkPatterns(i, "copy", t.Copy)
	d.checkPatterns(i, "tests", slices.Concat(t.Tests.Paths, t.Tests.MayChange))
}

func (d *Document) checkPatterns(i int, key string, patterns []string) {
	for _, pattern := range patterns {
		if key != "scope" && key != "tests" && strings.HasPrefix(pattern, "!") || !doublestar.ValidatePattern(pattern) || strings.HasPrefix(path.Clean(pattern)+"/", "../") {
			d.file.Errorf(d.lineOf(i, key, pattern), "%s: %q is not a pattern of paths inside the repository, such as \"api/**\"", key, pattern)
		}
	}
}

func (d *Document) checkBranches() {
	type branch struct{ repo, name string }
	written := map[branch]int{}
	for i, t := range d.Tasks {
		for _, use := range [][2]string{{"branch", t.Branch}, {"base_branch", t.BaseBranch}, {"merge_into", t.MergeInto}} {
			key, name := use[0], use[1]
			if name == "" {
				continue
			}
			line := d.lineOf(i, key)
			if older := d.origins[i].LineOf("worktree"); key == "branch" && older > 0 {
				line = older
			}
			if err := git.CheckBranchName(name); err != nil {
				d.file.Errorf(line, "%s: git refuses %q as a branch name: %v", key, name, err)
			} else if short, prefixed := strings.CutPrefix(name, "origin/"); prefixed {
				d.file.Errorf(line, "%s: %q names the remote's copy of a branch; write %q", key, name, short)
			} else if name == "bloom" || name == "bloom/task" || name == "bloom/plan" || strings.HasPrefix(name+"/", "bloom-refs/") {
				d.file.Errorf(line, "%s: %q clashes with Bloom's own branches; choose another name", key, name)
			} else if written[branch{t.Repo, name}] == 0 {
				written[branch{t.Repo, name}] = line
			}
		}
	}
	for b, line := range written {
		for dir := path.Dir(b.name); dir != "."; dir = path.Dir(dir) {
			if other := written[branch{b.repo, dir}]; other > 0 {
				d.file.Errorf(line, "branch %q clashes with %q on line %d: git cannot keep both; rename one", b.name, dir, other)
			}
		}
	}
}

// CheckNames reports each agent and repository that a task names, and that the given checks refuse.
func (d *Document) CheckNames(agent, repo func(name string) error) {
	agents, repos := map[string]error{"": nil}, map[string]error{"": nil}
	for i, t := range d.Tasks {
		try := func(key, name string, check func(string) error, results map[string]error) {
			if _, known := results[name]; !known {
				results[name] = check(name)
			}
			if err := results[name]; err != nil {
				d.file.Errorf(d.lineOf(i, key), "%v", err)
			}
		}
		try("repo", t.Repo, repo, repos)
		try("agent", t.Agent, agent, agents)
		for _, choice := range t.Fallback {
			try("fallback", choice.Agent, agent, agents)
		}
		for _, choice := range t.Escalate {
			try("escalate", choice.Agent, agent, agents)
		}
		if t.Review != nil && t.Review.Agent != Human {
			try("review", t.Review.Agent, agent, agents)
		}
	}
}

// lookUp returns the position of a task that the i-th one names, and reports it if there is none.
func (d *Document) lookUp(i int, key, id string) (int, bool) {
	// Each hint reads every id, so a file that is wrong throughout gets only the first few.
	const hinted = 50
	at, found := d.index[id]
	if !found {
		var ids []string
		for j := 0; len(d.file.Problems) < hinted && j < len(d.Tasks); j++ {
			if j != i {
				ids = append(ids, d.Tasks[j].ID)
			}
		}
		d.file.Errorf(d.lineOf(i, key, id), "%s: unknown task %q%s", key, id, suggest.Hint(id, ids))
	}
	return at, found
}

// CheckRoots reports each pattern of scope and protect that matches none of the repository's files, and would from the plan's folder.
// files lists them, and is called only if there is a pattern to check.
func (d *Document) CheckRoots(folder string, files func() []string) {
	checked := map[string]bool{}
	for i, t := range d.Tasks {
		for key, patterns := range map[string][]string{"scope": t.Scope, "protect": t.Protect} {
			for _, written := range patterns {
				pattern := strings.TrimPrefix(written, "!")
				if t.Repo != "" || checked[key+pattern] {
					continue
				}
				checked[key+pattern] = true
				matches := func(pattern string) bool {
					return slices.ContainsFunc(files(), func(file string) bool { return Matches([]string{pattern}, file) })
				}
				if meant := folder + "/" + pattern; !matches(pattern) && matches(meant) {
					d.file.Warnf(d.lineOf(i, key, written), "%s: %q matches nothing, since patterns start at the repository's root; did you mean %q?", key, pattern, meant)
				}
			}
		}
	}
}
