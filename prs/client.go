package prs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/bloom/action/internal/text/redact"
)

// host is a forge's API, call for call. What makes the calls safe to repeat,
// and whose word counts, is decided once, in [Client].
type host interface {
	// pulls lists those from this repository's head to base, newest first.
	pulls(ctx context.Context, head, base string, openOnly bool) ([]PullRequest, error)
	pull(ctx context.Context, number int) (PullRequest, error)
	createPull(ctx context.Context, p Proposal) (PullRequest, error)
	editPull(ctx context.Context, pull PullRequest) error
	closesWithBase() bool
	markReady(ctx context.Context, pull PullRequest) error
	merge(ctx context.Context, number int, headSHA string, options MergeOptions) (commit string, err error)
	checks(ctx context.Context, sha string) (CheckList, error)
	checkLog(ctx context.Context, check Check) (string, error)
	rules(ctx context.Context, branch string) (Rules, error)
	// reviews lists those that have been submitted, oldest first.
	reviews(ctx context.Context, number int) ([]review, error)
	// lineComments lists the comments on lines of the diff, in any of the reviews.
	lineComments(ctx context.Context, number int, reviews []review) ([]Comment, error)
	reviewComments(ctx context.Context, number int, review int64) ([]ReviewComment, error)
	comments(ctx context.Context, number int) ([]Comment, error)
	createComment(ctx context.Context, number int, body string) (Comment, error)
	openIssues(ctx context.Context) ([]issue, error)
	// issueTextAt returns what an issue, which now stands as given, said at a moment.
	issueTextAt(ctx context.Context, number int, now restIssue, moment time.Time) (title, body string, err error)
	// pageSizeKey is the parameter that sets the length of a list's pages.
	pageSizeKey() string
	createIssue(ctx context.Context, title, body string) (Issue, error)
	closeIssue(ctx context.Context, number int) error
	permission(ctx context.Context, login string) (string, error)
	dispatch(ctx context.Context, workflow, ref string, inputs map[string]string) error
	runEnded(ctx context.Context, runURL string) (bool, error)
	// probes lists requests that show whether the token has each permission, and change nothing.
	probes(ctx context.Context, trial Trial) []probe
}

type issue struct {
	Issue
	opening Comment
}

type permission struct {
	write bool
	asked time.Time
}

// Client is one repository on a forge. It is safe for concurrent use.
// Pull requests and issues share one series of numbers.
type Client struct {
	host      host
	api       api
	transport *transport
	redactor  *redact.Redactor

	mu      sync.Mutex
	writers map[string]permission
	// jobToken is what [Client.UsesJobToken] has found out.
	jobToken *bool
}

// ensure looks before every attempt to create, since an attempt that seemed
// to fail may have worked, or lost to another runner's.
func ensure[T any](ctx context.Context, find, create func() (T, error)) (T, error) {
	for try := 0; ; try++ {
		found, err := find()
		if !errors.Is(err, errAbsent) {
			return found, err
		}
		found, err = create()
		lostRace := refused(err, http.StatusUnprocessableEntity, "already exists") || refused(err, http.StatusConflict, "already exists")
		if !lostRace && !errors.Is(err, ErrUnreachable) || try == maxTries-1 {
			return found, err
		}
		if err := sleep(ctx, firstPause<<try); err != nil {
			return found, err
		}
	}
}

// errAbsent is a search that came up empty, as against a 404 for the whole repository.
var errAbsent = fmt.Errorf("%w", ErrNotFound)

// EnsurePull returns the open pull request from p.Head to p.Base as it is,
// and opens one if there is none. Where drafts are not to be had it opens an
// ordinary one. It fails with [ErrNoCommits] if there is nothing to propose.
func (f *Client) EnsurePull(ctx context.Context, p Proposal) (PullRequest, error) {
	p.Title, p.Body = f.title(cmp.Or(p.Title, p.Head)), f.body("", p.Body)
	pull, err := ensure(ctx,
		func() (PullRequest, error) { return f.find(ctx, p.Head, p.Base, true) },
		func() (PullRequest, error) { return f.host.createPull(ctx, p) })
	return pull, during(err, "open a pull request from %s to %s", p.Head, p.Base)
}

// FindPull returns the open pull request from this repository's branch head
// to base, else the newest closed or merged one, else [ErrNotFound]. An empty base stands for any.
func (f *Client) FindPull(ctx context.Context, head, base string) (PullRequest, error) {
	pull, err := f.find(ctx, head, base, false)
	if err == nil && pull.State == PullMerged && pull.MergeCommit == "" {
		return f.Pull(ctx, pull.Number)
	}
	return pull, during(err, "find the pull request from %s to %s", head, base)
}

func (f *Client) find(ctx context.Context, head, base string, openOnly bool) (PullRequest, error) {
	pulls, err := f.host.pulls(ctx, head, base, openOnly)
	pulls = slices.DeleteFunc(pulls, func(p PullRequest) bool { return p.Fork || p.Head != head || base != "" && p.Base != base })
	if err != nil || len(pulls) == 0 {
		return PullRequest{}, cmp.Or(err, errAbsent)
	}
	return pulls[max(0, slices.IndexFunc(pulls, func(p PullRequest) bool { return p.State == PullOpen }))], nil
}

// Pull returns a pull request by its number.
func (f *Client) Pull(ctx context.Context, number int) (PullRequest, error) {
	pull, err := f.host.pull(ctx, number)
	return pull, during(err, "read pull request #%d", number)
}

// Retarget gives a pull request another base.
func (f *Client) Retarget(ctx context.Context, number int, base string) error {
	return during(f.api.send(ctx, http.MethodPatch, fmt.Sprint("/pulls/", number), fields{"base": base}), "move pull request #%d to %s", number, base)
}

// ClosesWithBase reports whether the forge may close a pull request when its base is deleted.
func (f *Client) ClosesWithBase() bool { return f.host.closesWithBase() }

// MarkReady turns a draft into a pull request that can be merged.
func (f *Client) MarkReady(ctx context.Context, number int) error {
	pull, err := f.Pull(ctx, number)
	if err != nil || !pull.Draft {
		return err
	}
	return during(f.host.markReady(ctx, pull), "mark pull request #%d ready", number)
}

// Merge merges the pull request if its head is still headSHA, and returns
// the commit that the base moved to; so it does if that was done before.
// It fails with [ErrHeadMoved] or [ErrNotMergeable].
func (f *Client) Merge(ctx context.Context, number int, headSHA string, options MergeOptions) (string, error) {
	commit, err := f.merge(ctx, number, headSHA, options)
	return commit, during(err, "merge pull request #%d", number)
}

func (f *Client) merge(ctx context.Context, number int, headSHA string, options MergeOptions) (string, error) {
	if headSHA == "" {
		return "", errors.New("no head commit was named") // the forge would merge whatever is there
	}
	methods := []MergeMethod{MergeCommit, Squash, Rebase}
	if options.Method != "" {
		if !slices.Contains(methods, options.Method) {
			return "", fmt.Errorf("unknown merge method %q; use merge, squash or rebase", options.Method)
		}
		methods = []MergeMethod{options.Method}
	}
	options.Title, options.Message = f.redactor.String(options.Title), f.redactor.String(options.Message)
	for try := 0; ; {
		options.Method = methods[0]
		commit, err := f.host.merge(ctx, number, headSHA, options)
		if err == nil {
			return commit, nil
		}
		// The forges' statuses are ambiguous, and a lost reply has none: look at what is true.
		pull, readErr := f.host.pull(ctx, number)
		const declined = http.StatusMethodNotAllowed
		switch {
		case readErr != nil:
			return "", err
		case pull.HeadSHA != headSHA, refused(err, http.StatusConflict, "head"):
			return "", ErrHeadMoved
		case pull.State == PullMerged:
			return pull.MergeCommit, nil
		case refused(err, declined, "merge queue"):
			return "", fmt.Errorf("%w: %w", ErrNotMergeable, ErrMergeQueue)
		case pull.Behind, refused(err, declined, "behind the base"):
			return "", fmt.Errorf("%w: %w", ErrNotMergeable, ErrBehind)
		case (refused(err, declined, "allowed") || refused(err, declined, "merge commits")) && len(methods) > 1:
			methods = methods[1:]
		case try < maxTries-1 && !pull.Draft && (refused(err, declined, "base branch was modified") || refused(err, declined, "try again later")):
			if err := sleep(ctx, firstPause<<try); err != nil {
				return "", err
			}
			try++
		case refused(err, declined, ""), refused(err, http.StatusConflict, ""):
			return "", fmt.Errorf("%w: %w", ErrNotMergeable, plain(err))
		default:
			return "", err
		}
	}
}

// ListChecks returns the latest result of every check and status of a commit.
// It names each kind that the token may not read, and fails if it may read none.
// The runs of [Workflow] are left out, and inside a GitHub Actions job its own run.
func (f *Client) ListChecks(ctx context.Context, sha string) (CheckList, error) {
	list, err := f.host.checks(ctx, sha)
	return list, during(err, "read the checks of %.12s", sha)
}

// CheckLog returns the part of a failed job's log that leads up to its last
// error, at most 32 KB. Where there is no log, it returns the check's own report.
func (f *Client) CheckLog(ctx context.Context, check Check) (string, error) {
	log, err := f.host.checkLog(ctx, check)
	if err != nil {
		return "", during(err, "read the log of %s", check.Name)
	}
	return excerpt(f.redactor.String(cmp.Or(log, check.Summary, check.URL))), nil
}

// FailureLogs returns the names of the checks that have failed, and the logs of the first few, each under its check's name.
func (f *Client) FailureLogs(ctx context.Context, checks []Check) (names, logs []string, _ error) {
	const maxLogs = 3
	for _, check := range checks {
		if check.State != Failed {
			continue
		}
		if names = append(names, check.Name); len(logs) == maxLogs {
			continue
		}
		log, err := f.CheckLog(ctx, check)
		if _, limited := errors.AsType[*RateLimitError](err); limited || errors.Is(err, ErrUnreachable) || ctx.Err() != nil {
			return nil, nil, cmp.Or(err, ctx.Err())
		} else if err != nil {
			log = "Its log cannot be read. " + check.Summary + " " + check.URL
		}
		logs = append(logs, check.Name+":\n"+log)
	}
	return names, logs, nil
}

// Comments returns the comments of a pull request or issue, oldest first,
// whoever wrote them. Ask CanWrite before acting on one.
func (f *Client) Comments(ctx context.Context, number int) ([]Comment, error) {
	comments, err := f.host.comments(ctx, number)
	return comments, during(err, "read the comments of #%d", number)
}

// Post adds a comment, unless Bloom has posted one there with the same key;
// then it returns that one. Two callers in the same instant can both post.
func (f *Client) Post(ctx context.Context, number int, key, body string) (Comment, error) {
	comment, err := ensure(ctx,
		func() (Comment, error) { return f.findPosted(ctx, number, key) },
		func() (Comment, error) { return f.host.createComment(ctx, number, f.body(mark(key), body)) })
	return comment, during(err, "comment on #%d", number)
}

// HasPosted reports whether Bloom has posted a comment with the key on a pull request or issue.
func (f *Client) HasPosted(ctx context.Context, number int, key string) (bool, error) {
	_, err := f.findPosted(ctx, number, key)
	if errors.Is(err, errAbsent) {
		return false, nil
	}
	return err == nil, during(err, "read the comments of #%d", number)
}

func (f *Client) findPosted(ctx context.Context, number int, key string) (Comment, error) {
	comments, err := f.host.comments(ctx, number)
	for _, comment := range comments {
		if ours, err := f.ours(ctx, comment, key); ours || err != nil {
			return comment, err
		}
	}
	return Comment{}, cmp.Or(err, errAbsent)
}

// EnsureIssue returns the open issue that Bloom made with the key, and opens
// one if there is none.
func (f *Client) EnsureIssue(ctx context.Context, key, title, body string) (Issue, error) {
	found, err := ensure(ctx,
		func() (Issue, error) {
			issues, err := f.host.openIssues(ctx)
			// If a race made two, everyone settles on the first.
			slices.SortFunc(issues, func(a, b issue) int { return a.Number - b.Number })
			for _, issue := range issues {
				if ours, err := f.ours(ctx, issue.opening, key); ours || err != nil {
					return issue.Issue, err
				}
			}
			return Issue{}, cmp.Or(err, errAbsent)
		},
		func() (Issue, error) { return f.host.createIssue(ctx, f.title(title), f.body(mark(key), body)) })
	return found, during(err, "open the issue %q", title)
}

// ours checks the author as well as the mark, which anyone can copy. Runners
// post under different names, but always as an app or as someone who can push.
func (f *Client) ours(ctx context.Context, c Comment, key string) (bool, error) {
	if !c.HasKey(key) {
		return false, nil
	}
	if c.Bot {
		return true, nil
	}
	return f.CanWrite(ctx, c.Author)
}

// CloseIssue closes an issue.
func (f *Client) CloseIssue(ctx context.Context, number int) error {
	return during(f.host.closeIssue(ctx, number), "close issue #%d", number)
}

// CanWrite reports whether the user may push to the repository. An answer
// is remembered for a minute. On Gitea it takes a repository admin's token.
func (f *Client) CanWrite(ctx context.Context, login string) (bool, error) {
	f.mu.Lock()
	known := f.writers[login]
	f.mu.Unlock()
	if time.Since(known.asked) < time.Minute || !isName(login) {
		return known.write, nil
	}
	level, err := f.host.permission(ctx, login)
	if err != nil && !refused(err, http.StatusNotFound, "") {
		return false, during(err, "read the permission of %s", login)
	}
	write := level == "write" || level == "admin" || level == "owner"
	f.mu.Lock()
	defer f.mu.Unlock()
	f.writers[login] = permission{write, time.Now()}
	return write, nil
}

// Dispatch starts a workflow, named by its file, on a branch or tag. It is
// the one call that acts again when repeated.
func (f *Client) Dispatch(ctx context.Context, workflow, ref string, inputs map[string]string) error {
	if !isName(workflow) {
		return fmt.Errorf("%q is not the name of a workflow's file, such as bloom.yml", workflow)
	}
	return during(f.host.dispatch(ctx, workflow, ref, inputs), "start the workflow %s", workflow)
}

// RunEnded reports whether the GitHub Actions run with that page is known to be over.
func (f *Client) RunEnded(ctx context.Context, runURL string) (bool, error) {
	ended, err := f.host.runEnded(ctx, runURL)
	return ended, during(err, "read the run %s", runURL)
}
