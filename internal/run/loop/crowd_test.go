package loop_test

import (
	"flag"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/files/plan"
)

var crowd = flag.Int("crowd", 3, "how many runners share a plan, with four tasks for each")

// TestACrowdOfRunners has many runners share a plan at a real agent's pace. It logs what that costs in simulated time, for the benchmark.
func TestACrowdOfRunners(t *testing.T) {
	alone, _ := runCrowd(t, 1, *crowd)
	together, pushes := runCrowd(t, *crowd, 1)
	t.Logf("minutes alone %.2f, minutes together %.2f, pushes %d", alone.Minutes(), together.Minutes(), pushes)
}

// runCrowd returns how long the plan takes, and how many pushes are tried meanwhile.
func runCrowd(t *testing.T, runners, jobs int) (took time.Duration, pushes int64) {
	tasks := "tasks:\n"
	for i := range 4 * *crowd {
		tasks += fmt.Sprintf("- id: t%d\n", i)
	}
	synctest.Test(t, func(t *testing.T) {
		s := newSimulation(t, 0, tasks, runners)
		s.world.Distance = 150 * time.Millisecond
		s.pace = pace{
			jobs: jobs, lease: config.DefaultLease, flawless: true,
			thinking:  func() time.Duration { return 2*time.Minute + s.world.UpTo(6*time.Minute) },
			verifying: func() time.Duration { return 20 * time.Second },
		}
		began := time.Now()
		var everyone sync.WaitGroup
		for _, m := range s.machines {
			everyone.Go(func() { s.runOnce(t.Context(), m) })
		}
		everyone.Wait()
		for i := range s.plan.Len() {
			p := s.progress(s.plan.TaskID(i))
			if p.Status != plan.Done || len(p.History) != 1 || s.standing[p.ID] != 1 {
				t.Fatalf("%s is %s (%s), after %d attempts and %d landings", p.ID, p.Status, p.Reason, len(p.History), s.standing[p.ID])
			}
		}
		took, pushes = time.Since(began), s.world.Pushes.Load()
	})
	return took, pushes
}
