package pullflow

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bloom/action/internal/files/workflows"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/prs"
)

// verdicts are what reviewers and checks have said of a pull request.
type verdicts struct {
	// requests stand until their authors approve. remarks are the plain reviews of the pull request's own author, who cannot request changes.
	requests, remarks []prs.Review
	prs.CheckList
	// err is set if some of it could not be read.
	err error
}

// reviews returns all that asks something of an agent, oldest first.
func (v verdicts) reviews() []prs.Review {
	return slices.SortedStableFunc(slices.Values(slices.Concat(v.requests, v.remarks)), func(a, b prs.Review) int { return cmp.Compare(a.ID, b.ID) })
}

func readVerdicts(ctx context.Context, forge *prs.Client, pull prs.PullRequest) (v verdicts) {
	if v.requests, v.err = forge.ChangeRequests(ctx, pull.Number); v.err == nil {
		v.remarks, v.err = forge.PlainReviews(ctx, pull.Number, func(body prs.Comment) bool { return body.Author == pull.Author && !isCommand(body.Body) })
	}
	if stopsPoll(v.err) {
		return verdicts{err: v.err}
	}
	v.remarks = slices.DeleteFunc(v.remarks, func(r prs.Review) bool {
		return !slices.ContainsFunc(r.Comments, func(c prs.ReviewComment) bool { return !isCommand(c.Body) })
	})
	checks, err := forge.ListChecks(ctx, pull.HeadSHA)
	v.CheckList, v.err = checks, cmp.Or(v.err, err)
	return v
}

func isCommand(body string) bool {
	_, found, _ := prs.ParseCommand(body)
	return found
}

// plannedTarget is the branch that the plan sends the work to. A person may have given the pull request another.
func (pr *Pull) plannedTarget() string {
	return pr.task.Def.Target(pr.task.Key.Plan, pr.task.Default)
}

// decide says how a pull request stands that gives its agent nothing to do.
func (r *review) decide(ctx context.Context, v verdicts) (schedule.Pull, error) {
	url, head := r.pull.URL, git.Hash(r.pull.HeadSHA)
	if prs.Overall(v.Checks) == prs.Failed {
		_, err := r.forge.Post(ctx, r.pull.Number, "unchanged "+r.pull.HeadSHA, unchangedComment)
		return schedule.Pull{Awaits: url + " has a failed check, for which its agent changed nothing; run the check again"}, err
	}
	if !r.task.Def.AutoMerge || r.progress.PullRequest.On != "" {
		return schedule.Pull{}, nil
	}
	if r.progress.PullRequest.Queued == head {
		return r.followQueue(ctx)
	}
	awaited, rules, err := r.awaited(ctx, v)
	if awaited != "" || err != nil {
		return schedule.Pull{Awaits: url + " waits for " + cmp.Or(awaited, unreadable)}, err
	}
	if !rules.MergeQueue && (r.pull.Behind || rules.UpToDate) {
		if pushed, err := r.catchUp(ctx, head); pushed || err != nil {
			return schedule.Pull{Awaits: url + " " + broughtUpToDate}, err
		}
	}
	return schedule.Pull{Approved: head}, nil
}

const (
	unreadable      = "what Bloom could not read of it"
	broughtUpToDate = "waits for its checks, after being brought up to date"
)

// awaited says what keeps auto_merge from merging. If nothing does, it returns the rules of the target.
func (r *review) awaited(ctx context.Context, v verdicts) (string, prs.Rules, error) {
	if awaited := r.awaitedOfPeople(v); awaited != "" {
		return awaited, prs.Rules{}, nil
	}
	if awaited, err := r.awaitedOfChecks(ctx, v); awaited != "" || err != nil {
		return awaited, prs.Rules{}, err
	}
	if awaited, err := r.awaitedOfStack(ctx); awaited != "" || err != nil {
		return awaited, prs.Rules{}, err
	}
	rules, err := r.forge.Rules(ctx, r.pull.Base)
	if stopsPoll(err) {
		return "", rules, err
	} else if err != nil { // The forge enforces its rules whether or not Bloom can read them.
		rules = prs.Rules{}
	}
	awaited, err := r.awaitedOfRules(ctx, v, rules)
	return awaited, rules, err
}

func (r *review) awaitedOfPeople(v verdicts) string {
	switch {
	case r.pull.Draft:
		return "someone to mark it ready"
	case r.pull.Base != r.plannedTarget():
		return "a person to merge it, since its base is no longer " + r.plannedTarget()
	case len(v.requests) > 0:
		return "the approval of " + words.Some(authorsOf(v.requests))
	case len(r.unanswered(v.remarks)) > 0:
		return "its agent to read a new review"
	case v.err != nil:
		return unreadable
	}
	return ""
}

func (r *review) awaitedOfChecks(ctx context.Context, v verdicts) (string, error) {
	for _, state := range []prs.CheckState{prs.Failed, prs.Pending} {
		if i := slices.IndexFunc(v.Checks, func(c prs.Check) bool { return c.State == state }); i >= 0 {
			return words.Line(strings.TrimSuffix("the check "+v.Checks[i].Name+": "+v.Checks[i].Summary, ": "), 200), nil
		}
	}
	file, err := r.workflowThatNeverRan(ctx, v)
	switch {
	case file != "" || err != nil:
		return file + ", which runs only on push and has not run; add pull_request to its `on`, or merge this yourself", err
	case prs.Overall(v.Checks) == prs.NoChecks:
		return "a first check; auto_merge merges nothing that no check has passed", nil
	}
	return "", nil
}

// workflowThatNeverRan returns the file of a workflow that should have checked the head, but that a job's own token cannot start.
func (r *review) workflowThatNeverRan(ctx context.Context, v verdicts) (string, error) {
	if !v.KnowsWorkflows {
		return "", nil
	}
	repo, head := r.task.Repo, git.Hash(r.pull.HeadSHA)
	listed, err := repo.Run(ctx, "ls-tree", "-z", "--full-tree", "--name-only", string(head), "--", workflows.Dir+"/")
	if err != nil {
		return "", err
	}
	for _, file := range git.Fields(listed) {
		if slices.Contains(v.Workflows, file) || !workflows.IsWorkflowFile(file) {
			continue
		}
		content, err := repo.FileAt(ctx, head, file)
		if err != nil {
			return "", err
		}
		if workflow, ok := workflows.Parse(file, content); ok && workflow.Name != prs.Workflow && workflow.OnlyOnPush(r.task.Branch) {
			return file, nil
		}
	}
	return "", nil
}

func (r *review) awaitedOfRules(ctx context.Context, v verdicts, rules prs.Rules) (string, error) {
	target, style := r.pull.Base, prs.MergeMethod(r.task.Def.Land)
	if missing := rules.MissingChecks(v.Checks); len(missing) > 0 && len(v.Unread) == 0 {
		return "the check " + words.Some(missing) + ", which " + target + " requires", nil
	}
	if rules.Approvals > 0 {
		approvers, err := r.forge.Approvers(ctx, r.pull.Number)
		if stopsPoll(err) {
			return "", err
		}
		if lacking := rules.Approvals - len(approvers); lacking > 0 && err == nil && !r.pull.Protected {
			return words.Count(lacking, "approval", "approvals") + ", which " + target + " requires", nil
		}
	}
	switch {
	case r.pull.Protected:
		return "what the rules of " + target + " require", nil
	case rules.MergeQueue && r.forge.UsesJobToken(ctx):
		return personToQueue, nil
	case style != "" && !rules.MergeQueue && len(rules.Methods) > 0 && !slices.Contains(rules.Methods, style):
		return fmt.Sprintf("a person to merge it, since %s takes no %s; set `land: %s`", target, style, rules.Methods[0]), nil
	case len(v.Unread) > 0 && !r.pull.Behind:
		return r.awaitedOfUnread(ctx, v)
	}
	return "", nil
}

// awaitedOfUnread goes by GitHub's own verdict on checks that the token may not read.
func (r *review) awaitedOfUnread(ctx context.Context, v verdicts) (string, error) {
	if r.pull.Clean {
		return "", nil
	}
	again, err := r.forge.Pull(ctx, r.pull.Number) // GitHub only works the verdict out once it is asked.
	if again.Clean && again.HeadSHA == r.pull.HeadSHA {
		return "", nil
	}
	return "GitHub to report that all checks have passed, since the token may not read " + strings.Join(v.Unread, " or "), err
}

// catchUp merges the target into the pull request, for a rule that wants branches up to date. It reports whether the head was behind.
func (pr *Pull) catchUp(ctx context.Context, head git.Hash) (bool, error) {
	task := pr.task
	tip, err := task.FetchTip(ctx, task.Target)
	if err != nil {
		return false, err
	}
	if has, err := task.Repo.Contains(ctx, head, tip); has || err != nil {
		return false, err
	}
	tree, conflicts, err := task.Repo.MergeTree(ctx, head, tip)
	if err != nil || len(conflicts) > 0 { // The next poll finds the conflict.
		return true, err
	}
	commit, err := task.Repo.Commit(ctx, git.Commit{Tree: tree, Parents: []git.Hash{head, tip}, Message: "Merge " + task.Target + " into " + task.Branch})
	if err != nil {
		return true, err
	}
	p, err := pr.env.Progress(task.Key)
	if err != nil {
		return true, err
	}
	u, err := task.Upstream(ctx, p)
	if err != nil {
		return true, err
	}
	return true, pr.pushOnto(ctx, u, commit, head)
}
