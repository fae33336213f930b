package ledger

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

// Go code may group the fields as it likes, but a record is stored flat, and no part may hide another's key.
func TestTheKeysOfAStoredTask(t *testing.T) {
	want := strings.Fields(`id status reason dropped agent_name started_at completed_at attempts not_before waits_for claim reported steps session feedback
		branch base found made_branch work_clone work_tree continued conflicted fixes_target marked conflicts unmoved from replaces
		must_contain summary message commit landing landed pull_request warnings notes answers history evidence review reviews counted
		counted_trailers escaped earlier taken_out default_was reopened_by`)
	var got []string
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Progress]()) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" || !field.Anonymous {
			got = append(got, key)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the keys are %q", got)
	}
}
