// Package check puts any branch through the gates that a task's work passes. It needs no plan, state or model, and moves no ref.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/files/toolchain"
	"github.com/bloom/action/internal/files/yamlfile"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/gate"
	"github.com/bloom/action/internal/work/job"
	"github.com/bloom/action/internal/work/machine"
	"github.com/bloom/action/internal/work/secrets"
)

// Options say what to check.
type Options struct {
	// Revision is HEAD if it is empty, and Base the default branch.
	Revision, Base string
	// Name and BaseName, if set, are what the report calls those two.
	Name, BaseName string
	// Reviewer names an agent that judges the change too.
	Reviewer string
	// Log gets the output of commands, and Progress is told of each run that begins.
	Log      io.Writer
	Progress func(string)
}

// checker is the state of one [Run].
type checker struct {
	Options
	env    machine.Env
	repo   *repos.Repo
	report *Report
	// board and task hold the settings of the base, and config is its bloom.config.yaml.
	board  *ledger.Board
	task   *plan.Task
	config config.Workspace
	// work is the change as it would land, and commits are its own.
	work    ledger.Work
	commits []git.Commit
}

func open(p *project.Project, options Options) *checker {
	events := func(e event.Event) { options.Progress(e.Message) }
	return &checker{Options: options, env: machine.NewEnv(p, "", events), repo: p.Home, report: &Report{Gates: []Gate{}, Warnings: []string{}}}
}

// Run checks a revision. An error means that it could not.
func Run(ctx context.Context, p *project.Project, options Options) (*Report, error) {
	c := open(p, options)
	defer c.env.Pool.Close()
	if err := c.findChange(ctx); err != nil {
		return nil, err
	}
	if err := c.readSettings(ctx, c.report.Base); err != nil {
		return nil, err
	}
	for _, step := range []func(context.Context) error{c.checkFiles, c.checkSecrets, c.runTests, c.review} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	c.report.conclude(c.env.Redact)
	return c.report, nil
}

func (c *checker) resolve(ctx context.Context, name string) (git.Hash, error) {
	commit, err := c.repo.Resolve(ctx, name)
	if err == nil && commit == "" {
		err = fmt.Errorf("this repository has no commit %q; fetch it, or name another", name)
	}
	return commit, err
}

// findChange works out the two ends, and what the base would hold after a merge.
func (c *checker) findChange(ctx context.Context) (err error) {
	r := c.report
	r.Name = cmp.Or(c.Revision, c.repo.CurrentBranch(), "HEAD")
	if r.Commit, err = c.resolve(ctx, cmp.Or(c.Revision, "HEAD")); err != nil {
		return err
	}
	if r.BaseName = c.Base; c.Base == "" {
		if r.BaseName, err = c.usualBase(ctx); err != nil {
			return err
		}
	}
	if r.Base, err = c.resolve(ctx, r.BaseName); err != nil && c.Base == "" {
		return fmt.Errorf("%s has no earlier commit to be compared with; commit a change first, or in a shallow clone run `git fetch --unshallow`", r.Name)
	} else if err != nil {
		return err
	}
	r.Name, r.BaseName = cmp.Or(c.Name, r.Name), cmp.Or(c.BaseName, r.BaseName)
	fork, err := c.repo.MergeBase(ctx, r.Base, r.Commit)
	if fork == "" {
		return cmp.Or(err, fmt.Errorf("%s and %s have no commit in common; in a shallow clone, run `git fetch --unshallow`", r.Name, r.BaseName))
	}
	if c.commits, err = c.repo.Log(ctx, []git.Hash{r.Commit}, []git.Hash{r.Base}); err != nil {
		return err
	}
	r.Commits, c.work = len(c.commits), ledger.Work{Base: fork, Tip: r.Commit}
	if clean, err := c.repo.Clean(ctx); c.Revision == "" && !clean && err == nil {
		r.Warnings = append(r.Warnings, "what you have not committed is not checked")
	}
	if fork == r.Base || fork == r.Commit {
		return nil
	}
	tree, conflicts, err := c.repo.MergeTree(ctx, r.Base, r.Commit)
	if len(conflicts) > 0 {
		r.Warnings = append(r.Warnings, "it conflicts with "+r.BaseName+" in "+words.Some(conflicts)+", so it is checked without the newer commits of that")
	} else if err == nil {
		c.work.Base = r.Base
		c.work.Tip, err = c.repo.Commit(ctx, git.Commit{Tree: tree, Parents: []git.Hash{r.Base, r.Commit}, Message: "Merge " + r.Name, Scratch: true})
	}
	return err
}

// usualBase is the default branch, or the remote's copy of it. For a commit that both have, it is that commit's
// parent, unless the user is on a new branch that has no commit of its own yet.
func (c *checker) usualBase(ctx context.Context) (string, error) {
	name, current := c.defaultBranch(ctx), c.repo.CurrentBranch()
	bases := c.namesOf(name)
	if len(bases) == 0 {
		return "", fmt.Errorf("cannot tell which branch %s is to be merged into; name it with --base", c.report.Name)
	}
	onOtherBranch := c.Revision == "" && current != "" && current != name
	for _, base := range bases {
		tip, err := c.resolve(ctx, base)
		if err != nil {
			return "", err
		}
		if has, err := c.repo.Contains(ctx, tip, c.report.Commit); !has || onOtherBranch || err != nil {
			return base, err
		}
	}
	return c.report.Name + "~", nil
}

// defaultBranch is the remote's HEAD, else the only branch with a usual name, else "". Unlike [repos.Repo.DefaultBranch], it
// never goes by what is checked out: that is often the branch to be checked, and a base that has part of the change hides that part.
func (c *checker) defaultBranch(ctx context.Context) string {
	name := c.repo.RemoteDefault(ctx)
	usual := slices.DeleteFunc([]string{"main", "master", "trunk", "develop"}, func(name string) bool { return len(c.namesOf(name)) == 0 })
	if name == "" && len(usual) == 1 {
		return usual[0]
	}
	return name
}

// namesOf returns the names under which this clone has a branch, with the remote's copy first.
func (c *checker) namesOf(branch string) (names []string) {
	for _, ref := range []string{c.repo.TrackingRef(branch), git.Heads + branch} {
		if tip, _ := c.repo.Ref(ref); tip != "" && branch != "" { // A ref that cannot be read is no base.
			names = append(names, strings.SplitN(ref, "/", 3)[2])
		}
	}
	return names
}

// readSettings takes the defaults that a job would get at a commit. Those of the change itself count for nothing.
func (c *checker) readSettings(ctx context.Context, commit git.Hash) error {
	read := func(ctx context.Context, file string) ([]byte, error) { return c.repo.FileAt(ctx, commit, file) }
	settings, settingsErr := read(ctx, config.FileName)
	content, err := project.ReadDefaults(ctx, read, project.DefaultFile)
	if err = cmp.Or(settingsErr, err); err != nil {
		return err
	}
	var problems yamlfile.Problems
	if c.config, problems = config.ParseWorkspace(config.FileName, settings); problems.Err() != nil {
		return problems.Err()
	}
	if content == nil || plan.Foreign(project.DefaultFile, content) {
		content = []byte(project.NoDefaults)
	}
	return c.useSettings(content, c.config.DefaultsText)
}

func (c *checker) useSettings(planFile []byte, defaults string) error {
	additions := plan.Additions{Job: &plan.JobOptions{}, Tasks: []plan.Added{{ID: "check", Text: "Check"}}, Inherited: plan.Inherited{Defaults: defaults}}
	compiled, err := plan.ParseWith(project.DefaultFile, planFile, additions).Compile()
	if err == nil {
		c.board, c.task = project.Draft(compiled, project.DefaultFile), new(*compiled.Task(0))
	}
	return err
}

// noteRefusal puts a gate's refusal in the report under a name, and returns any other error.
func (c *checker) noteRefusal(name string, err error) error {
	if refusal, refused := errors.AsType[*job.Ending](err); refused {
		c.report.add(Gate{Name: name, Status: Failed, Text: refusal.Reason})
		return nil
	}
	return err
}

func (c *checker) checkFiles(ctx context.Context) error {
	candidate, err := gate.Open(ctx, c.repo.Repo, c.task, c.work)
	if err != nil {
		return err
	}
	defer candidate.Close()
	c.report.Files = len(candidate.Changes)
	if err := c.noteRefusal("files", gate.Always(ctx, candidate)); err != nil {
		return err
	}
	protect := Gate{Name: "protect", Status: Passed, Text: "no protected file is changed"}
	for _, change := range candidate.Changes {
		if plan.Matches(c.task.Protect, change.Path) {
			protect.Status, protect.Text = Failed, "it changes protected files ("+strings.Join(c.task.Protect, ", ")+")"
			protect.Findings = append(protect.Findings, Finding{File: change.Path, Text: "is protected"})
		}
		if change.Path == config.FileName {
			c.report.Warnings = append(c.report.Warnings, "it changed "+change.Path+", which counts only once it is on "+c.report.BaseName)
		}
	}
	if len(c.task.Protect) > 0 {
		c.report.add(protect)
	}
	warnings, err := gate.Warnings(candidate)
	for _, warning := range warnings {
		c.report.Warnings = append(c.report.Warnings, warning.Text)
	}
	return err
}

func (c *checker) checkSecrets(ctx context.Context) error {
	copied, err := c.copied(ctx)
	if err != nil {
		return err
	}
	copier := work.Task{Repo: c.repo, Def: &plan.Task{Copy: copied}}
	check := secrets.Check{Repo: c.repo.Repo, Known: copier.Redactor(ctx), Allow: c.task.Secrets.Allow, Copied: copied, Public: []git.Hash{c.report.Base}}
	found, err := check.History(ctx, c.commits)
	result := Gate{Name: "secrets", Status: Passed, Text: "none in " + words.Count(len(c.commits), "commit", "commits")}
	for _, f := range found {
		finding := Finding{File: f.Where, Text: f.What}
		if at := strings.LastIndex(f.Where, ":"); at > 0 {
			if line, err := strconv.Atoi(f.Where[at+1:]); err == nil {
				finding.File, finding.Line = f.Where[:at], line
			}
		}
		result.Status, result.Text, result.Findings = Failed, "its commits hold what must not be pushed", append(result.Findings, finding)
	}
	c.report.add(result)
	return err
}

func (c *checker) runTests(ctx context.Context) error {
	found := len(c.board.NoVerify) > 0
	if found {
		project, err := toolchain.At(ctx, c.repo.Repo, c.report.Base)
		if err != nil {
			return err
		}
		c.task.UseFound(project)
	}
	slow, err := gate.FindSlowGates(ctx, c.repo.Repo, c.task, c.work)
	if err != nil {
		return err
	}
	verifier, err := c.env.Unclaimed(c.board, c.repo, c.task, c.Log)
	if err != nil {
		return err
	}
	defer verifier.Close(ctx)
	if verifier.Announce = c.Progress; slow != nil {
		verifier.Varying = slow.Paths
	}
	if passes, err := c.verify(ctx, verifier, found); !passes {
		return err
	}
	var evidence *ledger.Evidence
	if slow != nil {
		if evidence, err = slow.Run(ctx, verifier); err != nil {
			return c.noteRefusal("evidence", err)
		}
		evidence.NeedsAgreement = evidence.OldTests == ledger.Fail
	}
	tree, err := c.repo.TreeOf(ctx, c.work.Tip)
	c.report.addEvidence(evidence.Passed(c.task.Verify, tree))
	return err
}

// verify reports whether the change passes, or has nothing to pass. Commands that Bloom has only found do not count if the base fails them too.
func (c *checker) verify(ctx context.Context, verifier *gate.Verifier, found bool) (bool, error) {
	setIt := "set defaults.verify in " + config.FileName + " on " + strings.TrimSuffix(c.report.BaseName, "~")
	result := Gate{Name: "verify", Status: Skipped, Text: "Bloom finds no tests to run; " + setIt}
	defer func() { c.report.add(result) }()
	if len(c.task.Verify) == 0 {
		if !found {
			result.Text = "it is turned off"
		}
		return true, nil
	}
	commands := "`" + strings.Join(c.task.Verify, "; ") + "`"
	c.Progress("running " + commands)
	failure, err := verifier.Run(ctx, c.work.Tip)
	if result.Status, result.Text = Passed, commands+" passes"; failure == nil {
		return err == nil, err
	}
	result.Status, result.Text, result.Output = Failed, failure.Reason, ""
	if failure.Feedback != nil {
		result.Text, result.Output = strings.TrimPrefix(failure.Feedback.Summary, "verify failed: "), failure.Feedback.Detail
	}
	c.Progress("running it on " + c.report.BaseName + " too")
	before, err := verifier.Run(ctx, c.work.Base)
	if before != nil {
		result.Text += ", and it fails on " + c.report.BaseName + " too"
	}
	if before != nil && found {
		result.Status, result.Text, c.task.Verify = Skipped, result.Text+"; "+setIt, nil
		c.report.Evidence = new(ledger.Evidence).Passed(nil, "")
	}
	return false, err
}
