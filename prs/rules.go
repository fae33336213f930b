package prs

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Rules are what a repository demands of the changes that reach one of its branches.
type Rules struct {
	// PullRequest is set when a direct push is refused.
	PullRequest bool
	// Approvals is how many approving reviews a pull request needs.
	Approvals int
	// Checks names the checks that must have passed. On Gitea the names are glob patterns.
	Checks []string
	// UpToDate is set when a pull request's head must contain the branch's tip.
	UpToDate      bool
	SignedCommits bool
	LinearHistory bool
	// MergeQueue is set when pull requests are merged with [Client.Enqueue].
	MergeQueue bool
	// Methods are the ways in which a pull request may be merged, in the order merge, squash, rebase.
	Methods []MergeMethod
	// Partial is set when the branch has further rules that the token may not read.
	Partial bool
}

// Rules returns the rules of a branch: on GitHub those of its rulesets and its branch protection, and on Gitea those of its branch protection.
func (f *Client) Rules(ctx context.Context, branch string) (Rules, error) {
	rules, err := f.host.rules(ctx, branch)
	if rules.LinearHistory {
		rules.forbid(MergeCommit, true)
	}
	return rules, during(err, "read the rules of %s", branch)
}

// MissingChecks returns the required checks that have not reported at all.
func (r Rules) MissingChecks(checks []Check) []string {
	return slices.DeleteFunc(slices.Clone(r.Checks), func(required string) bool {
		return slices.ContainsFunc(checks, func(check Check) bool { return check.Name == required || matchesGlob(required, check.Name) })
	})
}

// matchesGlob matches as Gitea does for checks, where a star also spans the slash in "CI / test".
func matchesGlob(pattern, name string) bool {
	return doublestar.MatchUnvalidated(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
}

func (r *Rules) forbid(method MergeMethod, forbidden bool) {
	r.Methods = slices.DeleteFunc(r.Methods, func(m MergeMethod) bool { return forbidden && m == method })
}

// repositoryMethods is a repository as both forges describe it, as far as merge methods go.
// A setting is nil when the token may not see it.
type repositoryMethods struct {
	GitHubMerge  *bool `json:"allow_merge_commit"`
	GitHubRebase *bool `json:"allow_rebase_merge"`
	GiteaMerge   *bool `json:"allow_merge_commits"`
	GiteaRebase  *bool `json:"allow_rebase"`
	Squash       *bool `json:"allow_squash_merge"`
}

// repositoryRules returns the rules that hold for every branch of the repository.
func repositoryRules(ctx context.Context, repo api) (Rules, error) {
	rules := Rules{Methods: []MergeMethod{MergeCommit, Squash, Rebase}}
	allowed, _, err := call[repositoryMethods](ctx, repo, http.MethodGet, "", nil)
	off := func(setting *bool) bool { return setting != nil && !*setting }
	rules.forbid(MergeCommit, off(cmp.Or(allowed.GitHubMerge, allowed.GiteaMerge)))
	rules.forbid(Squash, off(allowed.Squash))
	rules.forbid(Rebase, off(cmp.Or(allowed.GitHubRebase, allowed.GiteaRebase)))
	return rules, err
}

// githubRule is one rule of a ruleset. Which parameters it has depends on its type.
type githubRule struct {
	Type       string
	Parameters struct {
		Approvals int                        `json:"required_approving_review_count"`
		Methods   []MergeMethod              `json:"allowed_merge_methods"`
		Strict    bool                       `json:"strict_required_status_checks_policy"`
		Checks    []struct{ Context string } `json:"required_status_checks"`
	}
}

func (g *githubHost) rules(ctx context.Context, branch string) (Rules, error) {
	rules, err := repositoryRules(ctx, g.api)
	if err != nil {
		return rules, err
	}
	// GitHub refuses this for a private repository on a plan that has no rulesets.
	listed, err := list[githubRule](ctx, g.api, "/rules/branches/"+url.PathEscape(branch), url.Values{"per_page": {"100"}})
	if err != nil && !withheld(err) {
		return rules, err
	}
	for _, rule := range listed {
		switch rule.Type {
		case "pull_request":
			rules.PullRequest, rules.Approvals = true, max(rules.Approvals, rule.Parameters.Approvals)
			for _, method := range slices.Clone(rules.Methods) {
				rules.forbid(method, len(rule.Parameters.Methods) > 0 && !slices.Contains(rule.Parameters.Methods, method))
			}
		case "required_status_checks":
			rules.UpToDate = rules.UpToDate || rule.Parameters.Strict
			for _, check := range rule.Parameters.Checks {
				rules.Checks = append(rules.Checks, check.Context)
			}
		case "required_signatures":
			rules.SignedCommits = true
		case "required_linear_history":
			rules.LinearHistory = true
		case "merge_queue":
			rules.PullRequest, rules.MergeQueue = true, true
		}
	}
	return rules, g.addProtection(ctx, branch, &rules)
}

// addProtection adds the older kind of rule, which only an administrator may read.
func (g *githubHost) addProtection(ctx context.Context, branch string, rules *Rules) error {
	type setting struct{ Enabled bool }
	protection, _, err := call[struct {
		Reviews *struct {
			Approvals int `json:"required_approving_review_count"`
		} `json:"required_pull_request_reviews"`
		Checks struct {
			Strict   bool
			Contexts []string
		} `json:"required_status_checks"`
		Signatures setting `json:"required_signatures"`
		Linear     setting `json:"required_linear_history"`
	}](ctx, g.api, http.MethodGet, "/branches/"+url.PathEscape(branch)+"/protection", nil)
	if withheld(err) {
		rules.Partial = !refused(err, http.StatusNotFound, "branch not")
		return nil
	}
	if protection.Reviews != nil {
		rules.PullRequest, rules.Approvals = true, max(rules.Approvals, protection.Reviews.Approvals)
	}
	rules.Checks = append(rules.Checks, protection.Checks.Contexts...)
	rules.UpToDate = rules.UpToDate || protection.Checks.Strict
	rules.SignedCommits = rules.SignedCommits || protection.Signatures.Enabled
	rules.LinearHistory = rules.LinearHistory || protection.Linear.Enabled
	return err
}

// giteaProtection is a rule of branch protection. A branch's own description has some of the same fields.
type giteaProtection struct {
	Pattern     string   `json:"rule_name"`
	Push        bool     `json:"enable_push"`
	Approvals   int      `json:"required_approvals"`
	NeedsChecks bool     `json:"enable_status_check"`
	Checks      []string `json:"status_check_contexts"`
	UpToDate    bool     `json:"block_on_outdated_branch"`
	Signed      bool     `json:"require_signed_commits"`
}

func (g *giteaHost) rules(ctx context.Context, branch string) (Rules, error) {
	rules, err := repositoryRules(ctx, g.api)
	if err != nil {
		return rules, err
	}
	protection, err := g.protectionOf(ctx, branch)
	if withheld(err) { // Only an administrator may list the rules.
		protection, rules.Partial, err = g.visibleProtection(ctx, branch)
	}
	rules.PullRequest, rules.Approvals = !protection.Push, protection.Approvals
	rules.UpToDate, rules.SignedCommits = protection.UpToDate, protection.Signed
	// Gitea has no rule for linear history; a team gets it by turning merge commits off.
	rules.LinearHistory = !slices.Contains(rules.Methods, MergeCommit)
	if protection.NeedsChecks {
		rules.Checks = protection.Checks
	}
	return rules, err
}

// protectionOf returns the one rule that counts for a branch. Gitea lists them in order of priority.
func (g *giteaHost) protectionOf(ctx context.Context, branch string) (giteaProtection, error) {
	all, _, err := call[[]giteaProtection](ctx, g.api, http.MethodGet, "/branch_protections", nil)
	for _, protection := range all {
		if doublestar.MatchUnvalidated(protection.Pattern, branch) {
			return protection, nil
		}
	}
	return giteaProtection{Push: true}, err
}

func (g *giteaHost) visibleProtection(ctx context.Context, branch string) (_ giteaProtection, protected bool, err error) {
	about, _, err := call[struct {
		giteaProtection
		Protected bool
		CanPush   bool `json:"user_can_push"`
	}](ctx, g.api, http.MethodGet, "/branches/"+url.PathEscape(branch), nil)
	if refused(err, http.StatusNotFound, "") {
		err = nil
	}
	about.Push = about.CanPush || !about.Protected
	return about.giteaProtection, about.Protected, err
}
