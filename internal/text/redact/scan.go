package redact

import "bytes"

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
		if !r.worthALook(text[i], text[i+1]) {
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

func (r *Redactor) worthALook(first, second byte) bool {
	pair := uint(first)<<8 | uint(second)
	return r.starts[pair>>6]&(1<<(pair&63)) != 0
}

func (r *Redactor) mayStart(c byte) bool {
	row := r.starts[int(c)<<2:]
	return row[0]|row[1]|row[2]|row[3] != 0
}

// match returns the span to mask at the start of text; to is 0 if there is none.
func (r *Redactor) match(text []byte, before byte, final bool) (from, to int) {
	for _, known := range r.values {
		if n := literal(text, known.value, final); n != 0 {
			return 0, n
		}
	}
	if n := privateKey(text, final); n != 0 {
		return 0, n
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
