package plan

import "reflect"

// AsksOtherWorkThan reports whether an edit has changed what the task is to do, as opposed to who does it or how it is checked.
func (t *Task) AsksOtherWorkThan(before *Task) bool {
	a, b := before.Definition(), t.Definition()
	// A task with no instructions has only its title to go by.
	return a.Instructions != b.Instructions || a.Prompt != b.Prompt || !reflect.DeepEqual(a.Steps, b.Steps) || b.Instructions == "" && a.Title != b.Title
}
