package action

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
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
	if s.event.onPullRequest() { // A pull request's checkout is not trusted, and this run's jobs would count as the pull request's checks.
		return nil, s.startNextRun(ctx, s.event.Repository.DefaultBranch)
	}
	home, files, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	defer home.Close()
	if files, err = s.takeJobs(ctx, home, files); err != nil {
		return nil, err
	}
	if len(files) == 0 {
		s.say("Nothing to do: " + home.Home.DefaultBranch(ctx) + " has no " + project.DefaultFile)
	}
	var wakes []time.Time
	for _, file := range files {
		more, later, err := s.advancePlan(ctx, home.Plan(file), file)
		if err != nil {
			s.complainOf(fmt.Errorf("%s: %w", file, err))
		}
		ready, wakes = append(ready, more...), append(wakes, later...)
	}
	branch := home.Home.DefaultBranch(ctx)
	switch {
	case len(ready) == 0 && s.hitForgeLimit(ctx):
		s.continueLater(ctx, branch)
	case len(wakes) > 0:
		s.wakeAt(ctx, branch, slices.MinFunc(wakes, time.Time.Compare))
	}
	return ready, nil
}

// advancePlan returns the tasks that are ready, and the times at which others will be.
func (s *step) advancePlan(ctx context.Context, p *project.Project, file string) (ready []assignment, later []time.Time, err error) {
	began := time.Now()
	report, err := s.move(ctx, p, orchestrator.Options{File: p.Path(file)}, (*orchestrator.Plan).Advance)
	if err != nil {
		return nil, nil, err
	}
	for _, id := range report.Ready {
		ready = append(ready, assignment{file, id})
	}
	if due, err := planWorkDue(ctx, p); err != nil {
		return nil, nil, err
	} else if due != "" {
		ready = append(ready, assignment{file, wholePlan})
	}
	inReview := false
	for _, task := range report.Waiting {
		progress, err := p.ProgressOf(ledger.Key{Plan: report.Plan, Task: task.ID})
		if err != nil {
			return nil, nil, err
		}
		inReview = inReview || progress.Offered()
		wait := time.Until(progress.NotBefore)
		switch {
		case !progress.Status.Runnable() || !progress.NotBefore.After(began):
		case wait < soon: // A back-off is shorter than a worker takes to start.
			ready = append(ready, assignment{file, task.ID})
		case wait < longestWait && !keepsFailingToRun(progress):
			later = append(later, progress.NotBefore)
		}
	}
	for _, task := range report.Failed {
		s.complain(yamlfile.Warning, task.ID+": "+task.Detail)
	}
	if inReview && usesJobToken(ctx) {
		err = s.summariseTokenLimits(p.Home.Dir())
	}
	return ready, later, err
}
