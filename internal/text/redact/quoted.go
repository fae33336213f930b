package redact

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// RefusalsVariable lists, as PATH does, the files with what the user's git hooks have printed when they refused a task's work.
const RefusalsVariable = "BLOOM_HOOK_REFUSALS"

var (
	colour   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\x1b\\[[0-9;]*[A-Za-z]") })
	lowered  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[a-z]{3,}`) })
	number   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[0-9]+`) })
	fileName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\.[a-z]{1,4}$`) })
)

// Quoted returns the words of a hook's output that may be a secret which only that hook knows: the long ones with both letters
// and digits, apart from names in the code. Output with very many is a log of tests, so only its last ones count.
func Quoted(output string) (values []string) {
	const shortest, most = 12, 1000
	separates := func(c rune) bool {
		return c > unicode.MaxASCII || c <= ' ' || strings.ContainsRune("\"'`=:,;()[]{}<>|", c)
	}
	for word := range strings.FieldsFuncSeq(colour().ReplaceAllString(output, ""), separates) {
		word = strings.Trim(word, "+-.") // A diff starts its lines with a sign, and a sentence ends with a stop.
		if len(word) >= shortest && strings.ContainsAny(word, digits) && strings.ContainsFunc(word, unicode.IsLetter) && !isName(word) {
			values = append(values, word)
		}
	}
	return slices.Compact(values[max(0, len(values)-most):])
}

// isName reports whether a word looks like a file or an identifier, such as parseOAuth2Token: it is mostly syllables, with one number.
func isName(word string) bool {
	syllables := strings.Join(lowered().FindAllString(word, -1), "")
	return fileName().MatchString(word) || 2*len(syllables) > len(word) && len(number().FindAllString(word, 2)) == 1
}

// QuotedIn is [Quoted] for the files that the [RefusalsVariable] of an environment names.
func QuotedIn(environ ...string) (values []string) {
	for _, entry := range environ {
		if files, isList := strings.CutPrefix(entry, RefusalsVariable+"="); isList {
			for _, path := range strings.Split(files, ":") {
				values = append(values, Quoted(readSmall(path))...)
			}
		}
	}
	return values
}
