package proc

import (
	"sync"
	"time"
)

// reading is the whole process table at one time.
type reading struct {
	mu    sync.Mutex
	begun time.Time
	rows  []process
}

// lastReading is shared by all trees, so that the table is not read once for each of many agents.
var lastReading reading

// after returns the rows, and reads them again unless that was begun after the given time. The caller must not change them.
func (r *reading) after(earliest time.Time) ([]process, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.begun.After(earliest) {
		return r.rows, nil
	}
	begun := time.Now()
	rows, err := readTable(0)
	if err == nil {
		r.begun, r.rows = begun, rows
	}
	return rows, err
}

// readTable is [processes], with rows whose environment is read once for all the trees that ask.
func readTable(since int) ([]process, error) {
	rows, err := processes(since)
	for i, p := range rows {
		rows[i].environment = sync.OnceValue(func() []byte { return readEnvironment(p.pid) })
	}
	return rows, err
}
