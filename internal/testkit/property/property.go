// Package property runs property tests from a fixed seed, so that a change passes or fails the same way everywhere.
package property

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

func init() {
	// The command line is parsed later, so -rapid.seed=0 still asks for a random one.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}

// Check tries a property on many generated inputs.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, property)
}
