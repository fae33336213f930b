package candidate

import (
	"context"
	"io"

	"github.com/bloom/action/internal/agent/attemptlog"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/run/mergequeue"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/gate"
	"github.com/bloom/action/internal/work/job"
	"github.com/bloom/action/internal/work/machine"
)

// Verifier implements [mergequeue.Verifier].
type Verifier struct{ Env machine.Env }

// Verify runs the candidates' verify on commit.
func (v Verifier) Verify(ctx context.Context, commit git.Hash, candidates []*mergequeue.Candidate) (*job.Ending, error) {
	e, err := v.open(ctx, candidates)
	if err != nil {
		return nil, err
	}
	defer e.Close(ctx)
	return e.verifier.Run(ctx, commit)
}

// open returns an examination whose output goes to the log of each candidate. The caller closes it.
func (v Verifier) open(ctx context.Context, candidates []*mergequeue.Candidate) (e *examination, err error) {
	e = &examination{}
	defer func() {
		if err != nil {
			e.Close(ctx)
		}
	}()
	var tasks []*plan.Task
	var logs []io.Writer
	for _, c := range candidates {
		log := attemptlog.Open(v.Env.Project.LogFile(c.Holder.Key, c.Progress.LastAttempt().ID))
		tasks, logs, e.logs = append(tasks, c.Task), append(logs, log), append(e.logs, log)
	}
	first := candidates[0]
	i, _ := first.Board.Find(first.Task.ID)
	task, err := v.Env.Work(ctx, first.Board, i)
	if err != nil {
		return e, err
	}
	shell, err := v.Env.Shell(task, first.Holder, io.MultiWriter(logs...))
	if err == nil {
		e.verifier, err = v.Env.Verifier(first.Board, task.Repo, tasks, shell)
	}
	return e, err
}

// examination implements [mergequeue.Examination].
type examination struct {
	verifier *gate.Verifier
	logs     []*attemptlog.Writer
	gates    *gate.SlowGates
	// byAgent says that neither a person nor a script of theirs has made the work.
	byAgent bool
}

func (e *examination) Verify(ctx context.Context, commit git.Hash, _ []*mergequeue.Candidate) (*job.Ending, error) {
	return e.verifier.Run(ctx, commit)
}

func (e *examination) Evidence(ctx context.Context) (*ledger.Evidence, error) {
	if e.gates == nil {
		return &ledger.Evidence{Commands: e.verifier.Tasks[0].Verify}, nil
	}
	evidence, err := e.gates.Run(ctx, e.verifier)
	if err == nil {
		evidence.NeedsAgreement = evidence.OldTests == ledger.Fail && e.byAgent
	}
	return evidence, err
}

func (e *examination) Close(ctx context.Context) {
	if e.verifier != nil {
		e.verifier.Close(ctx)
	}
	for _, log := range e.logs {
		log.Close()
	}
}

func (s *source) slowGates(ctx context.Context, c *mergequeue.Candidate) (_ *gate.SlowGates, err error) {
	own := c.Progress.Sealed()
	if c.Task.Merge != nil {
		if own, err = work.WithConflicts(ctx, s.task.Repo, own); err != nil {
			return nil, err
		}
	}
	return gate.FindSlowGates(ctx, s.task.Repo.Repo, c.Task, own)
}

func (s *source) HasSlowGates(ctx context.Context, c *mergequeue.Candidate) (bool, error) {
	gates, err := s.slowGates(ctx, c)
	return gates != nil, err
}

func (s *source) Examine(ctx context.Context, c *mergequeue.Candidate) (mergequeue.Examination, error) {
	e, err := Verifier{s.env}.open(ctx, []*mergequeue.Candidate{c})
	if err != nil {
		return nil, err
	}
	if e.gates, err = s.slowGates(ctx, c); err != nil {
		e.Close(ctx)
		return nil, err
	}
	if e.gates != nil {
		e.verifier.Varying = e.gates.Paths
	}
	e.verifier.Announce = func(what string) { s.env.Events.Info(c.Task.ID, what) }
	last := c.Progress.LastAttempt()
	author, unknown := s.env.Agent(last.Agent)
	e.byAgent = last.Outcome == ledger.Sealed && (unknown != nil || !author.IsShell())
	return e, nil
}

func (s *source) NameTask(ctx context.Context, commit git.Hash) (bool, error) {
	return gate.NamesTask(ctx, s.task.Repo.Repo, commit, s.task.Board.Adoption.SourceFile())
}
