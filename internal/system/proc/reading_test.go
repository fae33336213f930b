package proc

import (
	"os/exec"
	"slices"
	"testing"
	"time"
)

func TestAReadingIsSharedOnlyIfItIsNewEnough(t *testing.T) {
	var shared reading
	has := func(earliest time.Time, pid int) bool {
		rows, err := shared.after(earliest)
		if err != nil {
			t.Fatal(err)
		}
		return slices.ContainsFunc(rows, func(p process) bool { return p.pid == pid })
	}
	longAgo := time.Now().Add(-time.Hour)
	has(longAgo, 0)

	child := exec.Command("true")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = child.Wait() }() // Until then it stays in the table.
	if has(longAgo, child.Process.Pid) {
		t.Error("the table was read again, though the first reading was new enough")
	}
	if !has(time.Now(), child.Process.Pid) {
		t.Error("a reading from before the given time was used")
	}
}
