package prs

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/bloom/action/internal/testkit/property"
	"github.com/bloom/action/internal/text/redact"
)

func TestParseCommand(t *testing.T) {
	for body, want := range map[string]Command{
		"/bloom retry":        {Retry, ""},
		"/bloom retry.":       {Retry, ""},
		"/bloom: answer: yes": {Answer, "yes"},
		"@ada, @github-actions[bot] /bloom status": {Status, ""},
		"`/bloom retry`":                          {Retry, ""},
		"`/bloom` retry":                          {Retry, ""},
		"**/bloom retry**":                        {Retry, ""},
		"`/bloom interject` keep `main.go`":       {Interject, "keep `main.go`"},
		"`/bloom answer q-1 postgres`, it scales": {Answer, "q-1 postgres, it scales"},
		"/bloom answer no\r\n\r\nOn Fri, a bot wrote:\r\n> Drop it?\r\n> /bloom answer <yes|no>": {Answer, "no"},
		"Thanks!\r\n  /Bloom Answer use\r\nPostgres\r\n":                                         {Answer, "use\nPostgres"},
		"> /bloom retry\n\n/bloom status":                                                        {Status, ""},
		"```\n/bloom retry\n```\n/bloom interject stop":                                          {Interject, "stop"},
		"```inline``` code\n/bloom answer\nyes":                                                  {Answer, "yes"},
	} {
		if got, found, err := ParseCommand(body); got != want || !found || err != nil {
			t.Errorf("%q: %+v, %v, %v", body, got, found, err)
		}
	}
	for _, body := range []string{
		"", "try /bloom retry", "/bloomy retry", "> /bloom retry", "    /bloom retry", "\t/bloom retry", "~~~\n/bloom retry",
		"````\n```\n/bloom retry\n````", "<!--\n/bloom retry\n-->", "<blockquote>\n/bloom retry\n</blockquote>", mark("k") + "\n/bloom retry", CommandHelp,
	} {
		if got, found, _ := ParseCommand(body); found {
			t.Errorf("%q holds %+v", body, got)
		}
	}
	for body, want := range map[string]string{"/bloom": "needs a command", "/bloom anwser yes": `did you mean "answer"`, "/bloom answer ": "needs some text", "/bloom answer a\n/bloom answer b": "one command"} {
		if _, found, err := ParseCommand(body); !found || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, %v", body, found, err)
		}
	}
}

func TestLooksLikeCommand(t *testing.T) {
	for body, want := range map[string]bool{
		"please /bloom retry": true, "- `/bloom status`": true, "    /bloom retry": true, CodeBlock("/bloom answer q-1 yes"): true,
		"see cmd/bloom status": false, "/bloomy retry": false, "> /bloom retry\nWhy?": false, "It printed:\n" + CodeBlock("/bloom retry"): false,
		"<!-- /bloom retry -->": false, mark("k") + "\n" + CommandHelp: false,
	} {
		if got := LooksLikeCommand(body); got != want {
			t.Errorf("%q: %v", body, got)
		}
	}
}

func TestQuestion(t *testing.T) {
	for text, want := range map[string][2]string{"`q-1` yes please": {"q-1", "yes please"}, "yes please": {"", "yes please"}} {
		if id, answer := (Command{Answer, text}).Question(func(word string) bool { return word == "q-1" }); [2]string{id, answer} != want {
			t.Errorf("%q: %q, %q", text, id, answer)
		}
	}
}

func TestWhatIsSentIsInertAndFits(t *testing.T) {
	f := &Client{redactor: redact.FromEnv([]string{"A_TOKEN=very-secret"})}
	live := regexp.MustCompile(`(^|[^a-zA-Z0-9])@[a-z]|<!|!\[|&#|very-secret`)
	pieces := rapid.SampledFrom([]string{
		"@", "all", "<", "!", "--", "[", "&#64;", "\n", " ", "é", "`", "```", "~~~", "/bloom retry", "very-secret", mark("k"), strings.Repeat("世", 9000),
	})
	property.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 0, 12).Draw(t, "text"), "")
		body := f.body("", text)
		if live.MatchString(body) || len(body) > maxBody || !utf8.ValidString(body) {
			t.Fatalf("%d bytes, live: %q", len(body), live.FindString(body))
		}
		if once := Inert(text); strings.ReplaceAll(once, string(joiner), "") != text || Inert(once) != once {
			t.Fatal("Inert changed what a reader sees, or did so twice")
		}
		if _, found, _ := ParseCommand(CodeBlock(text)); found {
			t.Fatal("a command escaped its code block")
		}
	})
}

func FuzzParseCommand(f *testing.F) {
	f.Add("Thanks!\r\n  /Bloom Answer `q-1` use\r\nPostgres")
	f.Add("> /bloom retry\n~~~\n/bloom status\n~~~\n<!-- <pre>\n-->\n/bloom interject")
	f.Fuzz(func(t *testing.T, body string) {
		command, found, err := ParseCommand(body)
		bare := strings.NewReplacer("`", "", "*", "", "\r", "").Replace
		if found && err == nil && (!strings.Contains(CommandHelp, "/bloom "+string(command.Verb)) || !strings.Contains(bare(body), bare(command.Text))) {
			t.Fatalf("it reads %+v", command)
		}
		if _, found, _ := ParseCommand(CodeBlock(body)); found {
			t.Fatalf("a command counts inside %q", CodeBlock(body))
		}
	})
}
