//go:build e2e

package sabotage

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// A sabotage breaks one rule in the real code. The simulation is only worth having if it notices.
type sabotage struct {
	name, file, sound, broken string
	// test is the simulation that must fail, and complaint what it must say.
	test, complaint string
}

var sabotages = []sabotage{
	{
		name: "use whoever's lock is there", file: "internal/land/lock.go",
		sound: "case err == nil:", broken: "case err == nil || lock != nil && !broken:",
		test: "TestSimulation", complaint: "without holding its lock",
	},
	{
		name: "start agents whose claims were refused", file: "internal/run/loop/claim.go",
		sound: "claims...); err != nil {\n\t\tl.Slots.giveBack(", broken: "claims...); err != nil && !gitstate.IsRefusal(err) {\n\t\tl.Slots.giveBack(",
		test: "TestSimulation", complaint: "without a claim",
	},
	{
		name: "land without checking the claim", file: "internal/land/txn.go",
		sound: "move.Change.Unlock.ID))...); err != nil {", broken: "move.Change.Unlock.ID))...); err != nil && !gitstate.IsRefusal(err) {",
		test: "TestSimulation", complaint: "without holding its claim",
	},
	{
		name: "land a commit that was not verified", file: "internal/run/mergequeue/bisect.go",
		sound: "failure, err := j.verify(ctx, tip,", broken: "failure, err := j.verify(ctx, merged[0].Progress.Commit,",
		test: "TestSimulation", complaint: "have not passed verify",
	},
	{
		name: "ignore the budget", file: "internal/state/schedule/decide.go",
		sound: "start.Allowance, affordable = budget.reserve()", broken: "_ = budget",
		test: "TestSimulationKeepsToTheBudget", complaint: "of a budget of",
	},
	{
		name: "settle a landing that did not happen", file: "internal/land/recover.go",
		sound: "err != nil || !moved {", broken: "err != nil && !moved {",
		test: "TestSimulation", complaint: "each task must land once",
	},
	{
		name: "reject a task without its dependents", file: "internal/steer/reject/reject.go",
		sound: "if rejection.Keep {", broken: "if true {",
		test: "TestSimulation", complaint: "without the work that it builds on",
	},
	{
		name: "catch up without verifying", file: "internal/steer/ship/catchup.go",
		sound: "has && !always {", broken: "!always {",
		test: "TestSimulation", complaint: "have not passed verify",
	},
	{
		name: "forget a ship that was cut short", file: "internal/land/recover.go",
		sound: "if err := e.Runner.Commit(ctx, end); err != nil {", broken: "end.Move.Shipment, end.Moved = nil, end.Moved && move.Shipment == nil\nif err := e.Runner.Commit(ctx, end); err != nil {",
		test: "TestSimulationSurvivesACrashInAShip", complaint: "not recorded as shipped",
	},
}

func TestSimulationCatchesSabotage(t *testing.T) {
	for _, s := range sabotages {
		t.Run(s.name, func(t *testing.T) {
			test := exec.CommandContext(t.Context(), "go", "test", "-overlay", s.overlay(t), "./internal/run/loop", "-run", "^"+s.test+"$", "-schedules", "3000")
			test.Dir = "../.."
			output, err := test.CombinedOutput()
			if err == nil || !bytes.Contains(output, []byte(s.complaint)) {
				t.Errorf("the simulation does not say %q:\n%s", s.complaint, output)
			}
		})
	}
}

// overlay returns a file that tells the go command to compile the broken source in place of the sound one.
func (s sabotage) overlay(t *testing.T) string {
	original, err := filepath.Abs(filepath.Join("../..", s.file))
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile(original)
	if n := bytes.Count(source, []byte(s.sound)); n != 1 {
		t.Fatalf("%s has %q %d times, not once (%v)", s.file, s.sound, n, err)
	}
	dir := t.TempDir()
	replacement, overlay := filepath.Join(dir, "broken.go"), filepath.Join(dir, "overlay.json")
	err = errors.Join(
		os.WriteFile(replacement, bytes.Replace(source, []byte(s.sound), []byte(s.broken), 1), 0o644),
		os.WriteFile(overlay, fmt.Appendf(nil, `{"Replace": {%q: %q}}`, original, replacement), 0o644))
	if err != nil {
		t.Fatal(err)
	}
	return overlay
}
