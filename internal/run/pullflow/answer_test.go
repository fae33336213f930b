package pullflow

import "testing"

func TestFindChoice(t *testing.T) {
	choices := []string{"sqlite", "postgres", "postgres, managed", "2"}
	for answer, want := range map[string]struct {
		choice    string
		hasReason bool
	}{
		"Postgres.":                      {"postgres", false},
		"`sqlite`":                       {"sqlite", false},
		"sqlite please":                  {"sqlite", false},
		"1.":                             {"sqlite", false},
		"2":                              {"2", false},
		"postgres, managed!":             {"postgres, managed", false},
		"postgres, it scales":            {"postgres", true},
		"sqlite because it is small":     {"sqlite", true},
		"sqlite - no server":             {"sqlite", true},
		"sqlite\nWe have no server yet.": {"sqlite", true},
		"sqlite is too slow":             {},
		"sqlite or postgres":             {},
		"sqlite3":                        {},
		"1.5":                            {},
	} {
		if choice, hasReason := findChoice(answer, choices); choice != want.choice || hasReason != want.hasReason {
			t.Errorf("%q chooses %q; it gives a reason: %v", answer, choice, hasReason)
		}
	}
}
