//go:build e2e

package kit

import "regexp"

var reportCommand = regexp.MustCompile("(?s)# Report\n.*?```sh\n(.*?)\n```")

// Obedient is a mockmodel Script: after a prompt's own directives, the model runs
// the command that Bloom's prompt tells it to report with, exactly as printed.
func Obedient(prompt string) string {
	if found := reportCommand.FindStringSubmatch(prompt); found != nil {
		return prompt + "\nRUN: " + found[1] + "\n"
	}
	return prompt
}
