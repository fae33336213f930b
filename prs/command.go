package prs

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/bloom/action/internal/text/suggest"
)

// Verb is what a comment asks Bloom to do.
type Verb string

// The verbs of comment commands.
const (
	Answer    Verb = "answer"
	Retry     Verb = "retry"
	Status    Verb = "status"
	Interject Verb = "interject"
)

// CommandHelp lists the comment commands, in Markdown, for the reply to a mistake.
const CommandHelp = "- `/bloom answer [id] <text>` answers a question\n" +
	"- `/bloom retry` runs a blocked task again\n" +
	"- `/bloom status` says where things stand\n" +
	"- `/bloom interject <text>` stops the agent and gives it your message"

// Command is a `/bloom` command in a comment.
type Command struct {
	Verb Verb
	// Text is all that follows the verb, to the end of the comment or the mail that it quotes.
	Text string
}

// ParseCommand reads the first line of a comment that starts with /bloom.
// Quotations, code, HTML comments and Bloom's own comments hold no commands.
// If found is set, err may say what is wrong, in words for the comment's author.
func ParseCommand(body string) (command Command, found bool, err error) {
	if strings.HasPrefix(body, markPrefix) {
		return Command{}, false, nil
	}
	rest, found := afterCommandWord(strings.ReplaceAll(body, "\r\n", "\n"))
	if !found {
		return Command{}, false, nil
	}
	word, text := firstWord(strings.TrimLeft(withoutQuotedMail(rest), " \t"))
	_, another := afterCommandWord("." + rest) // The rest of this line starts no other.
	command = Command{Verb(strings.ToLower(word)), text}
	verbs := []string{string(Answer), string(Retry), string(Status), string(Interject)}
	switch {
	case word == "":
		err = fmt.Errorf("/bloom needs a command: %s", strings.Join(verbs, ", "))
	case !slices.Contains(verbs, string(command.Verb)):
		word = cut(word, 40, "…")
		err = fmt.Errorf("there is no command %q%s", word, suggest.Hint(word, verbs))
	case another:
		err = errors.New("a comment takes one command; put each in a comment of its own")
	case text == "" && (command.Verb == Answer || command.Verb == Interject):
		err = fmt.Errorf("/bloom %s needs some text after it", command.Verb)
	}
	return command, true, err
}

// Question splits an answer's Text into a question's id and the answer itself.
// The id is optional: it is the first word if isID says so, and else empty.
func (c Command) Question(isID func(word string) bool) (id, answer string) {
	word, rest := firstWord(c.Text)
	if word = strings.Trim(word, "`:"); isID(word) {
		return word, rest
	}
	return "", c.Text
}

// withoutQuotedMail drops what a mail program adds under a reply: "On …, … wrote:" and the quotation.
func withoutQuotedMail(text string) string {
	for at := strings.LastIndex(text, "\nOn "); at >= 0; at = strings.LastIndex(text[:at], "\nOn ") {
		opening, quoted, found := strings.Cut(text[at:], "wrote:\n")
		if found && strings.Count(opening, "\n") <= 2 && strings.HasPrefix(strings.TrimLeft(quoted, "\n"), ">") {
			return text[:at]
		}
	}
	return text
}

func firstWord(text string) (word, rest string) {
	end := strings.IndexFunc(text, unicode.IsSpace)
	if end < 0 {
		return text, ""
	}
	return text[:end], strings.TrimSpace(text[end:])
}

func afterCommandWord(body string) (rest string, found bool) {
	const word = "/bloom"
	var fence, htmlEnd string // what ends the block that we are in
	offset := 0
	for line := range strings.Lines(body) {
		start := offset
		offset += len(line)
		text := strings.TrimLeft(line, " ")
		indent := len(line) - len(text)
		lower := strings.ToLower(text)
		switch first, _ := firstWord(text); {
		case fence != "":
			if indent < 4 && strings.HasPrefix(text, fence) && strings.Trim(text, fence[:1]+" \t\n") == "" {
				fence = ""
			}
		case htmlEnd != "":
			if strings.Contains(lower, htmlEnd) {
				htmlEnd = ""
			}
		case indent >= 4:
		case strings.EqualFold(first, word):
			return body[start+indent+len(first):], true
		case strings.HasPrefix(text, "~~~"), strings.HasPrefix(text, "```") && !strings.Contains(strings.TrimLeft(text, "`"), "`"):
			fence = text[:len(text)-len(strings.TrimLeft(text, text[:1]))]
		default:
			htmlEnd = openHTML(lower)
		}
	}
	return "", false
}

// openHTML returns the end of a hiding or quoting element that the line leaves open.
func openHTML(line string) string {
	for _, pair := range [][2]string{{"<!--", "-->"}, {"<pre", "</pre>"}, {"<code", "</code>"}, {"<blockquote", "</blockquote>"}} {
		if at := strings.LastIndex(line, pair[0]); at >= 0 && !strings.Contains(line[at:], pair[1]) {
			return pair[1]
		}
	}
	return ""
}
