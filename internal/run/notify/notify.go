// Package notify tells people of what needs them: through events, and through the user's notify command.
package notify

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/bloom/action/internal/event"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/system/proc"
	"github.com/bloom/action/internal/text/slug"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work/job"
)

const timeout = 30 * time.Second

// Notifier tells of each thing once. It is not safe for concurrent use.
type Notifier struct {
	Project *project.Project
	Events  event.Sink

	// announced has the questions that have been told of.
	announced map[string]bool
	commands  sync.WaitGroup
}

type notice struct {
	// kind is question, blocked or finished, and occasion tells this one from others of its kind.
	kind, occasion                string
	plan, task, question, message string
}

// Announce tells of the questions and blocked tasks that are new.
func (n *Notifier) Announce(ctx context.Context, s *schedule.Snapshot) {
	planID := s.Board.Adoption.ID
	if n.announced == nil {
		n.announced = map[string]bool{}
	}
	for _, q := range s.Questions {
		if q.Status != ledger.Pending || n.announced[q.ID] {
			continue
		}
		n.announced[q.ID] = true
		hold := schedule.QuestionHold(q)
		n.Events(event.Event{Type: event.Log, Kind: "question", Task: q.Task, Question: q.ID, Message: hold.Reason + " → " + hold.Next})
		message := strings.TrimSpace(q.Task+" "+hold.Reason) + "\n" + hold.Next
		n.send(ctx, notice{kind: "question", occasion: q.ID, plan: planID, task: q.Task, question: q.ID, message: message})
	}
	for i := 0; n.Project.User.Notify != "" && i < s.Board.Len(); i++ {
		if s.Board.Status(i) != plan.Blocked {
			continue
		}
		if p, err := s.Board.Progress(i); err == nil && p.Claim == nil && len(p.History) > 0 {
			n.send(ctx, notice{kind: "blocked", occasion: p.LastAttempt().ID, plan: planID, task: p.ID, message: p.ID + " is blocked: " + p.Reason})
		}
	}
}

// Finished tells that a run has come to an end, unless that has been told for the same occasion.
func (n *Notifier) Finished(ctx context.Context, planID, occasion, summary string) {
	n.send(ctx, notice{kind: "finished", occasion: occasion, plan: planID, message: planID + ": " + summary})
}

// Wait returns when the notify commands that have been started have ended.
func (n *Notifier) Wait() { n.commands.Wait() }

// send runs the user's command, unless a process of this clone has done so for the same occasion.
func (n *Notifier) send(ctx context.Context, about notice) {
	p := n.Project
	if p.User.Notify == "" {
		return
	}
	sent := p.Home.DataDir("notified")
	_ = os.MkdirAll(sent, 0o777) // Without the marker, a person is told twice at worst.
	marker, err := os.OpenFile(filepath.Join(sent, slug.Hash(about.plan+about.kind+about.occasion)), os.O_CREATE|os.O_EXCL, 0o666)
	if os.IsExist(err) {
		return
	}
	marker.Close()
	message := words.Inert(p.Redact(about.message))
	env := append(os.Environ(), "BLOOM_EVENT="+about.kind, "BLOOM_PLAN="+about.plan, "BLOOM_TASK="+about.task, "BLOOM_QUESTION="+about.question, "BLOOM_MESSAGE="+message)
	n.commands.Go(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
		defer cancel()
		var output job.Tail
		code, err := proc.Run(ctx, proc.Spec{
			Argv: []string{"sh", "-c", p.User.Notify}, Dir: p.Home.Dir(), Env: env, Stdin: strings.NewReader(message + "\n"), Stdout: io.Discard, Stderr: &output,
		})
		if err == nil && code != 0 {
			err = fmt.Errorf("exit status %d: %s", code, words.Line(output.String(), 200))
		}
		if err != nil {
			p.Warnf("the notify command failed: %v", err)
		}
	})
}
