package update

import "testing"

func TestOnlyALaterVersionIsNewer(t *testing.T) {
	for current, want := range map[string]bool{"1.9.0": true, "1.10.0-rc.1": true, "devel": true, "1.10.0": false, "v1.10.0": false, "2.0.0": false} {
		if got := (&Release{Tag: "v1.10.0"}).NewerThan(current); got != want {
			t.Errorf("1.10.0 is newer than %s: %v", current, got)
		}
	}
}
