package prs

import (
	"cmp"
	"context"
	"hash/crc32"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sergi/go-diff/diffmatchpatch"
)

// Fingerprint identifies each line of a description, in a few bytes. See [Client.Describe].
func (f *Client) Fingerprint(body string) string {
	var words []string
	for _, id := range lineIDs(strings.Split(f.body("", body), "\n")) {
		words = append(words, strconv.FormatInt(int64(id), 36))
	}
	return strings.Join(words, " ")
}

// Describe brings a pull request's description up to date, and keeps what people have written there. written is the [Client.Fingerprint]
// of the body that was given last time; without it, the description stays as it is. An empty title keeps the present one.
func (f *Client) Describe(ctx context.Context, pull PullRequest, title, body, written string) error {
	var earlier []rune
	for word := range strings.FieldsSeq(written) {
		id, _ := strconv.ParseInt(word, 36, 32) // A damaged word stands for a line that is gone.
		earlier = append(earlier, rune(id))
	}
	title, body = cmp.Or(f.title(title), pull.Title), cut(mergeLines(earlier, f.body("", body), pull.Body), maxBody, "…")
	if pull.Title == title && pull.Body == body {
		return nil
	}
	pull.Title, pull.Body = title, body
	return during(f.host.editPull(ctx, pull), "update pull request #%d", pull.Number)
}

// heldLine matches the line that [Client.SayHeld] writes.
var heldLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^> \*\*Held:\*\* (.*)\s*`) })

// SayHeld starts a pull request's description with a line that says what holds it, or removes that line if why is empty.
// [Client.Describe] keeps the line, as it does one of a person's.
func (f *Client) SayHeld(ctx context.Context, pull PullRequest, why string) error {
	said, why := heldLine().FindStringSubmatch(pull.Body), f.body("", why)
	if said == nil && why == "" || said != nil && strings.TrimSpace(said[1]) == why {
		return nil
	}
	if pull.Body = heldLine().ReplaceAllString(pull.Body, ""); why != "" {
		pull.Body = cut("> **Held:** "+why+"\n\n"+pull.Body, maxBody, "…")
	}
	return during(f.host.editPull(ctx, pull), "update pull request #%d", pull.Number)
}

// lineIDs returns a valid rune for each line, since the diff compares runes.
func lineIDs(lines []string) []rune {
	return convert(lines, func(line string) rune {
		return 0x10000 + rune(crc32.ChecksumIEEE([]byte(strings.TrimSpace(line)))&0xfffff)
	})
}

// lineEdit is what has become of one line of an earlier text.
type lineEdit struct {
	// added are the new lines before it.
	added []string
	kept  bool
	text  string
}

// editsOf compares a text with the lines that it had. One more edit at the end has what was added after the last.
func editsOf(earlier []rune, text string) []lineEdit {
	lines, edits := strings.Split(text, "\n"), make([]lineEdit, len(earlier)+1)
	at := 0
	for _, diff := range diffmatchpatch.New().DiffMainRunes(earlier, lineIDs(lines), false) {
		for range diff.Text {
			switch diff.Type {
			case diffmatchpatch.DiffInsert:
				edits[at].added, lines = append(edits[at].added, lines[0]), lines[1:]
			case diffmatchpatch.DiffEqual:
				edits[at].kept, edits[at].text, lines = true, lines[0], lines[1:]
				at++
			case diffmatchpatch.DiffDelete:
				at++
			}
		}
	}
	return edits
}

// mergeLines makes Bloom's changes to the lines that it wrote earlier in the text that people have now. Where both have changed a line, people win.
func mergeLines(earlier []rune, ours, theirs string) string {
	our, their := editsOf(earlier, ours), editsOf(earlier, theirs)
	if !slices.ContainsFunc(their, func(e lineEdit) bool { return strings.TrimSpace(e.text) != "" }) {
		return theirs
	}
	var merged []string
	rewritten := false
	for at := range their {
		// People have rewritten or deleted one of the lines that Bloom's new ones replace.
		rewritten = at > 0 && !our[at-1].kept && (rewritten || !their[at-1].kept)
		if !rewritten && !slices.Equal(lineIDs(our[at].added), lineIDs(their[at].added)) {
			merged = append(merged, our[at].added...)
		}
		if merged = append(merged, their[at].added...); our[at].kept && their[at].kept {
			merged = append(merged, their[at].text)
		}
	}
	return strings.Join(merged, "\n")
}
