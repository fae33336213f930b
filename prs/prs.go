// Package prs works with pull requests on GitHub, Gitea and Forgejo.
//
// [Open] picks the forge from a git remote's URL. Every [Client] method reads
// the truth afresh and is safe to repeat, so a caller needs no memory of
// events: it can be run twice, late, or after a crash.
//
//	forge, err := prs.Open(ctx, remoteURL, prs.Settings{})
//	pull, err := forge.EnsurePull(ctx, prs.Proposal{Head: "feature", Base: "main", Title: "Add it"})
//	list, err := forge.ListChecks(ctx, pull.HeadSHA)
//	if prs.Overall(list.Checks) == prs.Passed {
//		commit, err := forge.Merge(ctx, pull.Number, pull.HeadSHA, prs.MergeOptions{})
//	}
//
// Lists are read to their last page. Passing faults are retried and short rate
// limits waited out; a longer one is a [*RateLimitError]. All text that is sent
// has its secrets masked, is made [Inert], and is cut to the forge's limit.
package prs

import "time"

// Workflow is the name of Bloom's own workflow, whose runs say nothing of a commit's quality.
const Workflow = "Bloom"

// Proposal describes a pull request between two branches of the repository.
type Proposal struct {
	Head, Base  string
	Title, Body string
	Draft       bool
}

// PullState says whether a pull request is open, and if not, how it ended.
type PullState string

// The states of a pull request.
const (
	PullOpen   PullState = "open"
	PullMerged PullState = "merged" // by any method
	PullClosed PullState = "closed" // without merging
)

// PullRequest is a pull request as it stood when it was read.
type PullRequest struct {
	Number      int
	URL         string
	Title, Body string
	State       PullState
	Draft       bool
	Head, Base  string
	HeadSHA     string
	// Author opened it, and may not request changes on it.
	Author string
	// Fork is set when Head is a branch of another repository.
	Fork bool
	// Conflicts is set when the forge has found that the branches conflict.
	// Only [Client.Pull] reports it, and only on GitHub: Gitea's answer is the
	// same for "not yet known". There a conflict shows as [ErrNotMergeable].
	Conflicts bool
	// Protected is set when the base's rules, such as a required approval, forbid
	// merging for now. Only [Client.Pull] reports it, and only on GitHub.
	Protected bool
	// Behind is set when those rules want the base merged into the head first.
	Behind bool
	// Clean is set when the forge finds the pull request mergeable and all its checks passed,
	// including those that the token may not read. Only [Client.Pull] reports it, and only on GitHub.
	Clean bool
	// MergeCommit is what Base moved to, once merged, if the forge says. After a squash or a
	// rebase, HeadSHA is not among its ancestors.
	MergeCommit string
}

// MergeMethod is a way to merge a pull request.
type MergeMethod string

// The merge methods.
const (
	MergeCommit MergeMethod = "merge"
	Squash      MergeMethod = "squash"
	Rebase      MergeMethod = "rebase"
)

// MergeOptions adjusts a merge.
type MergeOptions struct {
	// Method defaults to the first of merge, squash and rebase that the repository allows.
	Method MergeMethod
	// Title and Message replace the forge's own for the commit that it makes.
	Title, Message string
}

// CheckState is the result of one check, or of them all.
type CheckState string

// The states of checks.
const (
	// NoChecks may only mean that none has started yet.
	NoChecks CheckState = "none"
	// Pending includes a run that waits for a person's approval.
	Pending CheckState = "pending"
	// Passed includes neutral.
	Passed CheckState = "passed"
	// Skipped says nothing about the commit.
	Skipped CheckState = "skipped"
	// Failed includes cancelled and timed out.
	Failed CheckState = "failed"
)

// Check is a check run, a commit status, or a workflow whose jobs are still to come.
type Check struct {
	Name    string
	State   CheckState
	URL     string
	Summary string

	sha   string
	runID int64 // of a GitHub check run
	isJob bool  // the run is an Actions job, which has a log
}

// CheckList is what could be read of a commit's checks.
type CheckList struct {
	Checks []Check
	// Unread names the kinds of check that the token may not read. One of those may have failed.
	Unread []string
	// Workflows are the files of the GitHub Actions workflows that have a run for the commit.
	// KnowsWorkflows is false if the forge is not GitHub, or the token may not read them.
	Workflows      []string
	KnowsWorkflows bool
}

// Overall sums up checks: Failed if any failed, else Pending if any is. Skipped ones do not count.
func Overall(checks []Check) CheckState {
	overall := NoChecks
	for _, check := range checks {
		if check.State == Failed {
			return Failed
		}
		if overall != Pending && check.State != Skipped {
			overall = check.State
		}
	}
	return overall
}

// Review is a request for changes, or a plain review with comments on lines.
type Review struct {
	ID     int64
	Author string
	Body   string
	URL    string
	// Commit is the head that was reviewed. The request stands after later pushes.
	Commit   string
	Comments []ReviewComment
}

// ReviewComment is a reviewer's remark on a file. Line is 0 for the whole file.
type ReviewComment struct {
	Path     string
	Line     int
	DiffHunk string
	Body     string
}

// Comment is a comment on a pull request or an issue.
type Comment struct {
	ID     int64
	Author string
	// Bot is set when the author is an app, not a person.
	Bot     bool
	Body    string
	URL     string
	Created time.Time
	// Edited is set when the text has changed. Any writer may have changed it.
	Edited bool
	// Place is empty for a comment in the conversation. Each place has its own series of ids.
	Place Place
}

// Place is where in a pull request a comment was written.
type Place string

// The places outside the conversation.
const (
	InReview Place = "review"
	OnLine   Place = "line"
)

// Issue is an issue that Bloom opened.
type Issue struct {
	Number int
	URL    string
}
