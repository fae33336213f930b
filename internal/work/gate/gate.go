// Package gate accepts or refuses a task's work, and finds what a person should know about it.
package gate

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work/job"
)

// maxText is the size above which a file is not searched for conflict markers or tests.
const maxText = 4 << 20

// Candidate is work to be judged: a task's, or a branch that is being checked.
type Candidate struct {
	Repo *git.Repo
	Task *plan.Task
	Work ledger.Work
	// Changes are those from the work's base to its tip.
	Changes []git.Change

	// peek returns the size of a file of the work, and its content unless that is larger than limit.
	peek  func(object git.Hash, limit int) (size int, content []byte, err error)
	close func()
	files map[git.Hash]file
}

// Open reads what some work changes. The caller closes the candidate.
func Open(ctx context.Context, repo *git.Repo, task *plan.Task, w ledger.Work) (*Candidate, error) {
	changes, err := repo.ChangedPaths(ctx, w.Base, w.Tip)
	if err != nil {
		return nil, err
	}
	objects := repo.ObjectReader()
	return &Candidate{Repo: repo, Task: task, Work: w, Changes: changes, peek: objects.Peek, close: objects.Close}, nil
}

// Close ends the process that reads the candidate's files.
func (c *Candidate) Close() { c.close() }

type file struct {
	size    int
	content []byte
	// program says that it is a compiled program.
	program bool
}

// read returns one side of a change. A side that is missing, binary or huge has no content.
func (c *Candidate) read(change git.Change, object git.Hash) (file, error) {
	if known, found := c.files[object]; found || object == "" || change.Mode == git.SubmoduleMode {
		return known, nil
	}
	size, content, err := c.peek(object, maxText)
	if errors.Is(err, git.ErrMissingObject) && object == change.Old { // The old entry was a submodule, whose commit this repository lacks.
		return file{}, nil
	}
	program := bytes.HasPrefix(content, []byte(elf.ELFMAG))
	if bytes.IndexByte(content, 0) >= 0 {
		content = nil
	}
	if c.files == nil || len(c.files) > 64 { // Several checks read the same file, one right after the other.
		c.files = map[git.Hash]file{}
	}
	c.files[object] = file{size, content, program}
	return c.files[object], err
}

// Gate is one check of a candidate. It refuses with a [*job.Ending]; any other error means that it could not tell.
type Gate func(context.Context, *Candidate) error

// Always is the gates that no work is excused from. Sealing and `bloom check` both call it, so a new gate is added here alone.
func Always(ctx context.Context, c *Candidate) error { return Check(ctx, c, markers, caseTwins) }

// Check passes a candidate through the gates, and stops at the first that refuses it.
func Check(ctx context.Context, c *Candidate, gates ...Gate) error {
	for _, gate := range gates {
		if err := gate(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

// refusePaths is the gate that refuses a change of any path for which forbidden is true.
func refusePaths(why string, forbidden func(path string) bool) Gate {
	return func(_ context.Context, c *Candidate) error {
		var paths []string
		for _, change := range c.Changes {
			if forbidden(change.Path) {
				paths = append(paths, change.Path)
			}
		}
		if len(paths) == 0 {
			return nil
		}
		return job.FailWith(briefing.ScopeViolated, "it changed "+words.Some(paths)+", "+why, job.Clip(strings.Join(paths, "\n")))
	}
}

// Scopes returns the gates that keep a task's changes within its scope, and that of each prompt that it ran with.
func Scopes(t *plan.Task, prompts []briefing.TaskPrompt) []Gate {
	var gates []Gate
	within := func(what string, patterns []string) {
		gates = append(gates, refusePaths("outside "+what, func(path string) bool { return !plan.Matches(patterns, path) }))
	}
	if len(t.Scope) > 0 {
		within("its scope ("+strings.Join(t.Scope, ", ")+")", t.Scope)
	}
	for _, prompt := range prompts {
		if prompt.Mode == "ask" {
			within("what the prompt "+prompt.ID+" allows (mode: ask changes no file)", nil)
		} else if len(prompt.Scope) > 0 {
			within("the scope of the prompt "+prompt.ID+" ("+strings.Join(prompt.Scope, ", ")+")", prompt.Scope)
		}
	}
	return gates
}

// Protect is the gate for a task's `protect`.
func Protect(t *plan.Task) Gate {
	return refusePaths("which is protected ("+strings.Join(t.Protect, ", ")+")", func(path string) bool { return plan.Matches(t.Protect, path) })
}

// Steering protects the files and folders that steer Bloom, unless the task's scope names them. A wildcard alone names nothing.
func Steering(t *plan.Task, steering []string) Gate {
	return refusePaths("which steers Bloom; only a task whose scope names that may change it", func(file string) bool {
		for _, name := range steering {
			first, _, _ := strings.Cut(name, "/")
			named := slices.ContainsFunc(t.Scope, func(pattern string) bool {
				mentions := strings.Contains(pattern, path.Base(name)) || first == ".bloom" && strings.Contains(pattern, first)
				return mentions && !strings.HasPrefix(pattern, "!") && plan.Matches([]string{pattern}, file)
			})
			if strings.HasPrefix(file+"/", name+"/") && !named {
				return true
			}
		}
		return false
	})
}

// markers refuses files that have more conflict markers than they had. Some, such as the tests of a merge tool, are meant to hold a few.
func markers(_ context.Context, c *Candidate) error {
	var marked []string
	for _, change := range c.Changes {
		more, err := c.gains(change, countMarkers)
		if err != nil {
			return err
		}
		if more {
			marked = append(marked, change.Path)
		}
	}
	if len(marked) > 0 {
		return Unresolved(marked)
	}
	return nil
}

// Unresolved is the refusal of work that has conflicts left in some files.
func Unresolved(files []string) *job.Ending {
	return job.Fail("the merge conflict in %s is not resolved", words.Some(files))
}

// gains reports whether a change leaves more of something in its file than there was.
func (c *Candidate) gains(change git.Change, count func([]byte) int) (bool, error) {
	after, err := c.read(change, change.New)
	if err != nil || count(after.content) == 0 {
		return false, err
	}
	before, err := c.read(change, change.Old)
	return count(after.content) > count(before.content), err
}

var marker = regexp.MustCompile(`(?m)^(<{7,}|>{7,}) `)

// countMarkers counts a longer marker, from the attribute conflict-marker-size, only if the line between the sides is there too.
func countMarkers(content []byte) (n int) {
	if !bytes.Contains(content, []byte("<<<<<<< ")) && !bytes.Contains(content, []byte(">>>>>>> ")) {
		return 0
	}
	for _, found := range marker.FindAllSubmatch(content, -1) {
		if size := len(found[1]); size == 7 || bytes.Contains(content, []byte("\n"+strings.Repeat("=", size))) {
			n++
		}
	}
	return n
}
