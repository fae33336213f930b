package compiler

import "strings"

type tokenKind int

const (
	textToken tokenKind = iota
	variableToken
	ifToken
	elseToken
	endifToken
)

type token struct {
	kind tokenKind
	// text is the token as it was written, and name its variable or condition.
	text, name string
	// malformed marks a comment that begins like a marker and goes on otherwise.
	malformed bool
	// afterDollar marks ${{name}}, which may belong to another template language.
	afterDollar bool
}

const blanks = " \t\r\n"

// scanLine appends the tokens of one line. A line that holds only markers and
// blanks yields only the markers.
func scanLine(tokens []token, line string) []token {
	start := 0
	for at := 0; at < len(line); {
		next := strings.IndexAny(line[at:], "<{")
		if next < 0 {
			break
		}
		at += next
		found, ok := scanVariable(line[at:])
		if !ok {
			found, ok = scanMarker(line[at:])
		}
		if !ok {
			at++
			continue
		}
		before := line[start:at]
		backslashes := len(before) - len(strings.TrimRight(before, `\`))
		found.afterDollar = strings.HasSuffix(before, "$")
		if backslashes%2 == 1 {
			found = token{text: found.text}
		}
		tokens = append(tokens, token{text: before[:len(before)-(backslashes+1)/2]}, found)
		at += len(found.text)
		start = at
	}
	return withoutBlanksAroundMarkers(append(tokens, token{text: line[start:]}))
}

func withoutBlanksAroundMarkers(tokens []token) []token {
	if len(tokens) == 1 {
		return tokens
	}
	for _, t := range tokens {
		if t.kind == variableToken || t.kind == textToken && strings.Trim(t.text, blanks) != "" {
			return tokens
		}
	}
	markers := tokens[:0]
	for _, t := range tokens {
		if t.kind != textToken {
			markers = append(markers, t)
		}
	}
	return markers
}

func scanVariable(text string) (token, bool) {
	rest, ok := strings.CutPrefix(text, "{{")
	if !ok || rest == "" || !isLetter(rest[0]) {
		return token{}, false
	}
	end := 0
	for end < len(rest) && (isWord(rest[end]) || rest[end] == '-') {
		end++
	}
	if !strings.HasPrefix(rest[end:], "}}") {
		return token{}, false
	}
	return token{kind: variableToken, text: text[:end+len("{{}}")], name: rest[:end]}, true
}

func scanMarker(text string) (token, bool) {
	rest, ok := strings.CutPrefix(text, "<!--")
	if !ok {
		return token{}, false
	}
	if rest, ok = strings.CutPrefix(strings.TrimLeft(rest, " \t"), "@"); !ok {
		return token{}, false
	}
	var marker token
	keyword, rest := cutWord(rest)
	switch keyword {
	case "if":
		marker.kind = ifToken
		marker.name, rest = cutWord(strings.TrimLeft(rest, " \t"))
		marker.malformed = marker.name == ""
	case "else":
		marker.kind = elseToken
	case "endif":
		marker.kind = endifToken
	default:
		return token{}, false
	}
	rest, ok = strings.CutPrefix(strings.TrimLeft(rest, " \t"), "-->")
	marker.malformed = marker.malformed || !ok
	marker.text = text[:len(text)-len(rest)]
	return marker, true
}

func cutWord(text string) (word, rest string) {
	end := 0
	for end < len(text) && isWord(text[end]) {
		end++
	}
	return text[:end], text[end:]
}

func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c == '_' }
func isWord(c byte) bool   { return isLetter(c) || '0' <= c && c <= '9' }
