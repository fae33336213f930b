package ledger

import "strings"

// TaskTrailer marks each commit that Bloom lands with <plan>/<task>.
const TaskTrailer = "Bloom-Task"

// TrailerValue is what follows [TaskTrailer] for a task.
func TrailerValue(key Key) string { return strings.Join(strings.Fields(key.String()), " ") }

// DoneTrailer, on a commit that Bloom did not land, finishes the task that it names.
const DoneTrailer = "Bloom-Done"

// Trailer is the line that marks a commit as the task's.
func (k Key) Trailer() string { return TaskTrailer + ": " + TrailerValue(k) }
