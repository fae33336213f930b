package change

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/bloom/action/internal/testkit/property"
)

func TestALineIsFollowedThroughAnyPatch(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var lines []Line
		var oldNumber, newNumber int64
		for _, kind := range rapid.SliceOf(rapid.SampledFrom([]rune("    +-"))).Draw(t, "kinds") {
			var line Line
			if kind != '+' {
				oldNumber++
				line.Old = oldNumber
			}
			if kind != '-' {
				newNumber++
				line.New = newNumber
			}
			lines = append(lines, line)
		}
		changed := func(i int) bool { return i >= 0 && i < len(lines) && (lines[i].Old == 0 || lines[i].New == 0) }
		var patch Patch
		for i, line := range lines {
			if changed(i-1) || changed(i) || changed(i+1) {
				patch.Hunks = append(patch.Hunks, Hunk{Lines: []Line{line}})
			}
		}
		for _, line := range lines {
			if got := patch.follow(line.Old); line.Old > 0 && got != line.New {
				t.Fatalf("line %d is followed to %d, not %d", line.Old, got, line.New)
			}
		}
	})
}
