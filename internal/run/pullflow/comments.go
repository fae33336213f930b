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
	"github.com/bloom/action/internal/text/suggest"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/prs"
)

// readComments acts on each command in a thread that is new, and from a person who may push.
func (p *poll) readComments(ctx context.Context, forge prs.Forge, thread *ledger.Thread) error {
	comments, err := forge.Comments(ctx, thread.Number)
	if err != nil {
		return err
	}
	for _, comment := range comments {
		command, found, mistake := prs.ParseCommand(p.env.Project.Redact(comment.Body))
		if !found || comment.Bot || thread.HasHandled(comment.ID) {
			continue
		}
		if writer, err := forge.CanWrite(ctx, comment.Author); err != nil {
			return err
		} else if !writer {
			p.env.Project.Warnf("%s is ignored, since %s has no write permission", comment.URL, comment.Author)
			continue
		}
		reply, err := p.carryOut(ctx, order{command, comment, thread}, mistake)
		if errors.Is(err, ledger.ErrHandled) {
			continue
		} else if err != nil {
			return err
		}
		p.env.Events.Info(thread.Task, comment.Author+" on #"+fmt.Sprint(thread.Number)+": /bloom "+string(command.Verb))
		if _, err := forge.Post(ctx, thread.Number, fmt.Sprint("reply ", comment.ID), reply); err != nil {
			return err
		}
	}
	return nil
}

// order is a command with the place where it was given.
type order struct {
	prs.Command
	comment prs.Comment
	thread  *ledger.Thread
}

// carryOut does what a command says, in the one update that records its comment, and returns the reply.
func (p *poll) carryOut(ctx context.Context, o order, mistake error) (string, error) {
	record := &ledger.EditThread{ThreadKey: o.thread.ThreadKey, Handle: &ledger.Handled{
		Comment: o.comment.ID, Author: o.comment.Author, Text: p.env.Project.Redact(o.comment.Body),
	}}
	if mistake == nil {
		reply, ops, err := p.interpret(ctx, o)
		if err == nil {
			err = p.env.Commit(ctx, append([]gitstate.Op{record}, ops...)...)
		}
		if !gitstate.IsRefusal(err) || errors.Is(err, ledger.ErrHandled) {
			return reply, err
		}
		mistake = err
	}
	return mistakeComment(mistake, o.thread), p.env.Commit(ctx, record)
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
		reply, err = p.statusComment(board, o.thread.Task)
		return reply, nil, err
	}
	id, text := o.thread.Task, o.Text
	if id == "" {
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
	case o.Verb == prs.Retry && progress.Status != plan.Blocked:
		return "", nil, gitstate.Refuse("%s is %s, and only a blocked task can be retried", id, progress.Status)
	case o.Verb == prs.Retry:
		return code(id) + " will run again.", []gitstate.Op{&ledger.SetStatus{Key: board.Key(i), Status: progress.Waiting(), Afresh: true}}, nil
	case progress.Status == plan.Done:
		return "", nil, gitstate.Refuse("%s is done, so it has no agent to tell", id)
	case text == "":
		return "", nil, gitstate.Refuse("the message for %s is empty", id)
	}
	ops = []gitstate.Op{&ledger.Interject{Interjection: ledger.Interjection{
		ID: ledger.NewID("i-"), Plan: board.Adoption.ID, Task: id, Text: text, By: o.comment.Author,
	}}}
	return "The agent of " + code(id) + " will get your message.", ops, nil
}

// answer finds the question that a comment answers: the one it names, or the only one that was open above it.
func (p *poll) answer(o order) (string, []gitstate.Op, error) {
	questions, err := p.env.Project.Questions(o.thread.Plan)
	if err != nil {
		return "", nil, err
	}
	var ids, above, open []string
	for _, q := range questions {
		if o.thread.Task == "" || o.thread.Task == q.Task {
			ids = append(ids, q.ID)
		}
		if slices.ContainsFunc(o.thread.Posted, func(post ledger.Posting) bool { return post.Question == q.ID && post.Comment < o.comment.ID }) {
			if above = append(above, q.ID); q.Status == ledger.Pending {
				open = append(open, q.ID)
			}
		}
	}
	id, text := o.Question(func(word string) bool { return strings.HasPrefix(word, "q-") || slices.Contains(ids, word) })
	switch {
	case id != "" && !slices.Contains(ids, id):
		return "", nil, gitstate.Refuse("there is no question %q here%s", words.Line(id, 40), cmp.Or(suggest.Hint(id, ids), openHint(open)))
	case id != "":
	case len(open) == 1:
		id = open[0]
	case len(open) > 1:
		return "", nil, gitstate.Refuse("several questions are open, so name one: %s", strings.Join(open, ", "))
	case len(above) > 0: // The refusal will say who was first.
		id = above[len(above)-1]
	default:
		return "", nil, gitstate.Refuse("no question was open here")
	}
	return code(id) + " has your answer.", []gitstate.Op{&ledger.Answer{ID: id, Text: text, By: o.comment.Author}}, nil
}

func openHint(open []string) string {
	if len(open) == 0 {
		return ""
	}
	return "; open: " + strings.Join(open, ", ")
}
