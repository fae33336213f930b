package attempt

import (
	"regexp"
	"slices"
	"strings"
)

// maxCalls is how many bytes of tool calls an attempt remembers. Beyond that it forgets the oldest.
const maxCalls = 4 << 20

// toolCalls has what the model itself has asked its CLI to do. No program that it runs can add to that.
type toolCalls struct {
	calls []string
	size  int
}

func (c *toolCalls) add(call string) {
	c.calls, c.size = append(c.calls, call), c.size+len(call)
	for c.size > maxCalls && len(c.calls) > 1 {
		c.calls, c.size = c.calls[1:], c.size-len(c.calls[0])
	}
}

// mention reports whether any call has the text in it.
func (c *toolCalls) mention(text string) bool {
	return slices.ContainsFunc(c.calls, func(call string) bool { return strings.Contains(call, text) })
}

var (
	approval  = regexp.MustCompile(`(?s)(bloom|review_task).*\bapprove`)
	rejection = regexp.MustCompile(`(?s)(bloom|review_task).*\breject`)
)

// gave reports whether a call gives that verdict, by command or by MCP.
func (c *toolCalls) gave(approved bool) bool {
	if approved {
		return slices.ContainsFunc(c.calls, approval.MatchString)
	}
	return slices.ContainsFunc(c.calls, rejection.MatchString)
}
