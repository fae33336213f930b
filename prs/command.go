package prs

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"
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
	Reject    Verb = "reject"
	// Do makes a job of an issue, or has an agent work on a pull request.
	Do Verb = "do"
)

// CommandHelp lists the comment commands, in Markdown, for the reply to a mistake.
const CommandHelp = "- `/bloom answer [id] <text>` answers a question\n" +
	"- `/bloom do <text>` has an agent do more work\n" +
	"- `/bloom retry` runs a blocked task again\n" +
	"- `/bloom reject [--keep] <task> <text>` takes a task's work out, or with `--keep` has it amended\n" +
	"- `/bloom status` says where things stand\n" +
	"- `/bloom interject <text>` stops the agent and gives it your message"

// Command is a `/bloom` command in a comment.
type Command struct {
	Verb Verb
	// Text is all that follows the verb, to the end of the comment or the mail that it quotes.
	Text string
}

// ParseCommand reads the first line of a comment that starts with /bloom. Mentions may come before it,
// it may be in backticks or bold, and a colon or a full stop may follow /bloom and the verb.
// Quotations, code blocks, HTML comments and Bloom's own comments hold no commands.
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
	word = strings.TrimRight(word, punctuation)
	_, another := afterCommandWord("." + rest) // The rest of this line starts no other.
	command = Command{Verb(strings.ToLower(word)), text}
	switch {
	case word == "":
		err = fmt.Errorf("/bloom needs a command: %s", strings.Join(verbs(), ", "))
	case !slices.Contains(verbs(), string(command.Verb)):
		word = cut(word, 40, "…")
		err = fmt.Errorf("there is no command %q%s", word, suggest.Hint(word, verbs()))
	case another:
		err = errors.New("a comment takes one command; put each in a comment of its own")
	case text == "" && (command.Verb == Answer || command.Verb == Interject || command.Verb == Reject):
		err = fmt.Errorf("/bloom %s needs some text after it", command.Verb)
	}
	return command, true, err
}

// punctuation is what people put after a word without meaning it as part of the word.
const punctuation = ".,:;!?"

func verbs() []string {
	return []string{string(Answer), string(Retry), string(Status), string(Interject), string(Reject), string(Do)}
}

// LooksLikeCommand reports whether a comment in which [ParseCommand] finds nothing was probably meant as a command:
// it has one in the middle of a line, or it is nothing but a code block that starts with one.
func LooksLikeCommand(body string) bool {
	if strings.HasPrefix(body, markPrefix) {
		return false
	}
	body = withoutQuotedMail(strings.ReplaceAll(body, "\r\n", "\n"))
	if onlyCodeBlock().MatchString(body) {
		return true
	}
	for _, line := range proseLines(body) {
		if commandInLine().MatchString(line) {
			return true
		}
	}
	return false
}

var (
	// commandStart matches mentions, then any opening backticks or stars, which it captures, and /bloom.
	commandStart = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("(?i)^ *(?:@[\\w./\\[\\]-]+[,:]?[ \t]+)*(`{0,3}|\\*\\*)/bloom(?::|(`*)(?:\\s|$))")
	})
	commandInLine = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(^|[^\w/.-])/bloom:?[ \t]+(` + strings.Join(verbs(), "|") + `)\b`)
	})
	onlyCodeBlock = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("(?i)\\A\\s*((```+|~~~+)\\w*\\s+/bloom\\b[^`~]*(```+|~~~+)?|/bloom\\b.*)\\s*\\z")
	})
)

// Question splits an answer's Text into a question's id and the answer itself.
// The id is optional: it is the first word if isID says so, and else empty.
func (c Command) Question(isID func(word string) bool) (id, answer string) {
	word, rest := firstWord(c.Text)
	word = strings.Trim(word, "`"+punctuation)
	if isID(word) {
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

// afterCommandWord returns what follows the first /bloom that starts a line, without the markup that closes around it.
func afterCommandWord(body string) (rest string, found bool) {
	for offset, line := range proseLines(body) {
		match := commandStart().FindStringSubmatch(line)
		if match == nil {
			continue
		}
		word := strings.TrimRightFunc(match[0], unicode.IsSpace)
		rest = line[len(word):]
		if opening, closing := match[1], match[2]; opening != "" && closing == "" {
			rest = strings.Replace(rest, opening, "", 1)
		}
		return rest + body[offset+len(line):], true
	}
	return "", false
}

// proseLines yields each line that its author says in their own voice, with its offset: those outside quotations, code blocks and HTML comments.
func proseLines(body string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var fence, htmlEnd string // what ends the block that we are in
		offset := 0
		for line := range strings.Lines(body) {
			start := offset
			offset += len(line)
			text := strings.TrimLeft(line, " ")
			indented := len(line)-len(text) >= 4 || strings.HasPrefix(text, "\t")
			lower := strings.ToLower(text)
			switch {
			case fence != "":
				if !indented && strings.HasPrefix(text, fence) && strings.Trim(text, fence[:1]+" \t\n") == "" {
					fence = ""
				}
			case htmlEnd != "":
				if strings.Contains(lower, htmlEnd) {
					htmlEnd = ""
				}
			case indented, strings.HasPrefix(text, ">"):
			case strings.HasPrefix(text, "~~~"), strings.HasPrefix(text, "```") && !strings.Contains(strings.TrimLeft(text, "`"), "`"):
				fence = text[:len(text)-len(strings.TrimLeft(text, text[:1]))]
			default:
				htmlEnd = openHTML(lower)
				if !strings.HasPrefix(text, "<!--") && !yield(start, line) {
					return
				}
			}
		}
	}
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
