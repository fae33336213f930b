package ledger

import "strings"

// TaskTrailer marks each commit that Bloom lands with <plan>/<task>.
const TaskTrailer = "Bloom-Task"

// TrailerValue is what follows [TaskTrailer] for a task.
func TrailerValue(key Key) string { return strings.Join(strings.Fields(key.String()), " ") }
