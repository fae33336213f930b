package redact

import (
	"iter"
	"slices"
	"strings"
)

// Secret is one that has been found in a text.
type Secret struct {
	Offset int
	Value  string
	// Kind says what it is, as in "a GitHub token". Known says that it is one of the redactor's own values.
	Kind  string
	Known bool
}

// Find yields the secrets in a text. It is stricter than masking, since a false alarm stops work:
// it passes over placeholders, over the usual passwords of test databases, and over passwords in addresses that it does not know.
func (r *Redactor) Find(text []byte) iter.Seq[Secret] {
	return func(yield func(Secret) bool) {
		for i := 0; i+1 < len(text); i++ {
			if !r.worthALook(text[i], text[i+1]) {
				continue
			}
			// A letter before a prefix makes it part of a word, unless that is the n of a \n.
			inWord := i > 0 && alphanumeric(text[i-1]) && (i < 2 || text[i-2] != '\\')
			if found, ok := r.secretAt(text[i:], inWord); ok {
				if found.Offset = i; !yield(found) {
					return
				}
				if !found.Known && !r.holdsKnown(found.Value) { // One that it knows must be found even inside another.
					i += len(found.Value) - 1
				}
			}
		}
	}
}

func (r *Redactor) holdsKnown(text string) bool {
	return slices.ContainsFunc(r.values, func(k known) bool { return strings.Contains(text, k.value) })
}

func (r *Redactor) secretAt(text []byte, inWord bool) (Secret, bool) {
	for _, known := range r.values {
		if known.telling && literal(text, known.value, true) > 0 {
			return Secret{Value: known.value, Kind: "the value of " + known.name, Known: true}, true
		}
	}
	if n := privateKey(text, true); n > 0 {
		return Secret{Value: string(text[:n]), Kind: "a private key"}, true
	}
	if inWord {
		return Secret{}, false
	}
	for _, s := range shapes {
		if n := s.match(text, true); n > 0 && isRandom(string(text[len(s.prefix):n])) {
			return Secret{Value: string(text[:n]), Kind: s.kind}, true
		}
	}
	return Secret{}, false
}

// usualValues are what development machines have in place of a secret, and what code may hold for reasons of its own.
var usualValues = strings.Fields("password postgres postgresql changeme change-me change_me development localhost minioadmin rabbitmq keycloak " +
	"not-needed placeholder undefined disabled required anything testpassword test-password dummy-key test-key")

// isTelling reports whether finding a variable's value in a text shows that it has leaked. Many secret-looking names, such as AUTH_PROVIDER, hold ordinary words.
func isTelling(name, value string) bool {
	const long = 16
	words := wordsOf(name)
	if slices.Contains(usualValues, strings.ToLower(value)) || slices.Contains(words, "PUBLIC") || slices.Contains(words, "PUBLISHABLE") || isPath(value) {
		return false
	}
	last := words[len(words)-1]
	if last == "KEY" || !isSecretWord(last) {
		mixed := strings.ContainsAny(value, digits) && strings.Trim(value, digits) != "" && !strings.Contains(value, "://")
		return last == "KEY" && (mixed || len(value) >= long) || mixed && len(value) >= long
	}
	return true
}
