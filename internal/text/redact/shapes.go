package redact

import (
	"bytes"
	"strings"
)

// shape is a kind of token: a prefix, then a body of letters, digits and the characters in also.
type shape struct {
	kind, prefix string
	// The body has at least minBody characters, and at most maxBody unless that is 0.
	minBody, maxBody int
	also             string
}

// shapes follow what each maker has published of its tokens. Most promise a prefix, and reserve the right to make the rest longer.
var shapes = []shape{
	{"a GitHub token", "ghp_", 30, 0, "_"}, {"a GitHub token", "gho_", 30, 0, "_"}, {"a GitHub token", "ghu_", 30, 0, "_"}, {"a GitHub token", "ghr_", 30, 0, "_"},
	{"a GitHub token", "ghs_", 30, 0, "_-."}, {"a GitHub token", "github_pat_", 30, 0, "_"},
	{"a GitLab token", "glpat-", 20, 0, "_-."}, {"a GitLab token", "gldt-", 20, 0, "_-."}, {"a GitLab token", "glrt-", 20, 0, "_-."},
	{"a GitLab token", "glptt-", 20, 0, "_-."}, {"a GitLab token", "glcbt-", 20, 0, "_-."}, {"a GitLab secret", "gloas-", 20, 0, "_-."},
	{"an npm token", "npm_", 36, 0, ""}, {"a PyPI token", "pypi-AgE", 30, 0, "_-"}, {"a RubyGems key", "rubygems_", 48, 48, ""},
	{"a Docker token", "dckr_pat_", 20, 0, "_-"}, {"a Hugging Face token", "hf_", 34, 40, ""},
	{"a model's API key", "sk-", 30, 0, "_-"}, {"a Groq key", "gsk_", 48, 0, ""}, {"an xAI key", "xai-", 60, 0, ""},
	{"a Stripe key", "sk_live_", 20, 0, ""}, {"a Stripe key", "rk_live_", 20, 0, ""}, {"a Shopify token", "shpat_", 32, 32, ""},
	{"a Google API key", "AIza", 35, 35, "_-"}, {"a Google client secret", "GOCSPX-", 24, 0, "_-"}, {"a Google access token", "ya29.", 50, 0, "_-."},
	{"an AWS access key", "AKIA", 16, 16, ""}, {"an AWS access key", "ASIA", 16, 16, ""}, {"a DigitalOcean token", "dop_v1_", 64, 64, ""},
	{"a Slack token", "xoxb-", 20, 0, "-"}, {"a Slack token", "xoxp-", 20, 0, "-"}, {"a Slack token", "xapp-1-", 20, 0, "-"},
	{"a Slack webhook", "hooks.slack.com/services/", 40, 0, "/"}, {"a SendGrid key", "SG.", 66, 66, "_-."},
	{"a Vault token", "hvs.", 24, 0, "_-"}, {"a Tailscale key", "tskey-", 30, 0, "-"}, {"an age key", "AGE-SECRET-KEY-1", 58, 58, ""},
}

// match returns the length of the token at the start of text, 0, or [undecided].
func (s shape) match(text []byte, final bool) int {
	n := literal(text, s.prefix, final)
	if n <= 0 {
		return n
	}
	for n < min(len(text), maxToken) && (alphanumeric(text[n]) || strings.IndexByte(s.also, text[n]) >= 0) {
		n++
	}
	if n == len(text) && n < maxToken && !final {
		return undecided
	}
	body := bytes.TrimRight(text[len(s.prefix):n], ".") // A full stop ends the sentence.
	// Lower-case words with dashes are a name, such as a branch's.
	if len(body) < s.minBody || s.maxBody > 0 && len(body) > s.maxBody || s.prefix == "sk-" && !bytes.ContainsAny(body, capitals+digits) {
		return 0
	}
	return len(s.prefix) + len(body)
}

const (
	capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits   = "0123456789"
)

// isRandom tells the body of a real token from a placeholder, and from a name that happens to start like one.
func isRandom(body string) bool {
	const shortestRun, fewestCharacters = 12, 4
	if lower := strings.ToLower(body); strings.Contains(lower, "example") || strings.Contains(lower, "xxxxxx") {
		return false
	}
	for run := range strings.FieldsFuncSeq(body, func(c rune) bool { return !alphanumeric(byte(c)) }) {
		distinct := map[rune]bool{}
		for _, c := range run {
			distinct[c] = true
		}
		if len(run) >= shortestRun && len(distinct) >= fewestCharacters && strings.ContainsAny(run, capitals+digits) {
			return true
		}
	}
	return false
}

const (
	keyStart = "-----BEGIN "
	// maxKey holds an RSA key of 16384 bits.
	maxKey = 16 << 10
)

// privateKey returns the length of the PEM or PGP private key at the start of text, 0, or [undecided].
// Code that only names the header is no key: a long run of Base64 must follow.
func privateKey(text []byte, final bool) int {
	const longestHeader, shortestRun, longestGap = 48, 40, 200
	if n := literal(text, keyStart, final); n <= 0 {
		return n
	}
	more := !final && len(text) < maxKey
	text = text[:min(len(text), maxKey)]
	label, _, closed := bytes.Cut(text[len(keyStart):min(len(text), longestHeader)], []byte("-----"))
	if !closed && more && len(text) < longestHeader && bytes.IndexByte(text, '\n') < 0 {
		return undecided
	}
	if !closed || !bytes.Contains(label, []byte("PRIVATE KEY")) {
		return 0
	}
	end, found, run := len(keyStart)+len(label), false, 0
	for i := end; i < len(text); i++ {
		if c := text[i]; alphanumeric(c) || c == '+' || c == '/' || c == '=' {
			if run++; run >= shortestRun {
				end, found = i+1, true
			}
			continue
		}
		switch run = 0; {
		case found && bytes.HasPrefix(text[i:], []byte("-----END")):
			return i
		case i-end > longestGap, bytes.HasPrefix(text[i:], []byte("-----END")):
			more = false
			text = text[:i]
		}
	}
	switch {
	case more:
		return undecided
	case found:
		return end
	}
	return 0
}
