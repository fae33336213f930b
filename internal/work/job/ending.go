package job

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/words"
)

// MaxReason is the length of a reason as it is recorded. The whole text is in the attempt's log.
const MaxReason = 500

// MaxDetail is how much of a command's output, or of a list, is handed to an agent.
const MaxDetail = 32 << 10

var (
	// ErrInterrupted is why jobs stop when the run itself does.
	ErrInterrupted = errors.New("the run was interrupted")
	// ErrMessage is why an agent is stopped, or its sealed work is taken back, for a person's message.
	ErrMessage = errors.New("a person has a message for it")
)

// Ending is an error that says how a claim is to end: the task is tried again, or it is blocked.
type Ending struct {
	Outcome ledger.Outcome
	Reason  string
	// Feedback is what the agent is told in its next attempt.
	Feedback *ledger.Feedback
	// RetryAt is when the task may start again.
	RetryAt time.Time
	// FixesTarget, ForgetBase, Conflicted and Reopens are as in [ledger.End].
	FixesTarget, ForgetBase bool
	Conflicted              []string
	Reopens                 []*ledger.Reopen
}

func (e *Ending) Error() string { return e.Reason }

// Fail ends an attempt with the agent's own failure, which is the only kind that costs an attempt.
func Fail(format string, args ...any) *Ending {
	return &Ending{Outcome: ledger.Failed, Reason: fmt.Sprintf(format, args...)}
}

// FailWith is [Fail] with details for the agent, such as a log or a list of files.
func FailWith(kind briefing.FeedbackKind, summary, detail string) *Ending {
	return &Ending{Outcome: ledger.Failed, Reason: summary, Feedback: &ledger.Feedback{Kind: string(kind), Summary: summary, Detail: detail}}
}

// Block ends a task that another attempt cannot help, until a person has seen to it.
func Block(format string, args ...any) *Ending {
	return &Ending{Outcome: ledger.Refused, Reason: fmt.Sprintf(format, args...)}
}

// Stop ends an attempt at no cost. The task can start again at once.
func Stop(reason string) *Ending { return &Ending{Outcome: ledger.Stopped, Reason: reason} }

// Conflict sends work back to its agent, at no cost, to resolve a conflict with the named work.
func Conflict(with string, files []string) *Ending {
	const recorded = 10 // Tasks that conflict in more files than this have some of the first ones in common too.
	return &Ending{Outcome: ledger.Conflicted, Reason: "it conflicts with " + with + " in " + words.Some(files), Conflicted: files[:min(len(files), recorded)]}
}

// Op returns the operation that ends a claim in this way.
func (r Runner) Op(holder ledger.Holder, t *plan.Task, e *Ending) *ledger.End {
	op := &ledger.End{
		Holder: holder, Outcome: e.Outcome, Reason: words.Line(r.Redact(e.Reason), MaxReason), Limit: t.AttemptLimit(),
		RetryAt: e.RetryAt, FixesTarget: e.FixesTarget, ForgetBase: e.ForgetBase, Conflicted: e.Conflicted, Reopens: e.Reopens,
	}
	switch {
	case e.Feedback != nil:
		op.Feedback = &ledger.Feedback{Kind: e.Feedback.Kind, Summary: r.Redact(e.Feedback.Summary), Detail: r.Redact(e.Feedback.Detail)}
	case e.Outcome == ledger.Failed:
		op.Feedback = &ledger.Feedback{Kind: string(briefing.AttemptFailed), Summary: op.Reason}
	}
	return op
}

// Ended tells what has become of a task whose claim op has ended.
func (r Runner) Ended(t *plan.Task, op *ledger.End) error {
	p, err := r.Progress(op.Key)
	if err != nil {
		return err
	}
	e := event.Event{Task: t.ID, Title: t.Title, Attempt: max(1, p.Attempts), Branch: p.Branch, Message: cmp.Or(op.Reason, p.Reason)}
	if op.Outcome == ledger.Failed {
		e.Type = event.TaskFailed
		r.Events(e)
	} else if p.Status != plan.Blocked && op.Outcome != ledger.Conflicted && op.Outcome != ledger.Asked {
		r.Events.Info(t.ID, "stopped: "+op.Reason)
	}
	if p.Status == plan.Blocked {
		e.Type, e.Message = event.TaskBlocked, p.Reason
		r.Events(e)
	}
	return nil
}

// Tail keeps the last [MaxDetail] bytes of what is written to it.
type Tail struct{ kept []byte }

func (t *Tail) Write(p []byte) (int, error) {
	t.kept = append(t.kept, p...)
	if len(t.kept) > 2*MaxDetail {
		t.kept = append(t.kept[:0], t.kept[len(t.kept)-MaxDetail:]...)
	}
	return len(p), nil
}

func (t *Tail) String() string { return Clip(string(t.kept)) }

// Clip returns the end of a long text, made fit for a record.
func Clip(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text[max(0, len(text)-MaxDetail):], "\uFFFD"), "\x00", "")
}
