package agent

import (
	"bytes"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/bloom/action/internal/text/redact"
)

const someUUID = "11111111-2222-4333-8444-555555555555"

// replay runs a built-in definition on output recorded from its CLI.
func replay(t *testing.T, name, sample, ending string, turn Turn) Result {
	t.Helper()
	base, err := filepath.Abs(filepath.Join("testdata", name, sample))
	if err != nil {
		t.Fatal(err)
	}
	d := define(t, name, "")
	d.Permissions.RefusesRoot = false
	d.Command = append(commandLine{{"sh", "-c", `cat "$0.stderr.txt" >&2 2>/dev/null; cat "$0.jsonl" 2>/dev/null; ` + ending, base}}, d.Command[1:]...)
	turn.Dir = t.TempDir()
	return d.Run(t.Context(), turn)
}

func TestRecordedOutput(t *testing.T) {
	first := Usage{Tokens: 240, USD: 0.0016}
	for _, c := range []struct {
		agent, sample, ending string
		want                  Outcome
		usage                 Usage
		detail                string
	}{
		{"claude", "success", "exit 0", Finished, first, ""},
		{"claude", "resume", "exit 0", Finished, first, ""},
		{"claude", "401", "sleep 60", Unauthorized, Usage{}, "401"},
		{"claude", "429", "exit 0", RateLimited, Usage{}, "429"},
		{"claude", "max-budget", "exit 1", Stopped, Usage{0.0008, 120}, "budget"},
		{"claude", "sigterm", "exit 143", Failed, Usage{Tokens: 101}, "143"},
		{"claude", "unknown-session", "exit 1", SessionLost, Usage{}, "No conversation"},
		{"codex", "success", "exit 0", Finished, Usage{Tokens: 240}, ""},
		{"codex", "resume", "exit 0", Finished, Usage{Tokens: 240}, ""},
		{"codex", "401", "sleep 60", Unauthorized, Usage{}, "401"},
		{"codex", "429", "exit 1", RateLimited, Usage{}, "429"},
		{"codex", "sigterm", "exit 0", Failed, Usage{}, "without finishing"},
		{"codex", "unknown-session", "exit 1", SessionLost, Usage{}, "no rollout"},
		{"copilot", "success", "exit 0", Finished, Usage{}, ""},
		{"copilot", "401", "sleep 60", Unauthorized, Usage{}, "401"},
		{"copilot", "429", "sleep 60", RateLimited, Usage{}, "429"},
		{"copilot", "sigterm", "exit 0", Failed, Usage{}, "interrupted"},
		{"copilot", "unknown-session", "exit 1", SessionLost, Usage{}, "No session"},
		{"opencode", "success", "exit 0", Finished, Usage{0.0012, 240}, ""},
		{"opencode", "resume", "exit 0", Finished, Usage{0.0012, 240}, ""},
		{"opencode", "401", "exit 1", Unauthorized, Usage{}, "401"},
		{"opencode", "429", "exit 1", RateLimited, Usage{}, "429"},
		{"opencode", "sigterm", "exit 0", Failed, Usage{}, "without finishing"},
		{"opencode", "unknown-session", "exit 1", SessionLost, Usage{}, "Error: Session not found"},
		{"gemini", "success", "exit 0", Finished, Usage{Tokens: 240}, ""},
		{"gemini", "resume", "exit 0", Finished, Usage{Tokens: 240}, ""},
		{"gemini", "401", "exit 145", Unauthorized, Usage{}, "401"},
		{"gemini", "429", "exit 1", RateLimited, Usage{}, "429"},
		{"gemini", "unknown-session", "exit 42", SessionLost, Usage{}, "Invalid session"},
		{"cline", "success", "exit 0", Finished, Usage{Tokens: 240}, ""},
		{"cline", "401", "exit 1", Unauthorized, Usage{}, "401"},
		{"cline", "429", "exit 1", RateLimited, Usage{}, "429"},
		{"cline", "sigterm", "exit 0", Failed, Usage{Tokens: 120}, "interrupted"},
	} {
		t.Run(c.agent+"/"+c.sample, func(t *testing.T) {
			var log strings.Builder
			var told Usage
			turn := Turn{Log: &log, OnUsage: func(u Usage) { told = u }}
			if c.sample == "resume" || c.sample == "unknown-session" {
				turn.Session, turn.SessionUsage = someUUID, first
			}
			got := replay(t, c.agent, c.sample, c.ending, turn)
			if got.Outcome != c.want || !strings.Contains(got.Detail, c.detail) || (got.Detail == overBudget.detail) != (c.sample == "max-budget") {
				t.Errorf("got %+v, want %s with %q", got, c.want, c.detail)
			}
			if got.Usage.Tokens != c.usage.Tokens || math.Abs(got.Usage.USD-c.usage.USD) > 1e-9 || told != got.Usage {
				t.Errorf("usage %+v, told %+v, want %+v", got.Usage, told, c.usage)
			}
			if c.sample != "success" {
				return
			}
			if !strings.Contains(got.Text, "MOCK DONE") || (got.Session == "") != (c.agent == "cline") {
				t.Errorf("text %q, session %q", got.Text, got.Session)
			}
			if !strings.Contains(log.String(), "git commit") || !strings.Contains(log.String(), "\n    committed") {
				t.Errorf("the log lacks the tool call or its output:\n%s", &log)
			}
		})
	}
}

func TestARetryNoticeIsNoVerdict(t *testing.T) {
	const notice = `echo '{"type":"system","subtype":"api_retry","error_status":401,"error":"authentication_failed"}'; `
	got := replay(t, "claude", "nothing", notice+`cat "${0%/*}/success.jsonl"`, Turn{})
	if got.Outcome != Finished {
		t.Errorf("got %+v", got)
	}
}

func TestACLIThatHangsAfterItsResultIsEnded(t *testing.T) {
	defer func(usual time.Duration) { exitGrace = usual }(exitGrace)
	exitGrace = 50 * time.Millisecond
	for sample, want := range map[string]Outcome{"success": Finished, "429": RateLimited} {
		if got := replay(t, "codex", sample, "sleep 60; exit 7", Turn{}); got.Outcome != want {
			t.Errorf("after %s: %+v", sample, got)
		}
	}
}

func TestGoosesErrorsAreFoundInItsText(t *testing.T) {
	got := replay(t, "goose", "nothing", "echo 'Ran into this error: Server error: 503 Service Unavailable.'", Turn{})
	if got.Outcome != RateLimited || !got.Outage {
		t.Errorf("got %+v", got)
	}
}

func TestBloomStopsACLIThatHasNoBudgetFlag(t *testing.T) {
	got := replay(t, "opencode", "sigterm", `echo '{"type":"step_finish","part":{"cost":2}}'; sleep 60`, Turn{MaxUSD: 1})
	if got.Outcome != Stopped || got.Detail != overBudget.detail || got.Usage.USD != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestSessionsThatWouldMisbehaveAreNotTried(t *testing.T) {
	elsewhere := replay(t, "opencode", "success", "", Turn{}).Session
	for name, session := range map[string]string{"opencode": elsewhere, "codex": "not-a-uuid", "cline": someUUID, "claude": "--help"} {
		if got := replay(t, name, "success", "", Turn{Session: session}); got.Outcome != SessionLost || got.Text != "" {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestClassify(t *testing.T) {
	codex := define(t, "codex", "")
	for message, want := range map[string]Outcome{
		"Incorrect API key provided":                                                       Unauthorized,
		"Not logged in · Please run /login":                                                Unauthorized,
		`429 {"code":"insufficient_quota"}`:                                                Unauthorized,
		"You've hit your usage limit. Try again in 2 hours.":                               RateLimited,
		"Your access token could not be refreshed because your refresh token has expired.": Unauthorized,
		"Your workspace is out of credits. Add credits to continue.":                       Unauthorized,
		"You hit your spend cap set in your workspace.":                                    Unauthorized,
		"Quota exceeded. Check your plan and billing details.":                             Unauthorized,
		"Quota exceeded for metric: generate_content_requests":                             RateLimited,
		"Selected model is at capacity. Please try a different model.":                     outage,
		"unexpected status 503 Service Unavailable":                                        outage,
		"stream disconnected before completion: error sending request":                     outage,
		"Prompt is too long: 500 tokens over the maximum":                                  tooLong,
		"Codex ran out of room in the model's context window.":                             tooLong,
		"Missing environment variable: `AZURE_KEY`.":                                       Unauthorized,
		"To use Codex with your ChatGPT plan, upgrade to Plus.":                            Unauthorized,
		"You have reached your specified workspace API usage limits.":                      Unauthorized,
		"unexpected status 402 Payment Required":                                           Unauthorized,
		"request 5f-401-aa failed after 1.429 s":                                           Failed,
	} {
		if got := codex.classify(0, message).outcome; got != want {
			t.Errorf("%q is %s, want %s", message, got, want)
		}
	}
}

func TestRetryTime(t *testing.T) {
	now := time.Unix(1800000000, 0).UTC() // 15 January 2027, 08:00
	for message, want := range map[string]time.Duration{
		"Try again in 1 day 2 hours 5 minutes.": 26*time.Hour + 5*time.Minute,
		"or try again at 3:45 PM.":              7*time.Hour + 46*time.Minute,
		"Try again at Jan 18th, 2027 8:29 AM.":  72*time.Hour + 30*time.Minute,
		"You've hit your limit · resets 12am":   16*time.Hour + time.Minute,
		"resets Jan 20, 6pm (Asia/Tokyo)":       5*24*time.Hour + time.Hour + time.Minute,
		"Please retry in 1.5s":                  1500 * time.Millisecond,
		"quota will reset after 1h2m3s":         time.Hour + 2*time.Minute + 3*time.Second,
		"usage limit reached|1800000060":        time.Minute,
	} {
		if got := retryTime(message, now).Sub(now); got != want {
			t.Errorf("%q: %s, want %s", message, got, want)
		}
	}
	if got := retryTime("slow down", now); !got.IsZero() {
		t.Errorf("made up %s", got)
	}
}

func FuzzOutput(f *testing.F) {
	var definitions []*Definition
	for i, name := range []string{"claude", "codex", "copilot", "opencode", "gemini", "cline"} {
		definitions = append(definitions, define(f, name, ""))
		for _, sample := range []string{"success", "401"} {
			output, err := os.ReadFile(filepath.Join("testdata", name, sample+".jsonl"))
			if err != nil {
				f.Fatal(err)
			}
			for line := range bytes.Lines(output) {
				f.Add(uint8(i), line)
			}
		}
	}
	f.Add(uint8(0), []byte(`{"type": "result", "total_cost_usd": 1e999, "usage": {"input_tokens": 9e18, "output_tokens": 9e18}}`))
	f.Fuzz(func(t *testing.T, agent uint8, output []byte) {
		turn := Turn{Log: io.Discard, OnOutput: func(line string, _ OutputKind) {
			if !utf8.ValidString(line) || strings.ContainsAny(line, "\x1b\r\n\u009b") {
				t.Errorf("%q is not safe for a terminal", line)
			}
		}}
		r := &run{def: definitions[int(agent)%len(definitions)], turn: turn, cancel: func() {}, out: newTranscript(turn, redact.FromEnv(nil))}
		for line := range bytes.SplitSeq(output, []byte("\n")) {
			r.eventLine(line)
			r.stderrLine(line)
		}
		usage := r.result(r.verdict(1, nil, nil)).Usage
		if r.out.close(); usage.Tokens < 0 || math.IsNaN(usage.USD) || math.IsInf(usage.USD*1e9, 0) {
			t.Errorf("a usage of %+v cannot be recorded", usage)
		}
	})
}

func TestTheKindOfAnErrorCountsWhateverItsWords(t *testing.T) {
	for kind, want := range map[string]Outcome{
		"authentication_failed": Unauthorized, "oauth_org_not_allowed": Unauthorized, "cloud_credential_error": Unauthorized, "billing_error": Unauthorized, "unknown": Failed,
	} {
		got := replay(t, "claude", "nothing", `echo '{"type":"assistant","error":"`+kind+`","message":{"content":[{"type":"text","text":"The moon is wrong"}]}}'
			echo '{"type":"result","is_error":true,"result":"The moon is wrong"}'; exit 1`, Turn{})
		if got.Outcome != want || got.Detail != "The moon is wrong" || got.FailedToBegin != (want == Failed) {
			t.Errorf("%s: got %+v", kind, got)
		}
	}
}

func TestErrorsOutsideEvents(t *testing.T) {
	if got := replay(t, "gemini", "nothing", "echo 'Error authenticating: IneligibleTierError: no' >&2; exit 1", Turn{}); got.Outcome != Unauthorized {
		t.Errorf("gemini: %+v", got)
	}
	if got := replay(t, "goose", "nothing", "echo 'Network error: no route'", Turn{}); !got.Outage {
		t.Errorf("goose: %+v", got)
	}
}
