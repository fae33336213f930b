package intake

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// maxID keeps an id that is made of text short enough to type.
const maxID = 30

// idFor makes an id of the first words of a text. It returns the fallback if none of them can be written in ASCII.
func idFor(text, fallback string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	plain := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) || r == '\'' || r == '’' { // Accents and apostrophes do not end a word.
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(first))
	id := ""
	for _, word := range strings.FieldsFunc(plain, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }) {
		if slices.Contains([]string{"a", "an", "the"}, word) {
			continue
		}
		longer := strings.TrimPrefix(id+"-"+word, "-")
		if len(longer) > maxID {
			return cmp.Or(id, word[:min(len(word), maxID)])
		}
		id = longer
	}
	return cmp.Or(id, fallback)
}

// freeID returns the wanted id, with a number after it if it is taken.
func freeID(wanted string, taken func(id string) (bool, error)) (string, error) {
	for id, n := wanted, 2; ; n++ {
		used, err := taken(id)
		if !used || err != nil {
			return id, err
		}
		id = fmt.Sprintf("%s-%d", wanted, n)
	}
}
