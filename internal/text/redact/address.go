package redact

import (
	"net/url"
	"regexp"
)

// These read an address as text, since git and other programs take passwords that net/url refuses, such as one with a ^ or a stray %.
var (
	httpLogin   = regexp.MustCompile(`(?i)^(https?://)[^/]*@`)
	anyPassword = regexp.MustCompile(`^[^/]*://[^/:]*:([^/]*)@`)
)

// WithoutLogin takes the user and the password out of an HTTP address, where a token often stands in the place of the user.
// It returns any other address as it is.
func WithoutLogin(address string) string { return httpLogin.ReplaceAllString(address, "$1") }

// passwordsOf returns the password of an address, both as it is written and as it is sent.
func passwordsOf(address string) []string {
	match := anyPassword.FindStringSubmatch(address)
	if match == nil {
		return nil
	}
	sent, _ := url.PathUnescape(match[1]) // A value that is not escaped properly is sent as it is written.
	return []string{match[1], sent}
}
