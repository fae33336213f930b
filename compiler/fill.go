package compiler

import "strings"

// Fill returns the template's text with the given variables filled in. Everything else, conditionals included, stays as written.
func (t Template) Fill(variables map[string]string) string {
	var filled strings.Builder
	for rest := t.Text; rest != ""; {
		at := strings.IndexByte(rest, '{')
		if at < 0 {
			return filled.String() + rest
		}
		before := rest[:at]
		variable, _ := scanVariable(rest[at:])
		value, known := variables[variable.name]
		backslashes := len(before) - len(strings.TrimRight(before, `\`))
		if variable.kind != variableToken || !known || backslashes%2 == 1 {
			filled.WriteString(rest[:at+1])
			rest = rest[at+1:]
			continue
		}
		filled.WriteString(before[:len(before)-backslashes/2] + value)
		rest = rest[at+len(variable.text):]
	}
	return filled.String()
}
