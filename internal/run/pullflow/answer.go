package pullflow

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/suggest"
	"github.com/bloom/action/internal/text/words"
)

// answer finds the question that a comment answers: the one it names, or the only one that was open above it.
func (p *poll) answer(o order) (string, []gitstate.Op, error) {
	questions, err := p.env.Project.Questions(o.thread.Plan)
	if err != nil {
		return "", nil, err
	}
	var ids, above, open []string
	for _, q := range questions {
		if o.thread.Task == "" || o.thread.Task == q.Task {
			ids = append(ids, q.ID)
		}
		if slices.ContainsFunc(o.thread.Posted, func(post ledger.Posting) bool { return post.Question == q.ID && o.follows(post.Comment) }) {
			above = append(above, q.ID)
			if q.Status == ledger.Pending {
				open = append(open, q.ID)
			}
		}
	}
	id, text := o.Question(func(word string) bool { return strings.HasPrefix(word, "q-") || slices.Contains(ids, word) })
	switch {
	case id != "" && !slices.Contains(ids, id):
		return "", nil, gitstate.Refuse("there is no question %q here%s", words.Line(id, 40), cmp.Or(suggest.Hint(id, ids), openHint(open)))
	case id != "":
	case len(open) == 1:
		id = open[0]
	case len(open) > 1:
		return "", nil, gitstate.Refuse("several questions are open, so name one: %s", strings.Join(open, ", "))
	case len(above) > 0: // The refusal will say who was first.
		id = above[len(above)-1]
	default:
		return "", nil, gitstate.Refuse("no question was open here")
	}
	q := questions[slices.IndexFunc(questions, func(q *ledger.Question) bool { return q.ID == id })]
	choice, hasReason := findChoice(text, q.Choices)
	ops := []gitstate.Op{&ledger.Answer{ID: id, Text: cmp.Or(choice, text), By: o.comment.Author}}
	if hasReason && q.Task != "" { // The answer must be the bare choice, so the reason reaches the agent as a note.
		holder := ledger.Holder{Key: ledger.Key{Plan: o.thread.Plan, Task: q.Task}}
		ops = append(ops, &ledger.AddNote{Holder: holder, Text: o.comment.Author + " answered " + id + " with: " + text})
	}
	return code(id) + " has your answer.", ops, nil
}

func openHint(open []string) string {
	if len(open) == 0 {
		return ""
	}
	return "; open: " + strings.Join(open, ", ")
}

// afterChoice matches what may follow a choice: a closing quote, then the end, a punctuation mark or a word that starts a reason.
// Other words may not, since "sqlite is too slow" does not choose sqlite.
var afterChoice = regexp.MustCompile("(?is)^[`\"'*>]*(?:\\s*$|[.,:;!]+(?:\\s+|$)|[ \\t]*\\n|\\s+[-–—(]|\\s+(?:because|since|as|please)\\b)(.*)")

// findChoice returns the choice that an answer starts with, by its text or its number, or "". The longest that fits counts.
func findChoice(answer string, choices []string) (choice string, hasReason bool) {
	answer = strings.TrimLeft(answer, "`\"'*<")
	longest := 0
	for _, byNumber := range []bool{false, true} {
		for i, candidate := range choices {
			name := candidate
			if byNumber {
				name = strconv.Itoa(i + 1)
			}
			if len(name) <= longest || len(answer) < len(name) || !strings.EqualFold(answer[:len(name)], name) {
				continue
			}
			if rest := afterChoice.FindStringSubmatch(answer[len(name):]); rest != nil {
				choice, hasReason, longest = candidate, strings.Trim(rest[1], " \n.!") != "", len(name)
			}
		}
	}
	return choice, hasReason
}
