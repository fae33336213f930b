package tui

import (
	"regexp"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/bloom/action/internal/agent/attemptlog"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/testkit/property"
	"github.com/bloom/action/internal/view"
)

// Whatever the size, the texts and the keys, the view fills the screen exactly and holds no escape but its own colours.
func TestViewFitsAndStaysInert(t *testing.T) {
	colors := regexp.MustCompile("\x1b\\[[0-9;]*m")
	text := rapid.Custom(func(t *rapid.T) string {
		parts := []string{"word ", "\n", "\t", "\r", "日本語", "\x1b[2J", "\x1b]0;title\a", "\u009b", "> ", "    ", strings.Repeat("x", 90)}
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 0, 12).Draw(t, "parts"), "")
	})
	keys := []tea.KeyPressMsg{{Code: tea.KeyDown}, {Code: tea.KeyUp}, {Code: tea.KeyEnter}, {Code: tea.KeyEscape}, {Code: tea.KeyTab},
		{Code: tea.KeyPgUp}, {Code: tea.KeyLeft}, {Code: tea.KeyBackspace}, {Code: 'w', Mod: tea.ModCtrl}}
	for _, letter := range "aisgG?/nl" {
		keys = append(keys, tea.KeyPressMsg{Code: letter, Text: string(letter)})
	}
	property.Check(t, func(t *rapid.T) {
		plan := &view.Plan{Title: text.Draw(t, "title"), Questions: []*ledger.Question{{Task: text.Draw(t, "asker"), Text: text.Draw(t, "question")}}}
		for i := range rapid.IntRange(0, 6).Draw(t, "tasks") {
			plan.Tasks = append(plan.Tasks, view.Task{
				ID: string(rune('a'+i)) + text.Draw(t, "id"), Agent: text.Draw(t, "agent"),
				Standing: view.Standing{Detail: text.Draw(t, "detail"), State: rapid.SampledFrom(view.States()).Draw(t, "state")},
			})
		}
		m, size := newModel(t.Context(), nil, plan, newFeed()), tea.WindowSizeMsg{}
		m.View() // The first frame comes before any message.
		for _, key := range rapid.SliceOfN(rapid.SampledFrom(keys), 1, 8).Draw(t, "keys") {
			size.Width, size.Height = rapid.IntRange(1, 130).Draw(t, "width"), rapid.IntRange(1, 40).Draw(t, "height")
			for _, msg := range []tea.Msg{size, key, tea.PasteMsg{Content: text.Draw(t, "pasted")}} {
				m.Update(msg)
			}
			for _, p := range m.panes {
				p.rows = rowsOf(attemptlog.End{Text: plan.Title + plan.Questions[0].Text}, p.width)
			}
			rows := strings.Split(colors.ReplaceAllString(m.View().Content, ""), "\n")
			if len(rows) != size.Height {
				t.Fatalf("%d rows on a screen of %d", len(rows), size.Height)
			}
			if size.Height >= 20 && size.Width >= 100 && (!strings.HasPrefix(rows[0], " bloom") || !strings.ContainsAny(rows[2], "╭┌")) {
				t.Fatalf("the header or the first box is missing from:\n%s", strings.Join(rows, "\n"))
			}
			for _, row := range rows {
				if ansi.StringWidth(row) > size.Width || strings.ContainsAny(row, "\x1b\a\r\t\u009b") {
					t.Fatalf("row %q on a screen %d wide", row, size.Width)
				}
			}
		}
	})
}

func TestToolOutputIsFolded(t *testing.T) {
	var got []string
	for _, r := range rowsOf(attemptlog.End{Text: "Looking.\n> Bash: ls\n    a\n    b\n    c\n    d\n    e\nCode:\n    kept\n"}, 40) {
		got = append(got, r.text)
	}
	if want := "Looking.|▸ Bash: ls|  a|  b|  c|  … 2 more lines|Code:|    kept"; strings.Join(got, "|") != want {
		t.Errorf("got %q", got)
	}
}

func TestAStackShowsWhichPullRequestIsNext(t *testing.T) {
	offered := view.Standing{State: view.Landing}
	text := Snapshot(&view.Plan{
		Tasks: []view.Task{{ID: "upper", Standing: offered}, {ID: "lower", Standing: offered}},
		Pulls: []view.Pull{{Task: "lower", Number: 2, ReviewNext: true}, {Task: "upper", Number: 3, On: []string{"lower"}}},
	}, time.Now())
	if !regexp.MustCompile(`upper +#3 stacked\n.*lower +#2 next\n`).MatchString(text) {
		t.Errorf("the snapshot is:\n%s", text)
	}
}

func TestTheScreenShowsTheTasksAndTheKeysForTheSelectedOne(t *testing.T) {
	task := func(id string, state view.State) view.Task {
		return view.Task{ID: id, Title: "Do " + id, Standing: view.Standing{State: state}, NeedsApproval: state == view.InReview}
	}
	m := newModel(t.Context(), nil, &view.Plan{
		ID: "shop", Title: "Checkout", Questions: []*ledger.Question{{Task: "tax", Text: "With VAT?"}},
		Tasks: []view.Task{task("table", view.Done), task("api", view.Running), task("form", view.InReview), task("mail", view.Blocked), task("tax", view.Asking)},
	}, newFeed())
	m.Update(tea.WindowSizeMsg{Width: 120, Height: 24})
	m.Update(&view.Repository{Needs: []view.Need{{Plan: "shop"}, {Plan: "docs"}}})
	for _, footer := range []string{
		"a answer  ↑↓ select  enter zoom  i interject  s stop  ? keys  q quit", "v diff  y approve  x reject", "r retry",
	} {
		screen := ansi.Strip(m.View().Content)
		want := `(?s)^ bloom  Checkout  1 thing needs you in other plans +1/5 done.*✓ Do table.*Do api.*◇ Do form.*Do mail.*\? Do tax.*tax asks: With VAT\?\s*\n[^\n]*`
		if !regexp.MustCompile(want + regexp.QuoteMeta(footer)).MatchString(screen) {
			t.Errorf("with %s selected, the screen is:\n%s", m.task().ID, screen)
		}
		m.Update(tea.KeyPressMsg{Code: tea.KeyDown})
	}
}

func TestTheMessageDialogShowsTheTasksWarning(t *testing.T) {
	for warning, want := range map[string]string{"It runs again.": "It runs again.", "": "No agent is working on it"} {
		m := newModel(t.Context(), nil, &view.Plan{Tasks: []view.Task{{ID: "a", MessageWarning: warning}}}, newFeed())
		if m.command("i"); !strings.HasPrefix(m.dialog.text, want) {
			t.Errorf("with the warning %q it says %q", warning, m.dialog.text)
		}
	}
}
