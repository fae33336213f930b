package fakegithub

import (
	_ "embed"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed pre-receive.sh
var preReceive []byte

// hookEnv makes git apply the settings to a push with the token. People push to Dir, where no rule holds.
func (s *Server) hookEnv() []string {
	defer s.lock()()
	return []string{
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=core.hooksPath", "GIT_CONFIG_VALUE_0=" + s.hooks,
		fmt.Sprint("NO_WORKFLOWS=", s.denies("workflows:write")),
		fmt.Sprint("NEEDS_PULL=", s.settings.NeedsApproval || s.settings.MergeQueue),
		fmt.Sprint("NEEDS_SIGNATURES=", s.settings.NeedsSignatures),
		fmt.Sprint("NEEDS_LINEAR_HISTORY=", s.settings.NeedsLinearHistory),
	}
}

func (s *Server) installHook() {
	s.hooks = s.t.TempDir()
	if err := os.WriteFile(filepath.Join(s.hooks, "pre-receive"), preReceive, 0o755); err != nil {
		s.t.Fatal(err)
	}
	// A test may put an update hook of its own into the repository.
	if err := os.Symlink(filepath.Join(s.Dir, "hooks", "update"), filepath.Join(s.hooks, "update")); err != nil {
		s.t.Fatal(err)
	}
}

// denies reports whether the token lacks a permission such as "issues:write". Without reading there is no writing.
func (s *Server) denies(permission string) bool {
	subject, _, _ := strings.Cut(permission, ":")
	return slices.Contains(s.settings.Denied, permission) || slices.Contains(s.settings.Denied, subject+":read")
}

// permissionFor returns the permission that a route takes.
func permissionFor(method, path string) string {
	subject := "metadata"
	for _, rule := range [][2]string{
		{"/protection", "administration"}, {"/merge", "contents"}, {"/git/", "contents"}, {"/pulls", "pull_requests"},
		{"/issues", "issues"}, {"/check-runs", "checks"}, {"/status", "statuses"}, {"/actions/", "actions"},
	} {
		if strings.Contains(path, rule[0]) {
			subject = rule[1]
			break
		}
	}
	if method == http.MethodGet {
		return subject + ":read"
	}
	return subject + ":write"
}

func (s *Server) allows(method string) bool {
	return s.settings.MergeMethods == nil || slices.Contains(s.settings.MergeMethods, method)
}

func (s *Server) getRepository(call) answer {
	return answer{status: http.StatusOK, body: with(s.repoJSON(), each("network_count subscribers_count", 0), object{
		"has_discussions": false, "allow_merge_commit": s.allows("merge"), "allow_squash_merge": s.allows("squash"), "allow_rebase_merge": s.allows("rebase"),
	})}
}

// listRules gives the settings as a ruleset for every branch but Bloom's.
func (s *Server) listRules(c call) answer {
	var rules []object
	add := func(applies bool, kind string, parameters object) {
		rule := object{"type": kind, "ruleset_source_type": "Repository", "ruleset_source": Repository, "ruleset_id": 1}
		if parameters != nil {
			rule["parameters"] = parameters
		}
		if applies && !s.settings.ClassicProtection && !strings.HasPrefix(c.PathValue("branch"), "bloom/") {
			rules = append(rules, rule)
		}
	}
	checks := []object{}
	for _, name := range s.settings.NeedsChecks {
		checks = append(checks, object{"context": name})
	}
	add(s.settings.NeedsApproval, "pull_request", with(object{"required_approving_review_count": 1},
		each("dismiss_stale_reviews_on_push require_code_owner_review require_last_push_approval required_review_thread_resolution", false)))
	add(s.settings.NeedsUpToDate || len(checks) > 0, "required_status_checks",
		object{"required_status_checks": checks, "strict_required_status_checks_policy": s.settings.NeedsUpToDate})
	add(s.settings.NeedsSignatures, "required_signatures", nil)
	add(s.settings.NeedsLinearHistory, "required_linear_history", nil)
	add(s.settings.MergeQueue, "merge_queue", with(object{"grouping_strategy": "ALLGREEN", "merge_method": "SQUASH"},
		each("check_response_timeout_minutes max_entries_to_build max_entries_to_merge min_entries_to_merge min_entries_to_merge_wait_minutes", 1)))
	return list(s, c, rules, func(rule object) object { return rule })
}

func (s *Server) getProtection(call) answer {
	if !s.settings.ClassicProtection {
		return answer{status: http.StatusNotFound, body: "Branch not protected"}
	}
	protection := object{
		"required_status_checks":  object{"strict": s.settings.NeedsUpToDate, "contexts": append([]string{}, s.settings.NeedsChecks...), "checks": []object{}},
		"required_signatures":     object{"url": s.URL, "enabled": s.settings.NeedsSignatures},
		"required_linear_history": object{"enabled": s.settings.NeedsLinearHistory},
	}
	if s.settings.NeedsApproval {
		protection["required_pull_request_reviews"] = object{"required_approving_review_count": 1, "dismiss_stale_reviews": false, "require_code_owner_reviews": false}
	}
	return answer{status: http.StatusOK, body: protection}
}

func (s *Server) behind(p *issue) bool {
	return s.settings.NeedsUpToDate && !s.contains(p.HeadSHA, s.tip(p.Base))
}

// violation says which rule keeps a pull request from merging, other than being behind. It is "" if none does.
func (s *Server) violation(p *issue) string {
	if s.settings.NeedsApproval && !slices.ContainsFunc(p.reviews, func(r Review) bool { return r.State == "APPROVED" }) {
		return "At least 1 approving review is required by reviewers with write access."
	}
	for _, name := range s.settings.NeedsChecks {
		if !slices.ContainsFunc(s.checks, func(c *Check) bool { return c.sha == p.HeadSHA && c.Name == name && c.Result == "success" }) {
			return fmt.Sprintf("Required status check %q is expected.", name)
		}
	}
	if s.settings.NeedsSignatures && !p.Closed {
		for commit := range strings.FieldsSeq(s.mustGit("rev-list", s.tip(p.Base)+".."+p.HeadSHA)) {
			if !strings.Contains(s.mustGit("cat-file", "commit", commit), "\ngpgsig ") {
				return "Commits must have verified signatures."
			}
		}
	}
	return ""
}

// unstable reports whether any check of the head has failed or is still running.
func (s *Server) unstable(p *issue) bool {
	return slices.ContainsFunc(s.checks, func(c *Check) bool {
		return c.sha == p.HeadSHA && !slices.Contains([]string{"success", "neutral", "skipped"}, c.Result)
	})
}
