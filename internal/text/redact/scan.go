package redact

import "bytes"

// shape is a kind of token: a prefix, then at least minBody token characters.
type shape struct {
	prefix  string
	minBody int
}

var shapes = []shape{
	{"ghp_", 30}, {"gho_", 30}, {"ghu_", 30}, {"ghs_", 30}, {"ghr_", 30}, {"github_pat_", 30},
	{"glpat-", 20}, {"npm_", 36}, {"pypi-AgE", 30},
	{"sk-", 30}, {"sk_live_", 20}, {"AIza", 35}, {"AKIA", 16}, {"ASIA", 16},
	{"xoxb-", 20}, {"xoxp-", 20},
}

const (
	urlStart = "://"
	// maxToken bounds what a Writer holds back.
	maxToken = 1024
	// undecided is a matcher's answer when only more text can tell.
	undecided = -1
)

// scan appends text to out with secrets masked, and says how much of text that
// covers: all of it if final, else up to where a secret may be starting.
func (r *Redactor) scan(out, text []byte, before byte, final bool) ([]byte, int) {
	copied, i := 0, 0
	for ; i+1 < len(text); i++ {
		pair := uint(text[i])<<8 | uint(text[i+1])
		if r.starts[pair>>6]&(1<<(pair&63)) == 0 {
			continue
		}
		if i > 0 {
			before = text[i-1]
		}
		from, to := r.match(text[i:], before, final)
		if to == undecided {
			return append(out, text[copied:i]...), i
		}
		if to > 0 {
			// What comes before an address's password is its user, and that may be a token too.
			out, _ = r.scan(append(out, text[copied:i]...), text[i:i+from], before, true)
			out, copied = append(out, Mask...), i+to
			i = copied - 1
		}
	}
	if final || i < len(text) && !r.mayStart(text[i]) {
		i = len(text)
	}
	return append(out, text[copied:i]...), i
}

func (r *Redactor) mayStart(c byte) bool {
	row := r.starts[int(c)<<2:]
	return row[0]|row[1]|row[2]|row[3] != 0
}

// match returns the span to mask at the start of text; to is 0 if there is none.
func (r *Redactor) match(text []byte, before byte, final bool) (from, to int) {
	for _, value := range r.values {
		if n := literal(text, value, final); n != 0 {
			return 0, n
		}
	}
	if n := literal(text, urlStart, final); n == undecided {
		return 0, n
	} else if n > 0 {
		return urlPassword(text, final)
	}
	if alphanumeric(before) {
		return 0, 0 // "task-…" is not "sk-…"
	}
	for _, s := range shapes {
		if n := s.match(text, final); n != 0 {
			return 0, n
		}
	}
	return 0, 0
}

func literal(text []byte, want string, final bool) int {
	n := min(len(text), len(want))
	switch {
	case string(text[:n]) != want[:n]:
		return 0
	case n == len(want):
		return n
	case final:
		return 0
	}
	return undecided
}

func (s shape) match(text []byte, final bool) int {
	n := literal(text, s.prefix, final)
	if n <= 0 {
		return n
	}
	random := false // lower-case words with dashes are a name, such as a branch's
	for ; n < min(len(text), maxToken) && (alphanumeric(text[n]) || text[n] == '_' || text[n] == '-'); n++ {
		random = random || text[n] != '-' && text[n] != '_' && text[n] < 'a'
	}
	switch {
	case n == len(text) && n < maxToken && !final:
		return undecided
	case n-len(s.prefix) < s.minBody || !random && s.prefix == "sk-":
		return 0
	}
	return n
}

// urlPassword finds the password in "://user:password@".
func urlPassword(text []byte, final bool) (from, to int) {
	rest := text[len(urlStart):min(len(text), maxToken)]
	end := bytes.IndexAny(rest, "@/ \t\r\n\"'")
	if end < 0 && !final && len(text) < maxToken {
		return 0, undecided
	}
	if end < 0 || rest[end] != '@' {
		return 0, 0
	}
	colon := bytes.IndexByte(rest[:end], ':')
	if colon < 0 || colon+1 == end {
		return 0, 0
	}
	return len(urlStart) + colon + 1, len(urlStart) + end
}

func alphanumeric(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}
