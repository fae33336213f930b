package job

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
)

func TestTailKeepsTheEndHoweverItIsWritten(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		all := []byte(strings.Repeat("é\x00line\n", random.IntN(MaxDetail)) + fmt.Sprint(seed))
		var tail Tail
		for chunk := range slices.Chunk(all, 1+random.IntN(3*MaxDetail)) {
			if _, err := tail.Write(chunk); err != nil {
				t.Fatal(err)
			}
		}
		got := tail.String()
		if got != Clip(string(all)) || len(got) > MaxDetail || !utf8.ValidString(got) || strings.Contains(got, "\x00") || !strings.HasSuffix(got, fmt.Sprint(seed)) {
			t.Errorf("seed %d: the tail has %d bytes of %d", seed, len(got), len(all))
		}
	}
}

func TestAnEndingIsStoredWithoutSecrets(t *testing.T) {
	runner := Runner{Redact: strings.NewReplacer("hunter2", "***").Replace}
	for _, ending := range []*Ending{Fail("it printed hunter2"), FailWith(briefing.VerifyFailed, "hunter2", "the log has hunter2")} {
		op := runner.Op(ledger.Holder{}, &plan.Task{}, ending)
		if stored, _ := json.Marshal(op); op.Feedback == nil || bytes.Contains(stored, []byte("hunter2")) {
			t.Errorf("it is stored as %s", stored)
		}
	}
}
