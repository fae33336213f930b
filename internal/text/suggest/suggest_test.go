package suggest

import "testing"

func TestNearest(t *testing.T) {
	known := []string{"depends_on", "title", "login", "a"}
	for typed, want := range map[string]string{
		"dependson": "depends_on", "DependsOn": "depends_on", "titel": "title", "logn": "login",
		"owner": "", "z": "",
	} {
		if got := Nearest(typed, known); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", typed, got, want)
		}
	}
}
