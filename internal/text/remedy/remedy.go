// Package remedy lets a refusal name the flag that gets past it, so that a view without flags can offer its own way.
package remedy

import (
	"errors"
	"strings"
)

// Flag is the part of a refusal that speaks of a flag. A refusal wraps it with %w.
type Flag struct {
	// Name is the flag as it is typed, with any value.
	Name string
	// Advice is what the command line says about the flag.
	Advice string
}

func (f Flag) Error() string { return f.Advice }

// Reword returns the message of err. If err wraps a [Flag], what advise returns for that flag's name takes the place of its advice.
func Reword(err error, advise func(name string) string) string {
	message := err.Error()
	flag, found := errors.AsType[Flag](err)
	// A refusal gives its advice after the names and the text that it quotes.
	if at := strings.LastIndex(message, flag.Advice); found && at >= 0 {
		return message[:at] + advise(flag.Name) + message[at+len(flag.Advice):]
	}
	return message
}
