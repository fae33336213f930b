// Package redact hides secrets in text before it is shown or stored.
package redact

import (
	"io"
	"path/filepath"
	"slices"
	"strings"
)

// Mask stands where a secret was.
const Mask = "[redacted]"

// Shorter values ("true", "none") would hide ordinary words.
const minSecret = 8

// Redactor hides known values and well-known shapes of token. It is safe for
// concurrent use.
type Redactor struct {
	values []known // longest first
	// starts has a bit for the first two bytes of everything worth a closer look.
	starts [1 << 10]uint64
}

// known is a value to hide. name says where it is from, and telling that [Redactor.Find] looks for it too.
type known struct {
	name, value string
	telling     bool
}

// FromEnv returns a Redactor for the values of the secret-looking variables in environ, the
// passwords of its URLs, and the same in the files that its [FilesVariable] names. It also masks what is [QuotedIn] environ.
func FromEnv(environ []string) *Redactor {
	r := &Redactor{}
	for _, entry := range environ {
		if name, value, _ := strings.Cut(entry, "="); name == FilesVariable {
			for _, path := range filepath.SplitList(value) {
				r.addFile(path)
			}
		} else {
			r.addSetting(name, value, "")
		}
	}
	for _, value := range QuotedIn(environ...) {
		r.add(known{value: value})
	}
	slices.SortFunc(r.values, func(a, b known) int { return len(b.value) - len(a.value) })
	for _, s := range shapes {
		r.mark(s.prefix)
	}
	r.mark(urlStart)
	r.mark(keyStart)
	return r
}

// addSetting adds what is secret in a variable, or in a setting of the file that where names.
func (r *Redactor) addSetting(name, value, where string) {
	if strings.Contains(value, "@") {
		for _, password := range passwordsOf(value) {
			r.add(known{name + where, password, isTelling("PASSWORD", password)})
		}
	}
	if !SecretName(name) {
		return
	}
	r.add(known{name + where, value, isTelling(name, value)})
	for line := range strings.Lines(value) { // Output is often handled a line at a time.
		if len(line) > 2*minSecret && line != value {
			r.add(known{name + where, line, isTelling("KEY", line) && isRandom(line)})
		}
	}
}

// SecretName reports whether a variable of that name is likely to hold a secret.
func SecretName(name string) bool {
	words := wordsOf(name)
	if len(words) == 0 || strings.HasPrefix(name, "GIT_CONFIG_KEY_") {
		return false
	}
	switch words[len(words)-1] {
	case "FILE", "FILES", "PATH", "DIR", "SOCK", "URL", "NAME", "TYPE", "CREDENTIALS":
		return false // these say where a secret is
	}
	return slices.ContainsFunc(words, isSecretWord)
}

func wordsOf(name string) []string {
	return strings.FieldsFunc(strings.ToUpper(name), func(c rune) bool { return c == '_' || c == '-' || c == '.' })
}

func isSecretWord(word string) bool {
	switch word {
	case "KEY", "APIKEY", "PASS", "PASSPHRASE", "PAT", "AUTH", "CREDENTIAL", "COOKIE", "WEBHOOK":
		return true
	}
	return slices.ContainsFunc([]string{"TOKEN", "SECRET", "PASSWORD", "PASSWD"}, func(end string) bool { return strings.HasSuffix(word, end) })
}

func (r *Redactor) add(k known) {
	if k.value = strings.TrimSpace(k.value); len(k.value) < minSecret {
		return
	}
	if i := slices.IndexFunc(r.values, func(other known) bool { return other.value == k.value }); i >= 0 {
		r.values[i].telling = r.values[i].telling || k.telling
		return
	}
	r.values = append(r.values, k)
	r.mark(k.value)
}

func (r *Redactor) mark(start string) {
	pair := uint(start[0])<<8 | uint(start[1])
	r.starts[pair>>6] |= 1 << (pair & 63)
}

// String returns s with its secrets masked.
func (r *Redactor) String(s string) string {
	out, _ := r.scan(nil, []byte(s), 0, true)
	return string(out)
}

// Writer returns a writer that masks secrets on their way to w, even one split
// between writes. It holds back only an ending that may be the start of a
// secret; Close writes that, and leaves w open.
func (r *Redactor) Writer(w io.Writer) io.WriteCloser {
	return &writer{redactor: r, to: w}
}

type writer struct {
	redactor  *Redactor
	to        io.Writer
	held, out []byte
	before    byte // the byte that came before held
}

func (w *writer) Write(p []byte) (int, error) {
	w.held = append(w.held, p...)
	return len(p), w.flush(false)
}

func (w *writer) Close() error { return w.flush(true) }

func (w *writer) flush(final bool) error {
	var used int
	if w.out, used = w.redactor.scan(w.out[:0], w.held, w.before, final); used == 0 {
		return nil
	}
	w.before = w.held[used-1]
	w.held = append(w.held[:0], w.held[used:]...)
	_, err := w.to.Write(w.out)
	return err
}
