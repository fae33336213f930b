package words

import (
	"slices"
	"testing"
)

func TestDistinct(t *testing.T) {
	labels := []string{"short", "migrate-the-orders-table", "migrate-the-users-table", "migrate-the-orders-index"}
	want := []string{"short", "migr…able #2", "migr…able #3", "migrat…index"}
	if got := Distinct(labels, 12); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
