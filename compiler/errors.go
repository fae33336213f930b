package compiler

import "fmt"

// A SyntaxError is one mistake in a template. A template with several mistakes
// yields them all, in line order, joined with [errors.Join].
type SyntaxError struct {
	File    string
	Line    int
	Message string
}

func (e *SyntaxError) Error() string {
	if e.File == "" {
		return fmt.Sprintf("line %d: %s", e.Line, e.Message)
	}
	return fmt.Sprintf("%s:line %d: %s", e.File, e.Line, e.Message)
}

// A LengthError reports a prompt that is longer than its agent accepts.
// Both numbers count characters.
type LengthError struct {
	Length, Limit int
}

func (e *LengthError) Error() string {
	return fmt.Sprintf("the prompt has %d characters, %d more than the agent's maxPromptLength of %d",
		e.Length, e.Length-e.Limit, e.Limit)
}
