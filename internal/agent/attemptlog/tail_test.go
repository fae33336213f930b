package attemptlog

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTailSpansTheParts(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.log")
	if Tail(path, 10).Found {
		t.Error("a missing log was found")
	}
	for suffix, text := range map[string]string{"": "one\ntwo\n", newestSuffix: "\x1b[2J\n"} {
		if err := os.WriteFile(path+suffix, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for limit, want := range map[int64]End{
		100: {"one\ntwo\n␛[2J\n", true, false},
		11:  {"two\n␛[2J\n", true, true},
		3:   {"2J\n", true, true},
	} {
		if got := Tail(path, limit); got != want {
			t.Errorf("Tail(%d) = %+v, want %+v", limit, got, want)
		}
	}
}
