package main

import (
	"log/slog"
	"strings"
	"testing"
)

func TestDebugLogMasksSecrets(t *testing.T) {
	t.Setenv("FORGE_TOKEN", "correct-horse-battery")
	defer slog.SetDefault(slog.Default())
	var log strings.Builder
	(&app{stderr: &log}).logDebug("run")
	slog.Debug("git", "args", []string{"push", "correct-horse-battery", "https://me:hunter2@example.com", "\x1b[2J"})
	if want := `msg=git args="[push [redacted] https://me:[redacted]@example.com \x1b[2J]"`; !strings.Contains(log.String(), want) {
		t.Errorf("the log lacks %s:\n%s", want, &log)
	}
}
