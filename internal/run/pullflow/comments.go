package pullflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/view"
	"github.com/bloom/action/prs"
)

var errNotAtStart = errors.New("that looks like a command, but a command must start a line, outside any code block")

// messagePlace, with the id of a message, a rejection or an added task, is the place under which a thread records that a command has set an agent to work.
// The record's text is the commit that a task's pull request had then, or on the plan's pull request the task's id.
const messagePlace = "message "

func isIssue(thread *ledger.Thread) bool { return thread.Task == "" && !thread.PlanPull }

// allComments returns what has been said in a thread, oldest first. In a pull request that includes its reviews.
// If only those cannot be read, it returns the rest with the error.
func allComments(ctx context.Context, forge *prs.Client, thread *ledger.Thread) ([]prs.Comment, error) {
	comments, err := forge.Comments(ctx, thread.Number)
	if err != nil || isIssue(thread) {
		return comments, err
	}
	remarks, err := forge.ReviewRemarks(ctx, thread.Number)
	comments = append(comments, remarks...)
	slices.SortStableFunc(comments, func(a, b prs.Comment) int { return a.Created.Compare(b.Created) })
	return comments, err
}

func replyKey(command prs.Comment) string {
	return fmt.Sprintf("reply %s%d", command.Place, command.ID)
}

// newOrders returns the commands in a thread that have not been acted on, and are from people who may push. It posts the replies that earlier ones lack.
func (f *Flow) newOrders(ctx context.Context, forge *prs.Client, thread *ledger.Thread) (orders []order, err error) {
	comments, readErr := allComments(ctx, forge, thread)
	for _, comment := range comments {
		handled := thread.Find(string(comment.Place), comment.ID)
		if handled != nil && handled.Reply != "" && !slices.ContainsFunc(comments, func(c prs.Comment) bool { return c.HasKey(replyKey(comment)) }) {
			// The first failure has been reported, and a missing reply must not hold the work up for ever.
			if _, err := forge.Post(ctx, thread.Number, replyKey(comment), handled.Reply); stopsPoll(err) {
				return orders, err
			}
		}
		if comment.Bot || handled != nil {
			continue
		}
		body := f.Env.Redact(comment.Body)
		command, found, mistake := prs.ParseCommand(body)
		if command.Verb == prs.Do && isIssue(thread) { // Whoever reads all the issues replies to that.
			continue
		}
		if !found && !prs.LooksLikeCommand(body) {
			continue
		} else if !found {
			mistake = errNotAtStart
		}
		writer, err := forge.CanWrite(ctx, comment.Author)
		switch {
		case errors.Is(err, prs.ErrDenied):
			f.Env.Project.Warnf("%s is left alone: %v", comment.URL, err)
		case err != nil:
			return orders, err
		case writer:
			if command.Text, err = withLineComments(ctx, forge, thread, comment, command); err != nil {
				return orders, err
			}
			command.Text = f.Env.Redact(command.Text)
			orders = append(orders, order{command, mistake, comment, thread, comments})
		case found:
			f.Env.Project.Warnf("%s is ignored, since %s has no write permission", comment.URL, comment.Author)
		}
	}
	return orders, readErr
}

func goesToAgent(verb prs.Verb) bool {
	return verb == prs.Interject || verb == prs.Reject || verb == prs.Do
}

// withLineComments returns a command's text. If that goes to an agent and is the body of a plain review, the review's comments on lines follow it.
func withLineComments(ctx context.Context, forge *prs.Client, thread *ledger.Thread, comment prs.Comment, command prs.Command) (string, error) {
	if comment.Place != prs.InReview || !goesToAgent(command.Verb) {
		return command.Text, nil
	}
	reviews, err := forge.PlainReviews(ctx, thread.Number, func(body prs.Comment) bool { return body.ID == comment.ID })
	if len(reviews) == 0 {
		return command.Text, err
	}
	reviews[0].Body = ""
	return feedback(command.Text, reviews[0].Text()), nil
}

// readComments acts on each new command in a thread, and replies to it.
func (p *poll) readComments(ctx context.Context, forge *prs.Client, thread *ledger.Thread) error {
	orders, failure := p.flow.newOrders(ctx, forge, thread)
	for _, o := range orders {
		if job := p.jobOf(thread); job != nil && o.comment.ID < job.Comment { // It was said before the job began.
			continue
		}
		if answered, err := forge.HasPosted(ctx, thread.Number, replyKey(o.comment)); err != nil {
			return err
		} else if answered { // The reader of all issues has told the author that the command did nothing, so it must do nothing.
			o.mistake = errors.New("it has been answered already")
		}
		reply, err := p.carryOut(ctx, o)
		if errors.Is(err, ledger.ErrHandled) {
			continue
		} else if err != nil {
			return err
		}
		p.env.Events.Info(thread.Task, fmt.Sprintf("%s on #%d: /bloom %s", o.comment.Author, thread.Number, o.Verb))
		_, err = forge.Post(ctx, thread.Number, replyKey(o.comment), reply)
		if stopsPoll(err) {
			return err
		}
		failure = cmp.Or(failure, err)
	}
	return failure
}

// hasNewMessage reports whether a writer has asked the agent for changes on the pull request that no poll has seen yet.
func (r *review) hasNewMessage(ctx context.Context) (bool, error) {
	records, err := r.env.State.Read(gitstate.Questions)
	if err != nil {
		return false, err
	}
	threads, err := ledger.Threads(records, r.task.Key.Plan)
	if err != nil {
		return false, err
	}
	key := ledger.ThreadKey{Plan: r.task.Key.Plan, Task: r.task.Key.Task, Number: r.pull.Number}
	orders, err := r.flow.newOrders(ctx, r.forge, findThread(threads, key))
	return slices.ContainsFunc(orders, func(o order) bool { return goesToAgent(o.Verb) }), err
}

// order is a command with the place where it was given.
type order struct {
	prs.Command
	// mistake is what is wrong with the way it is written, if anything is.
	mistake error
	comment prs.Comment
	thread  *ledger.Thread
	// all are the thread's comments.
	all []prs.Comment
}

// follows reports whether the order was given after the comment in the conversation that has the id.
func (o order) follows(id int64) bool {
	if o.comment.Place == "" {
		return id < o.comment.ID
	}
	return slices.ContainsFunc(o.all, func(c prs.Comment) bool { return c.Place == "" && c.ID == id && !c.Created.After(o.comment.Created) })
}

// awaitAnswer returns the operation that has the order's author told once the task's agent has finished. id is that of what the agent is given.
func (o order) awaitAnswer(id string, task *ledger.Progress) gitstate.Op {
	text := task.ID
	if o.thread.Task != "" && task.PullRequest != nil {
		text = string(task.PullRequest.Pushed)
	}
	return &ledger.EditThread{ThreadKey: o.thread.ThreadKey, Handle: &ledger.Handled{Comment: o.comment.ID, Place: messagePlace + id, Author: o.comment.Author, Text: text}}
}

// awaitedIn returns the id in a record of [order.awaitAnswer], or "" for any other record.
// That includes the record of a command in a review that the agent was given, since the answer to the review covers it.
func awaitedIn(thread *ledger.Thread, h ledger.Handled, reviews []int64) string {
	id, found := strings.CutPrefix(h.Place, messagePlace)
	inGivenReview := slices.Contains(reviews, h.Comment) || thread.HasHandled(reviewPlace, h.Comment)
	if !found || inGivenReview && thread.HasHandled(string(prs.InReview), h.Comment) {
		return ""
	}
	return id
}

// carryOut does what a command says, in the one update that records its comment, and returns the reply.
func (p *poll) carryOut(ctx context.Context, o order) (string, error) {
	mistake := o.mistake
	record := &ledger.EditThread{ThreadKey: o.thread.ThreadKey, Handle: &ledger.Handled{
		Comment: o.comment.ID, Place: string(o.comment.Place), Author: o.comment.Author, Text: p.env.Project.Redact(o.comment.Body),
	}}
	if mistake == nil {
		reply, ops, err := p.interpret(ctx, o)
		if record.Handle.Reply = p.env.Redact(reply); err == nil {
			err = p.env.Commit(ctx, append([]gitstate.Op{record}, ops...)...)
		}
		if !gitstate.IsRefusal(err) || errors.Is(err, ledger.ErrHandled) {
			return reply, err
		}
		mistake = err
	}
	place := *o.thread
	if p.jobOf(o.thread) != nil { // Commands there need no task's id, as on the task's own pull request.
		place.Task = place.Plan
	}
	record.Handle.Reply = p.env.Redact(mistakeComment(mistake, &place))
	return record.Handle.Reply, p.env.Commit(ctx, record)
}

// interpret returns what a command comes to. A mistake in it is a refusal.
func (p *poll) interpret(ctx context.Context, o order) (reply string, ops []gitstate.Op, err error) {
	if o.Verb == prs.Answer {
		return p.answer(o)
	}
	board, err := p.env.Project.Board(ctx)
	if err != nil {
		return "", nil, err
	}
	if o.Verb == prs.Status {
		reply, err = p.statusComment(ctx, board, o.thread.Task)
		return reply, nil, err
	}
	if o.Verb == prs.Do && o.thread.PlanPull {
		add, err := newTask(board, fmt.Sprint("pull-", o.thread.Number), o.Text)
		return "The task " + code(add.ID) + " will do that.", []gitstate.Op{add, o.awaitAnswer(add.ID, &ledger.Progress{ID: add.ID})}, err
	}
	if o.Verb == prs.Reject {
		return p.requestRejection(o, board)
	}
	id, text := o.thread.Task, o.Text
	if p.jobOf(o.thread) != nil {
		id = board.Adoption.ID
	} else if id == "" {
		if id, text = o.Question(func(string) bool { return true }); id == "" {
			return "", nil, gitstate.Refuse("name a task, as in `/bloom %s <task>`", o.Verb)
		}
	}
	i, err := board.Lookup(id)
	if err != nil {
		return "", nil, gitstate.Refuse("%w", err)
	}
	progress, err := board.Progress(i)
	switch {
	case err != nil:
		return "", nil, err
	case o.Verb == prs.Retry && progress.Offered() && progress.PullRequest.Queued != "":
		return "It will be added to the merge queue again.", []gitstate.Op{&ledger.NotePull{Key: board.Key(i), Queued: new(gitstate.Hash(""))}}, nil
	case o.Verb == prs.Retry && progress.Status != plan.Blocked:
		return "", nil, gitstate.Refuse("%s is not blocked, and only a blocked task can be retried", id)
	case o.Verb == prs.Retry:
		return code(id) + " will run again.", []gitstate.Op{&ledger.SetStatus{Key: board.Key(i), Status: progress.Waiting(), Afresh: true}}, nil
	case progress.Status == plan.Done:
		return "", nil, gitstate.Refuse("%s is done, so it has no agent to tell", id)
	case progress.CheckNotFolded() != nil:
		return "", nil, progress.CheckNotFolded()
	case text == "":
		return "", nil, gitstate.Refuse("the message for %s is empty", id)
	}
	message := ledger.Interjection{ID: ledger.NewID("i-"), Plan: board.Adoption.ID, Task: id, Text: text, By: o.comment.Author}
	ops = []gitstate.Op{&ledger.Interject{Interjection: message}, o.awaitAnswer(message.ID, progress)}
	return cmp.Or(view.MessageWarning(p.env.Project, board.Task(i), progress), "The agent of "+code(id)+" will get your message."), ops, nil
}
