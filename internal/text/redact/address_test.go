package redact

import "testing"

func TestAnHTTPAddressLosesItsLoginAndNoOtherDoes(t *testing.T) {
	for address, want := range map[string]string{
		"https://user:p%40ss@example.test/app.git": "https://example.test/app.git",
		"https://user:a^b|c%zzé@example.test/app":  "https://example.test/app",
		"HTTPS://me@work:pass@example.test/app":    "HTTPS://example.test/app",
		"http://token@example.test:3000/app":       "http://example.test:3000/app",
		"https://example.test/@scope/app":          "https://example.test/@scope/app",
		"ssh://git@example.test/app.git":           "ssh://git@example.test/app.git",
		"git@example.test:app.git":                 "git@example.test:app.git",
	} {
		if got := WithoutLogin(address); got != want {
			t.Errorf("%s becomes %s", address, got)
		}
	}
}

func TestThePasswordOfAnAddressIsHiddenHoweverItIsWritten(t *testing.T) {
	r := FromEnv([]string{"DB=postgres://app:long^secret@db.test/app", "CACHE=redis://:two%20long%20words@cache.test"})
	if got := r.String("long^secret, two long words"); got != Mask+", "+Mask {
		t.Errorf("it shows %q", got)
	}
}
