package redact

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bloom/action/internal/testkit/property"
)

var (
	token   = "ghp_" + strings.Repeat("a1B", 12)
	environ = []string{
		"MY_API_KEY=hunter2hunter2", "LONGER_TOKEN=hunter2hunter2-and-more", "SHORT_TOKEN=true",
		"DATABASE_URL=postgres://app:swordfish9@db/app", "SSH_AUTH_SOCK=/run/agent.sock",
		"GIT_AUTHOR_NAME=A Long Name", "DEPLOY_KEY=first line of the key\nsecond line of the key",
	}
)

func TestString(t *testing.T) {
	r := FromEnv(environ)
	for text, want := range map[string]string{
		"key=hunter2hunter2.":                "key=[redacted].",
		"hunter2hunter2-and-more":            "[redacted]",
		"login with swordfish9":              "login with [redacted]",
		"> second line of the key":           "> [redacted]",
		"Bearer " + token + "\n":             "Bearer [redacted]\n",
		"https://x-access-token:abc@host/r":  "https://x-access-token:[redacted]@host/r",
		"https://" + token + ":basic@host/r": "https://[redacted]:[redacted]@host/r",
		"sk-ant-api03-" + token[4:] + " end": "[redacted] end",
	} {
		if got := r.String(text); got != want {
			t.Errorf("String(%q) = %q, want %q", text, got, want)
		}
	}
	for _, text := range []string{
		"true, by A Long Name at /run/agent.sock", "ssh://git@host:22/r http://host:80/a@b",
		"task-1234-add-the-login-page-and-its-many-tests", "sk-learn-is-the-name-of-a-rather-long-branch", "",
	} {
		if got := r.String(text); got != text {
			t.Errorf("String(%q) = %q", text, got)
		}
	}
}

func TestWriterAgreesWithStringHoweverTextIsSplit(t *testing.T) {
	r := FromEnv(environ)
	pieces := rapid.SampledFrom([]string{"hunter2", "-and-more", token, "gh", "p_", "://", "u:p", "@", " ", "\n", "x", "s", strings.Repeat("Z", 600)})
	property.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), "")
		var out bytes.Buffer
		w := r.Writer(&out)
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "size")
			_, _ = io.WriteString(w, rest[:n])
			rest = rest[n:]
		}
		w.Close()
		if want := r.String(text); out.String() != want || strings.Contains(want, "hunter2hunter2") {
			t.Fatalf("wrote %q, want %q", out.String(), want)
		}
	})
}

func TestWriterDoesNotHoldBackAWholeLine(t *testing.T) {
	var out bytes.Buffer
	_, _ = io.WriteString(FromEnv(environ).Writer(&out), "building things\n")
	if out.String() != "building things\n" {
		t.Errorf("wrote %q", out.String())
	}
}

func BenchmarkWriter(b *testing.B) {
	chunk := bytes.Repeat([]byte("ok  github.com/example/project/internal/tasks 0.012s coverage: 81% of statements\n"), 800)
	w := FromEnv(environ).Writer(io.Discard)
	b.SetBytes(int64(len(chunk)))
	for b.Loop() {
		_, _ = w.Write(chunk)
	}
}
