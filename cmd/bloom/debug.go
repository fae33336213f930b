package main

import (
	"log/slog"
	"os"

	"github.com/bloom/action/internal/text/redact"
)

// logDebug sends what Bloom's packages pass to [slog.Debug] to stderr. People paste
// this log into bug reports, so secrets are masked in it.
func (a *app) logDebug(command string) {
	secrets := redact.FromEnv(os.Environ())
	slog.SetDefault(slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{
		Level: slog.LevelDebug,
		ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
			switch {
			case attr.Key == slog.LevelKey:
				return slog.Attr{}
			case attr.Value.Kind() == slog.KindTime:
				return slog.String(attr.Key, attr.Value.Time().Format("15:04:05.000"))
			}
			return slog.String(attr.Key, secrets.String(attr.Value.String()))
		},
	})))
	slog.Debug("start", "command", command, "pid", os.Getpid())
}
