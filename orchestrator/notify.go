package orchestrator

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/proc"
	"github.com/bloom/action/internal/text/slug"
	"github.com/bloom/action/internal/text/words"
)

const notifyTimeout = 30 * time.Second

// notice is something that needs a person.
type notice struct {
	// kind is question, blocked or finished, and occasion tells this one from others of its kind.
	kind, occasion          string
	task, question, message string
}

// announce tells of the questions and blocked tasks that are new.
func (r *runner) announce(ctx context.Context, s *situation) {
	for _, q := range s.questions {
		if q.Status == ledger.Pending && !r.announced[q.ID] {
			r.announced[q.ID] = true
			h := questionHold(q)
			r.emit(Event{Type: Log, Kind: Question, Task: q.Task, Question: q.ID, Message: h.reason + " → " + h.next})
			r.notify(ctx, notice{"question", q.ID, q.Task, q.ID, strings.TrimSpace(q.Task+" "+h.reason) + "\n" + h.next})
		}
	}
	for i := 0; r.project.User.Notify != "" && i < s.board.Len(); i++ {
		if s.board.Status(i) != plan.Blocked {
			continue
		}
		if p, err := s.board.Progress(i); err == nil && p.Claim == nil && len(p.History) > 0 {
			r.notify(ctx, notice{kind: "blocked", occasion: p.LastAttempt().ID, task: p.ID, message: p.ID + " is blocked: " + p.Reason})
		}
	}
	if r.options.Watch && len(r.landed) > 0 && s.board.Counts()[plan.Done] == s.board.Len() {
		r.notify(ctx, notice{kind: "finished", occasion: fmt.Sprint(r.self.ID, len(r.landed)), message: r.plan + ": all " + words.Count(s.board.Len(), "task is", "tasks are") + " done"})
	}
}

// notify runs the user's command, unless a process of this clone has done so for the same occasion.
func (r *runner) notify(ctx context.Context, n notice) {
	if r.project.User.Notify == "" {
		return
	}
	sent := r.project.Home.DataDir("notified")
	_ = os.MkdirAll(sent, 0o777)
	marker, err := os.OpenFile(sent+"/"+slug.Hash(r.plan+n.kind+n.occasion), os.O_CREATE|os.O_EXCL, 0o666)
	if os.IsExist(err) {
		return
	}
	marker.Close()
	message := words.Inert(r.project.Redact(n.message))
	r.background.Go(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), notifyTimeout)
		defer cancel()
		var output tail
		code, err := proc.Run(ctx, proc.Spec{
			Argv: []string{"sh", "-c", r.project.User.Notify}, Dir: r.project.Home.Dir(), Stdin: strings.NewReader(message + "\n"), Stdout: io.Discard, Stderr: &output,
			Env: append(os.Environ(), "BLOOM_EVENT="+n.kind, "BLOOM_PLAN="+r.plan, "BLOOM_TASK="+n.task, "BLOOM_QUESTION="+n.question, "BLOOM_MESSAGE="+message),
		})
		if err == nil && code != 0 {
			err = fmt.Errorf("exit status %d: %s", code, words.Line(output.String(), 200))
		}
		if err != nil {
			r.project.Warnf("the notify command failed: %v", err)
		}
	})
}
