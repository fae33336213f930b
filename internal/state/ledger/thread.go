package ledger

import (
	"errors"
	"fmt"
	"slices"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/text/slug"
)

// ErrHandled refuses to act on a comment a second time.
var ErrHandled = errors.New("the comment has been acted on already")

// ThreadKey names a pull request or an issue on which Bloom talks with people.
type ThreadKey struct {
	Plan string `json:"plan"`
	// Task is empty for the plan's own issue.
	Task   string `json:"task,omitempty"`
	Number int    `json:"number"`
	// PlanPull says that it is the pull request for the plan's branch.
	PlanPull bool `json:"plan_pull,omitempty"`
}

// Thread is what has been said, and acted on, in a thread's comments.
type Thread struct {
	ThreadKey
	Posted  []Posting `json:"posted,omitempty"`
	Handled []Handled `json:"heeded,omitempty"`
	Closed  bool      `json:"closed,omitempty"`
}

// Posting is the comment in which a question was put.
type Posting struct {
	Question string `json:"question"`
	Comment  int64  `json:"comment"`
}

// Handled is a comment that has been acted on, as it read then. Any writer can edit it later.
type Handled struct {
	Comment int64 `json:"comment"`
	// Place is empty for the conversation. Reviews and comments on lines have ids of their own.
	Place  string `json:"place,omitempty"`
	Author string `json:"author"`
	Text   string `json:"text"`
	// Reply is what the author is told. It is recorded so that any runner can post it if the first one fails to.
	Reply string `json:"reply,omitempty"`
}

// Find returns the record of a comment, or nil if the comment has not been acted on.
func (t *Thread) Find(place string, comment int64) *Handled {
	if at := slices.IndexFunc(t.Handled, func(h Handled) bool { return h.Place == place && h.Comment == comment }); at >= 0 {
		return &t.Handled[at]
	}
	return nil
}

// HasHandled reports whether a comment has been acted on.
func (t *Thread) HasHandled(place string, comment int64) bool { return t.Find(place, comment) != nil }

// HasPosted reports whether a question has been put here.
func (t *Thread) HasPosted(question string) bool {
	return slices.ContainsFunc(t.Posted, func(p Posting) bool { return p.Question == question })
}

func threadsDir(planID string) string { return "threads/" + slug.Of(planID) }

// Threads returns a plan's threads, from refs/bloom/questions.
func Threads(r gitstate.Reader, planID string) ([]*Thread, error) {
	return loadAll[Thread](r, threadsDir(planID))
}

func (k ThreadKey) path() string {
	return recordPath(threadsDir(k.Plan), fmt.Sprint(k.Number, "-", k.Task))
}

// ThreadOf returns one thread's record, which is empty if nothing has happened there.
func ThreadOf(r gitstate.Reader, key ThreadKey) (*Thread, error) {
	t, err := gitstate.Load[Thread](r, key.path())
	if t == nil {
		t = &Thread{ThreadKey: key}
	}
	return t, err
}

// EditThread adds to a thread's record. It is refused if its comment has been handled
// before, and with it the operations that carry out what the comment says.
type EditThread struct {
	onQuestions
	ThreadKey
	Post   *Posting `json:"post,omitempty"`
	Handle *Handled `json:"heed,omitempty"`
	Close  bool     `json:"close,omitempty"`
}

// Kind implements [gitstate.Op].
func (*EditThread) Kind() string { return "thread" }

// Summary implements [gitstate.Op].
func (o *EditThread) Summary() string {
	switch {
	case o.Post != nil:
		return fmt.Sprintf("Post %s on #%d", o.Post.Question, o.Number)
	case o.Handle != nil:
		return fmt.Sprintf("Act for %s on #%d: %s", o.Handle.Author, o.Number, o.Handle.Text)
	case !o.Close:
		return fmt.Sprintf("Follow #%d for %s", o.Number, o.Plan)
	}
	return fmt.Sprintf("Close #%d", o.Number)
}

// Apply implements [gitstate.Op].
func (o *EditThread) Apply(tx *gitstate.Tx) error {
	t, err := ThreadOf(tx, o.ThreadKey)
	if err != nil {
		return err
	}
	if o.Handle != nil {
		if t.HasHandled(o.Handle.Place, o.Handle.Comment) {
			return gitstate.Refuse("%w", ErrHandled)
		}
		t.Handled = append(t.Handled, *o.Handle)
	}
	if o.Post != nil && !t.HasPosted(o.Post.Question) {
		t.Posted = append(t.Posted, *o.Post)
	}
	t.Closed = o.Close
	return gitstate.Save(tx, o.path(), t)
}
