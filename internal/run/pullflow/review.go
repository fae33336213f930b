package pullflow

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/steer/reject"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/prs"
)

// review is one task's pull request, as it has been found on the forge.
type review struct {
	*Pull
	// forge is nil on a host that Bloom has no API or no token for.
	forge    *prs.Client
	progress *ledger.Progress
	pull     prs.PullRequest
}

// newReview returns the review even if there is no forge to ask, together with the error that says so.
func (p *poll) newReview(ctx context.Context, i int) (*review, error) {
	task, err := p.env.Work(ctx, p.board, i)
	if err != nil {
		return nil, err
	}
	r := &review{Pull: p.flow.Pull(task)}
	if err := r.reload(); err != nil {
		return nil, err
	}
	r.forge, err = p.flow.forge(ctx, task.Repo)
	return r, err
}

func (r *review) reload() (err error) {
	r.progress, err = r.env.Progress(r.task.Key)
	return err
}

// idle reports whether the work is out for review, and no runner has it.
func (r *review) idle() bool { return r.progress.Offered() && r.progress.Claim == nil }

// checkPull acts on all that has happened to the i-th task's pull request.
func (p *poll) checkPull(ctx context.Context, i int) error {
	r, err := p.newReview(ctx, i)
	if noForge(err) {
		return r.checkWithoutForge(ctx, err)
	}
	if err != nil || r.progress.Status == plan.Done {
		return err
	}
	if found, err := r.find(ctx); !found {
		return err
	}
	dropped := p.board.Dropped(i) && r.pull.State != prs.PullMerged
	if dropped {
		err = reject.ClosePull(ctx, r.env, r.task)
	} else {
		err = r.recordState(ctx)
	}
	if err != nil {
		return err
	}
	// A comment that cannot be read keeps auto_merge waiting, and nothing else.
	thread := p.thread(r.progress.ID, r.pull.Number)
	commentsErr := p.readComments(ctx, r.forge, thread)
	if stopsPoll(commentsErr) || dropped {
		return commentsErr
	}
	if err := r.reload(); err != nil {
		return err
	}
	if r.pull.State == prs.PullOpen && r.idle() {
		var standing schedule.Pull
		standing, err = r.judge(ctx, thread, commentsErr)
		standing.Sealed = r.progress.Commit
		p.news.Pulls[r.progress.ID] = standing
	}
	return cmp.Or(commentsErr, err, r.dropRemovedWork(ctx), r.tellIfBlocked(ctx), r.tellIfHeld(ctx))
}

// checkWithoutForge does what git alone allows.
func (r *review) checkWithoutForge(ctx context.Context, cause error) error {
	if _, unknown := errors.AsType[*prs.UnknownHostError](cause); unknown { // The task's reason says what to do.
		cause = nil
	}
	if !r.idle() {
		return cause
	}
	if recalled, err := r.recallForMessage(ctx); recalled || err != nil {
		return err
	}
	head, err := r.latestTip(ctx, r.task.Branch)
	if err == nil && head != "" {
		_, err = r.offerAgainIfRewritten(ctx, head)
	}
	return cmp.Or(err, r.dropRemovedWork(ctx), cause)
}

// find reads the task's pull request. It opens one if the runner that pushed the branch could not.
func (r *review) find(ctx context.Context) (found bool, err error) {
	if number := r.progress.PullNumber(); number != 0 {
		r.pull, err = r.readPull(ctx, number)
		return err == nil, err
	}
	if !r.idle() || r.progress.PullRequest.Empty() {
		return false, nil
	}
	// A person may have opened one, and merged it too.
	on := r.progress.PullRequest.On
	r.pull, err = r.forge.FindPull(ctx, r.task.Branch, cmp.Or(on, r.task.Target))
	if err != nil && !errors.Is(err, prs.ErrNotFound) {
		return false, err
	}
	opened := &ledger.OpenPull{Key: r.task.Key, Number: r.pull.Number, URL: r.pull.URL}
	if r.pull.State != prs.PullMerged || git.Hash(r.pull.HeadSHA) != r.progress.Commit {
		if opened, err = r.open(ctx, r.progress, on); err != nil {
			return false, err
		}
	}
	if err := cmp.Or(r.env.Commit(ctx, opened), r.reload()); err != nil {
		return false, err
	}
	r.pull, err = r.forge.Pull(ctx, opened.Number)
	return err == nil, err
}

// readPull reads a pull request of the task's repository. If it is merged, its head is the commit that was merged.
func (r *review) readPull(ctx context.Context, number int) (prs.PullRequest, error) {
	pull, err := r.forge.Pull(ctx, number)
	if err != nil || pull.State != prs.PullMerged || git.Hash(pull.HeadSHA) == r.progress.Commit {
		return pull, err
	}
	head, err := work.MergedHead(ctx, r.task.Repo, number)
	pull.HeadSHA = cmp.Or(string(head), pull.HeadSHA)
	return pull, err
}

// recordState records that the pull request has been merged, closed, opened again or given another base.
func (r *review) recordState(ctx context.Context) error {
	key, recorded := r.task.Key, r.progress.PullRequest
	if recorded.On != "" {
		if handled, err := r.followStack(ctx); handled || err != nil {
			return err
		}
	}
	switch {
	case r.pull.State == prs.PullMerged && !recorded.Undone:
		r.task.Target = r.pull.Base
		return r.finishOrBlock(ctx, r.progress, git.Hash(r.pull.HeadSHA), git.Hash(r.pull.MergeCommit))
	case r.pull.State == prs.PullClosed && !recorded.Closed:
		return r.block(ctx, &ledger.EndPull{Key: key, Number: r.pull.Number})
	case r.pull.State != prs.PullOpen:
		return nil
	case recorded.Closed:
		if err := r.env.Commit(ctx, &ledger.OpenPull{Key: key, Number: r.pull.Number, URL: r.pull.URL}); err != nil {
			return err
		}
		r.env.Events.Info(key.Task, r.pull.URL+" is open again")
	}
	if recorded.On != "" { // Its base is the stack's.
		return nil
	}
	moved := r.pull.Base
	if moved == r.plannedTarget() {
		moved = ""
	}
	if moved != recorded.Base {
		if err := r.env.Commit(ctx, &ledger.NotePull{Key: key, Base: &moved}); err != nil {
			return err
		}
		r.env.Events.Info(key.Task, r.pull.URL+" now goes to "+r.pull.Base)
	}
	return r.task.Retarget(ctx, r.pull.Base)
}

// block ends the pull request without finishing the task.
func (pr *Pull) block(ctx context.Context, end *ledger.EndPull) error {
	if err := pr.env.Commit(ctx, end); err != nil {
		return err
	}
	p, err := pr.env.Progress(end.Key)
	if err == nil {
		pr.env.Events(event.Event{Type: event.TaskBlocked, Task: p.ID, Title: pr.task.Def.Title, Message: p.Reason})
	}
	return err
}

// judge sends offered work back to its agent if there is cause, and otherwise says whether it can be merged.
// It acts on what it can read, and returns the first error of what it cannot.
func (r *review) judge(ctx context.Context, thread *ledger.Thread, commentsErr error) (schedule.Pull, error) {
	head := git.Hash(r.pull.HeadSHA)
	if head != r.progress.Commit {
		// People have pushed, or else the forge has yet to notice Bloom's own push.
		if tip, err := r.task.FetchTip(ctx, r.task.Branch); err != nil || tip != head {
			return schedule.Pull{}, err
		}
	}
	v := readVerdicts(ctx, r.forge, r.pull)
	if stopsPoll(v.err) {
		return schedule.Pull{}, v.err
	}
	if recalled, err := r.recallIfDue(ctx, v); recalled || err != nil {
		return schedule.Pull{}, cmp.Or(err, v.err)
	}
	unread := v.err
	v.err = cmp.Or(v.err, commentsErr)
	standing, err := r.decide(ctx, v)
	return standing, cmp.Or(unread, err, r.tellReviewers(ctx, v.reviews()), r.tellSender(ctx, thread))
}

// tellReviewers lets those whose requests the agent has been given know that it has finished.
func (r *review) tellReviewers(ctx context.Context, requests []prs.Review) error {
	if len(requests) == 0 {
		return nil
	}
	latest := requests[len(requests)-1]
	if !slices.Contains(r.progress.PullRequest.Reviews, latest.ID) {
		return nil
	}
	notes := r.progress.Notes[min(r.progress.PullRequest.Noted, len(r.progress.Notes)):]
	return r.tellAnswered(ctx, latest.URL, "the review by "+words.Some(authorsOf(requests)), git.Hash(latest.Commit), notes)
}

// tellSender does the same for the latest message or rejection that the agent was given in a comment on the pull request.
func (r *review) tellSender(ctx context.Context, thread *ledger.Thread) error {
	messages, err := r.env.Project.Interjections(thread.Plan)
	for _, h := range slices.Backward(thread.Handled) {
		id := awaitedIn(thread, h, r.progress.PullRequest.Reviews)
		if id != "" && id == r.progress.ReopenedBy {
			return r.tellAnswered(ctx, id, "the rejection by "+h.Author, git.Hash(h.Text), notesSince(r.progress, r.progress.LastAttempt().StartedAt))
		}
		if at := slices.IndexFunc(messages, func(m *ledger.Interjection) bool { return m.ID == id && m.Status == ledger.Delivered }); at >= 0 {
			return r.tellAnswered(ctx, id, "the message from "+h.Author, git.Hash(h.Text), notesSince(r.progress, messages[at].At))
		}
	}
	return err
}

// tellAnswered posts, once for each key, what the agent has done since a person saw a commit.
func (r *review) tellAnswered(ctx context.Context, key, what string, seen git.Hash, notes []ledger.Note) error {
	comment := answeredComment(what, seen != git.Hash(r.pull.HeadSHA), r.changedSince(ctx, seen), notes, r.progress)
	_, err := r.forge.Post(ctx, r.pull.Number, "answered "+key, comment)
	return err
}

// changedSince returns those of the task's own files that differ from a commit that was reviewed. It returns none if this clone lacks that.
func (r *review) changedSince(ctx context.Context, reviewed git.Hash) (files []string) {
	since, _ := r.task.Repo.ChangedPaths(ctx, reviewed, r.progress.Commit)
	own, _ := r.task.Repo.ChangedPaths(ctx, r.progress.Base, r.progress.Commit)
	isOwn := map[string]bool{}
	for _, change := range own {
		isOwn[change.Path] = true
	}
	for _, change := range since {
		if isOwn[change.Path] {
			files = append(files, code(change.Path))
		}
	}
	return files
}

func (r *review) tellIfBlocked(ctx context.Context) error {
	if err := r.reload(); err != nil || r.progress.Status != plan.Blocked || r.progress.Claim != nil {
		return err
	}
	_, err := r.forge.Post(ctx, r.pull.Number, "blocked "+r.task.Key.String()+r.progress.LastAttempt().ID, blockedComment(r.progress))
	return err
}
