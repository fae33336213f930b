package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// pretendMacOS hides every process's environment, as macOS does for its own programs.
func pretendMacOS(t *testing.T) {
	wasMacOS := onMacOS
	onMacOS, readEnvironment = true, func(int) []byte { return nil }
	t.Cleanup(func() { onMacOS, readEnvironment = wasMacOS, environment })
	t.Setenv("TMPDIR", t.TempDir())
}

func TestAnOrphanIsFoundWithoutItsEnvironment(t *testing.T) {
	pretendMacOS(t)
	pidFile := filepath.Join(t.TempDir(), "pid")
	if _, err := Run(t.Context(), Spec{Argv: []string{"sh", "-c", `sleep 60 & echo $! > "$0"`, pidFile}, Tag: t.Name(), Linger: true}); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(pidFile)
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	orphan := ID{Host: Self().Host, PID: pid}
	if err := EndTagged("another tag"); err != nil || pid == 0 || orphan.Dead() {
		t.Fatalf("the process %d did not linger: %v", pid, err)
	}
	if err := EndTagged(t.Name()); err != nil || !orphan.Dead() {
		t.Errorf("the process %d is still alive: %v", pid, err)
	}
	if left, _ := os.ReadDir(os.TempDir()); len(left) > 0 {
		t.Errorf("the roster %s stays", left[0].Name())
	}
}

func TestAMacStaysAwakeOnlyWhileThatIsWanted(t *testing.T) {
	pretendMacOS(t)
	bin := t.TempDir()
	script := "#!/bin/sh\necho $$ \"$@\" > \"$0.tmp\"; mv \"$0.tmp\" \"$0.args\"; exec sleep 60\n"
	if err := os.WriteFile(filepath.Join(bin, "caffeinate"), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	var awake Awake
	awake.Set(true)
	defer awake.Set(false)
	var called []byte
	for deadline := time.Now().Add(time.Minute); called == nil && time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		called, _ = os.ReadFile(filepath.Join(bin, "caffeinate.args"))
	}
	caffeinate, watched := ID{Host: Self().Host}, 0
	if _, err := fmt.Sscanf(string(called), "%d -i -w %d", &caffeinate.PID, &watched); err != nil || watched != os.Getpid() {
		t.Fatalf("caffeinate was called as %q", called)
	}
	if awake.Set(true); caffeinate.Dead() {
		t.Error("asking again has ended it")
	}
	if awake.Set(false); !caffeinate.Dead() {
		t.Error("it outlives the work")
	}
}
