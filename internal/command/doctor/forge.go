package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/files/workflows"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/prs"
)

// forgeCheck examines the forge of one repository, for the unfinished tasks that work in it.
type forgeCheck struct {
	*examination
	project *project.Project
	repo    *repos.Repo
	name    string
	tasks   []plannedTask
	client  *prs.Client
}

// plannedTask is a task with the id of its plan.
type plannedTask struct {
	*plan.Task
	planID string
}

func opensPull(t plannedTask) bool  { return t.OpenPR }
func autoMerges(t plannedTask) bool { return t.OpenPR && t.AutoMerge }

func (c *forgeCheck) run(ctx context.Context, offline bool) {
	opensPulls := slices.ContainsFunc(c.tasks, opensPull)
	if w := c.workflow(); w != "" && !strings.Contains(w, "/setup@") && slices.ContainsFunc(c.tasks, func(t plannedTask) bool { return t.Sandbox != nil }) {
		c.add("actions", Advice, "the workers of "+workflows.Bloom+" run in a container, where every sandboxed task will fail", "delete that file, and run `bloom init --github`")
	}
	if c.repo.RemoteURL(ctx, c.repo.Origin()) == "" && !opensPulls {
		return
	}
	if opensPulls && c.workflow() != "" {
		c.checkWorkflows()
	}
	forge, err := c.project.Forge(ctx, c.repo)
	switch {
	case errors.Is(err, prs.ErrNoToken):
		cause, fix, _ := strings.Cut(err.Error(), ": ")
		c.add("token", levelIf(opensPulls), fmt.Sprintf("%s, which pull requests in %s need", cause, c.name), fix)
	case err != nil && opensPulls:
		c.add("token", Advice, fmt.Sprintf("Bloom cannot open pull requests in %s: %v", c.name, err), "set forge.kind, open them yourself, or use merge_into in place of open_pr")
	case err != nil:
	case offline:
		c.add("token", OK, "there is one for pull requests in "+c.name+"; it was not tried", "")
	default:
		c.client = forge
		if c.tryToken(ctx) {
			c.checkRules(ctx)
		}
	}
}

// workflow returns the text of Bloom's workflow, or "" if the repository's tasks do not run in Actions.
func (c *forgeCheck) workflow() string {
	if c.repo != c.project.Home {
		return ""
	}
	text, _ := os.ReadFile(c.project.Path(workflows.Bloom)) // Most repositories have no workflow of Bloom's.
	return string(text)
}

// tryToken reports whether the forge takes the token at all.
func (c *forgeCheck) tryToken(ctx context.Context) bool {
	opensPulls := slices.ContainsFunc(c.tasks, opensPull)
	trial := prs.Trial{Branch: c.repo.DefaultBranch(ctx)}
	if pushed, _ := c.repo.OnDefaultBranch(ctx, workflows.Bloom); pushed != nil && c.repo.Remote != "" {
		trial.Workflow = path.Base(workflows.Bloom)
	}
	results, err := c.client.TryToken(ctx, trial)
	if err != nil {
		c.add("token", levelIf(opensPulls), "in "+c.name+": "+err.Error(), "see that the forge can be reached, and that the token is valid for this repository")
		return false
	}
	var granted []string
	for _, access := range results {
		switch {
		case access.Err == nil:
			granted = append(granted, string(access.Need))
		case errors.Is(access.Err, prs.ErrDenied):
			c.reportDenied(access)
		default:
			c.add("token", Advice, "in "+c.name+", Bloom could not try to "+access.Err.Error(), "run `bloom doctor` again")
		}
	}
	if len(granted) > 0 {
		c.add("token", OK, "in "+c.name+" it can "+strings.Join(granted, "; "), "")
	}
	if expiry, _ := c.client.TokenExpiry(ctx); !expiry.IsZero() && time.Until(expiry) < 7*24*time.Hour {
		c.add("token", Advice, "it expires on "+expiry.Local().Format("2 January at 15:04"), "renew it before a long run")
	}
	return true
}

func (c *forgeCheck) reportDenied(access prs.Access) {
	detail, fix := "in "+c.name+" it cannot "+string(access.Need), "give it "+access.Permission
	if strings.Contains(access.Err.Error(), "Settings > Actions") {
		_, fix, _ = strings.Cut(access.Err.Error(), "; ")
	}
	needed := false
	switch access.Need {
	case prs.NeedReadPulls, prs.NeedOpenPulls:
		needed = slices.ContainsFunc(c.tasks, opensPull)
	case prs.NeedMerge:
		needed = slices.ContainsFunc(c.tasks, autoMerges)
	case prs.NeedWriters:
		detail += ", so commands in comments are left alone"
	case prs.NeedCheckRuns:
		detail += ", so Bloom reads the jobs of Actions instead, and agents do not hear of other apps' failed checks"
		fix += ", which only a GitHub App's token or a classic one can have"
	}
	c.add("token", levelIf(needed), detail, fix)
}

func (c *forgeCheck) checkRules(ctx context.Context) {
	byTarget := map[string][]plannedTask{}
	var targets []string
	for _, task := range c.tasks {
		target := task.Target(task.planID, c.repo.DefaultBranch(ctx))
		if byTarget[target] == nil {
			targets = append(targets, target)
		}
		byTarget[target] = append(byTarget[target], task)
	}
	for _, target := range targets {
		rules, err := c.client.Rules(ctx, target)
		if err != nil {
			c.add("rules", Advice, err.Error(), "run `bloom doctor` again")
			continue
		}
		findings := judgeRules(target, rules, byTarget[target], c.signsCommits(ctx))
		findings = append(findings, judgeRulesForJobs(target, rules, byTarget[target], c.workflow())...)
		c.findings = append(c.findings, findings...)
		switch {
		case rules.Partial:
			c.add("rules", Advice, target+" may have rules that only an administrator's token can read", "look at its branch protection on the forge")
		case len(findings) == 0:
			c.add("rules", OK, "the plan fits the rules of "+target, "")
		}
	}
}

func (c *forgeCheck) signsCommits(ctx context.Context) bool {
	value, _ := c.repo.Run(ctx, "config", "--show-scope", "--type=bool", "--get-all", "commit.gpgSign")
	signs := false
	for line := range strings.Lines(value) {
		// Bloom's own git commands set it on the command line, which says nothing of the user.
		if scope, setting, _ := strings.Cut(strings.TrimSpace(line), "\t"); scope != "command" {
			signs = setting == "true"
		}
	}
	return signs
}

// judgeRules returns what is wrong with the tasks that go to a branch, given its rules.
func judgeRules(branch string, rules prs.Rules, tasks []plannedTask, signs bool) (findings []Finding) {
	add := func(broken func(plannedTask) bool, rule, fix string) {
		var ids []string
		for _, task := range tasks {
			if broken(task) {
				ids = append(ids, task.ID)
			}
		}
		if len(ids) > 0 {
			findings = append(findings, Finding{"rules", Advice, branch + " " + rule + ", which will stop " + words.Some(ids), fix})
		}
	}
	add(func(t plannedTask) bool { return rules.PullRequest && !t.OpenPR },
		"takes changes only through a pull request", "set `open_pr: true`, or leave out merge_into")
	add(func(t plannedTask) bool {
		return rules.LinearHistory && !t.OpenPR && t.Land != plan.Squash && t.Land != plan.Rebase
	},
		"takes no merge commits", "set `land: squash` or `land: rebase` under defaults")
	if len(rules.Methods) > 0 && !rules.MergeQueue {
		add(func(t plannedTask) bool {
			return autoMerges(t) && t.Land != "" && !slices.Contains(rules.Methods, prs.MergeMethod(t.Land))
		},
			"does not take pull requests in the way that `land` names", fmt.Sprintf("set `land: %s` under defaults", rules.Methods[0]))
	}
	add(func(plannedTask) bool { return rules.SignedCommits && !signs },
		"takes only signed commits", "set commit.gpgSign and user.signingKey in git, with a key that the forge knows")
	return findings
}

var signsInJob = regexp.MustCompile(`(?i)gpg_?sign`)

// judgeRulesForJobs returns the rules of a branch that a job cannot meet, although this machine can.
func judgeRulesForJobs(branch string, rules prs.Rules, tasks []plannedTask, workflow string) (findings []Finding) {
	if workflow == "" {
		return nil
	}
	if rules.SignedCommits && !signsInJob.MatchString(workflow) {
		findings = append(findings, Finding{"rules", Advice, branch + " refuses what is not signed, and a job has no signing key",
			"run the workers on the runner, after a step that imports a key and sets commit.gpgSign"})
	}
	if rules.MergeQueue && slices.ContainsFunc(tasks, autoMerges) {
		findings = append(findings, Finding{"rules", Advice, branch + " has a merge queue, which auto_merge cannot use with a job's own token",
			"if you have not yet, give the workflow another `github-token`; the one that `bloom init --github` writes reads the secret BLOOM_GITHUB_TOKEN"})
	}
	return findings
}

// checkWorkflows names the limits of a job's own token that this repository will meet.
func (c *forgeCheck) checkWorkflows() {
	for _, workflow := range workflows.Read(os.DirFS(c.repo.Dir())) {
		if workflow.OnlyOnPush(plan.TaskBranch("plan", "task")) {
			c.add("actions", Advice, workflow.File+" runs only on push, so it will not check what Bloom pushes with a job's own token",
				"add pull_request to its `on`, or give Bloom another `github-token`")
		}
	}
}
