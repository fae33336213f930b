package gate

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
)

// maxFailure is how much of the old tests' output is kept, for whoever has to agree.
const maxFailure = 4 << 10

// testChanges is a change, seen as one to the code and one to what judges the code.
type testChanges struct {
	repo  *git.Repo
	work  ledger.Work
	rules testRules
	// files are the changed ones that hold tests or a runner's settings.
	files []testFile
}

type testFile struct {
	git.Change
	kind kind
	// split is set if only a part of the file is tests or settings. before and after are then its content.
	split         *splitter
	before, after string
}

// oldAndNewTests is the slow gate for work that touches tests or their settings.
func oldAndNewTests(ctx context.Context, candidate *Candidate) (SlowGate, error) {
	base := map[string]string{} // Each recipe that another calls asks for the same files again.
	c := &testChanges{repo: candidate.Repo, work: candidate.Work, rules: rulesFor(candidate.Task, func(file string) string {
		if _, read := base[file]; !read {
			content, _ := candidate.Repo.FileAt(ctx, candidate.Work.Base, file) // Verify fails by itself if its recipe cannot be read.
			base[file] = string(content)
		}
		return base[file]
	})}
	for _, change := range candidate.Changes {
		f := testFile{Change: change}
		if f.kind, f.split = c.rules.kindOf(change.Path); f.split != nil && change.Old != "" && change.New != "" {
			before, beforeErr := candidate.read(change, change.Old)
			after, err := candidate.read(change, change.New)
			if err = cmp.Or(beforeErr, err); err != nil {
				return nil, err
			}
			if f.before, f.after = string(before.content), string(after.content); f.split.part(f.before) != f.split.part(f.after) {
				f.kind = f.split.kind
			}
		}
		if f.kind != code {
			c.files = append(c.files, f)
		}
	}
	if len(c.files) == 0 {
		return nil, nil
	}
	return c.examine, nil
}

// examine runs the old tests on the new code, and the new tests on the old code.
func (c *testChanges) examine(ctx context.Context, v *Verifier, e *ledger.Evidence) error {
	if len(e.Commands) > 0 {
		if err := c.runOldTests(ctx, v, e); err != nil {
			return err
		}
		if err := c.runNewTests(ctx, v, e); err != nil {
			return err
		}
	}
	for _, f := range c.files {
		if f.Old == "" {
			e.AddedTests = append(e.AddedTests, f.Path)
		}
		if f.Old != "" || e.OldTests == ledger.Fail {
			e.ChangedTests = append(e.ChangedTests, f.Path)
		}
	}
	return nil
}

func (c *testChanges) runOldTests(ctx context.Context, v *Verifier, e *ledger.Evidence) error {
	restored, err := c.toRestore(ctx)
	if len(restored) == 0 {
		return err
	}
	commit, err := c.combine(ctx, c.work.Tip, c.work.Base, restored)
	if err != nil {
		return err
	}
	v.announce("running the old tests on the new code")
	failure, err := v.Run(ctx, commit)
	if failure != nil && failure.Outcome == ledger.Failed { // One failure may be bad luck.
		failure, err = v.Run(ctx, commit)
	}
	switch e.OldTests = ledger.Pass; {
	case failure == nil:
		return err
	case failure.Outcome != ledger.Failed:
		return failure
	}
	output := cmp.Or(failure.Feedback, &ledger.Feedback{}).Detail
	e.OldTests, e.Failure = ledger.Fail, strings.TrimSpace(cmp.Or(words.WithoutMiddle(output, maxFailure), failure.Reason))
	return nil
}

// toRestore returns the files of which the run on the old tests gets the base's version. There are none if the base has no tests.
func (c *testChanges) toRestore(ctx context.Context) (restored []testFile, _ error) {
	listed, err := c.repo.Run(ctx, "ls-tree", "-r", "-t", "-z", "--name-only", string(c.work.Base))
	if err != nil {
		return nil, err
	}
	base := git.Fields(listed)
	// Verify cannot pass without a new file or folder that it names, so whoever wrote that command has asked for it.
	askedFor := slices.DeleteFunc(slices.Clone(c.rules.words), func(word string) bool { return slices.Contains(base, word) })
	hadTests := false
	for _, f := range c.files {
		named := f.Old == "" && slices.ContainsFunc(askedFor, func(word string) bool { return strings.HasPrefix(f.Path+"/", word+"/") })
		if !named && !plan.Matches(c.rules.task.Tests.MayChange, f.Path) {
			restored, hadTests = append(restored, f), hadTests || f.Old != "" && (f.kind == test || slices.Contains(c.rules.scripts, f.Path))
		}
	}
	hadTests = hadTests || slices.ContainsFunc(base, func(file string) bool {
		kind, _ := c.rules.kindOf(file)
		return kind == test || path.Ext(file) == ".rs" || slices.Contains(c.rules.scripts, file)
	})
	// A command that was there before the work, as a recipe in a Makefile is, may check the code without any test file.
	if !hadTests && (slices.ContainsFunc(c.files, isNewTest) || !slices.ContainsFunc(restored, func(f testFile) bool { return f.Old != "" })) {
		return nil, nil
	}
	return restored, nil
}

func isNewTest(f testFile) bool { return f.kind == test && f.New != "" }

func (c *testChanges) runNewTests(ctx context.Context, v *Verifier, e *ledger.Evidence) error {
	if !slices.ContainsFunc(c.files, isNewTest) && e.OldTests != ledger.Fail {
		return nil
	}
	commit, err := c.combine(ctx, c.work.Base, c.work.Tip, c.files)
	if err != nil {
		return err
	}
	if differences, err := c.repo.ChangedPaths(ctx, commit, c.work.Tip); len(differences) == 0 { // The code is as it was.
		e.NewTests = ledger.Pass
		return err
	}
	v.announce("running the new tests on the old code")
	failure, err := v.Run(ctx, commit)
	if failure == nil {
		e.NewTests = ledger.Pass
	} else if v.commandFailed && slices.ContainsFunc(c.files, isNewTest) { // A timeout, or a setup that fails, proves nothing.
		e.NewTests = ledger.Fail
	}
	return err
}

// combine returns a commit with the code of one side of the work, and some files' tests and settings as the other side has them.
func (c *testChanges) combine(ctx context.Context, code, tests git.Hash, files []testFile) (git.Hash, error) {
	var whole []string
	parts := map[string]string{}
	for _, f := range files {
		switch {
		case f.split == nil:
			whole = append(whole, f.Path)
		case code == c.work.Tip:
			parts[f.Path] = f.split.with(f.after, f.before)
		default:
			parts[f.Path] = f.split.with(f.before, f.after)
		}
	}
	tree, err := c.repo.MixTrees(ctx, code, tests, whole, parts)
	if err != nil {
		return "", err
	}
	return c.repo.Commit(ctx, git.Commit{Tree: tree, Parents: []git.Hash{code}, Message: "Take the tests of " + tests.Short(), Scratch: true})
}
