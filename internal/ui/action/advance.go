package action

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/bloom/action/internal/files/yamlfile"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/orchestrator"
)

const (
	// maxMatrix is the most jobs that Actions makes of one matrix. The next run has the rest.
	maxMatrix = 256
	// soon is how long a worker is willing to wait for a task's next attempt.
	soon = 4 * time.Minute
)

// assignment is one worker's row of the matrix.
type assignment struct {
	Plan string `json:"plan"`
	Task string `json:"task"`
}

// advance does what is due in every plan, and sets the matrix of workers.
func (s *step) advance(ctx context.Context) error {
	ready, err := s.advancePlans(ctx)
	ready = append([]assignment{}, ready[:min(len(ready), maxMatrix)]...)
	matrix, encodeErr := json.Marshal(struct {
		Include []assignment `json:"include"`
	}{ready})
	return errors.Join(err, encodeErr, s.setOutput("matrix", string(matrix)), s.setOutput("ready", strconv.Itoa(len(ready))))
}

func (s *step) advancePlans(ctx context.Context) (ready []assignment, err error) {
	if reason := s.event.reasonToIgnore(); reason != "" {
		s.say("Nothing to do: " + reason)
		return nil, nil
	}
	if s.event.onPullRequest() { // Its checkout has not been accepted, and its jobs would count as the pull request's checks.
		return nil, s.dispatch(ctx, s.event.Repository.DefaultBranch)
	}
	home, files, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	defer home.Close()
	if len(files) == 0 {
		s.say("Nothing to do: " + home.Home.DefaultBranch(ctx) + " has no " + project.DefaultFile)
	}
	for _, file := range files {
		more, err := s.advancePlan(ctx, home.Plan(file), file)
		if err != nil {
			s.complainOf(fmt.Errorf("%s: %w", file, err))
		}
		ready = append(ready, more...)
	}
	return ready, nil
}

func (s *step) advancePlan(ctx context.Context, p *project.Project, file string) (ready []assignment, err error) {
	began := time.Now()
	report, err := s.move(ctx, p, orchestrator.Options{File: p.Path(file)}, orchestrator.Advance)
	if err != nil {
		return nil, err
	}
	for _, id := range report.Ready {
		ready = append(ready, assignment{file, id})
	}
	// A task that was sent back a moment ago is in its back-off, which is shorter than a worker takes to start.
	for _, task := range report.Waiting {
		progress, err := p.ProgressOf(ledger.Key{Plan: report.Plan, Task: task.ID})
		if err != nil {
			return nil, err
		}
		if progress.Status.Runnable() && progress.NotBefore.After(began) && time.Until(progress.NotBefore) < soon {
			ready = append(ready, assignment{file, task.ID})
		}
	}
	for _, task := range report.Failed {
		s.complain(yamlfile.Warning, task.ID+": "+task.Detail)
	}
	return ready, nil
}
