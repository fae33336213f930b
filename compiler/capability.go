package compiler

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bloom/action/internal/text/suggest"
)

// A Capability is something an agent can do. Its value is the name that
// templates test with @if.
type Capability string

// The capabilities that templates can test.
const (
	FileRead           Capability = "supportsFileRead"
	FileWrite          Capability = "supportsFileWrite"
	Bash               Capability = "supportsBash"
	Git                Capability = "supportsGit"
	WebSearch          Capability = "supportsWebSearch"
	WebFetch           Capability = "supportsWebFetch"
	SystemPrompt       Capability = "supportsSystemPrompt"
	AppendSystemPrompt Capability = "supportsAppendSystemPrompt"
	SessionResume      Capability = "supportsSessionResume"
	SessionFork        Capability = "supportsSessionFork"
	StructuredOutput   Capability = "supportsStructuredOutput"
	StreamingJSON      Capability = "supportsStreamingJson"
	HumanQuestions     Capability = "supportsHumanQuestions"
	PlanMode           Capability = "supportsPlanMode"
	LSP                Capability = "supportsLSP"
	MCP                Capability = "supportsMcp"
	PRWorkflow         Capability = "supportsPRWorkflow"
	AutoMerge          Capability = "supportsAutoMerge"
	Checkpoints        Capability = "supportsCheckpoints"
	Linting            Capability = "supportsLinting"
	TypeChecking       Capability = "supportsTypeChecking"
	Formatting         Capability = "supportsFormatting"
)

var catalogue = [...]struct {
	capability  Capability
	description string
}{
	{FileRead, "Read files"},
	{FileWrite, "Write files"},
	{Bash, "Run terminal commands"},
	{Git, "Git operations"},
	{WebSearch, "Web search"},
	{WebFetch, "Fetch web pages"},
	{SystemPrompt, "Custom system prompt"},
	{AppendSystemPrompt, "Additions to the system prompt"},
	{SessionResume, "Resume sessions"},
	{SessionFork, "Fork sessions"},
	{StructuredOutput, "Structured output"},
	{StreamingJSON, "Streaming JSON output"},
	{HumanQuestions, "Ask human questions"},
	{PlanMode, "Plan mode"},
	{LSP, "Language server (LSP)"},
	{MCP, "MCP tools"},
	{PRWorkflow, "Pull request workflow"},
	{AutoMerge, "Automatic merging"},
	{Checkpoints, "Checkpoints"},
	{Linting, "Linting"},
	{TypeChecking, "Type checking"},
	{Formatting, "Code formatting"},
}

// Templates can also test whether the two settings that are not booleans are set.
const (
	hasSpecialInstructions = "specialInstructions"
	hasMaxPromptLength     = "maxPromptLength"
)

// AllCapabilities lists every capability, in a fixed order.
func AllCapabilities() []Capability {
	all := make([]Capability, len(catalogue))
	for i, entry := range catalogue {
		all[i] = entry.capability
	}
	return all
}

// ParseCapability returns the capability called name, such as "supportsGit".
// The error for an unknown name offers the nearest known one.
func ParseCapability(name string) (Capability, error) {
	if c := Capability(name); c.Description() != "" {
		return c, nil
	}
	return "", fmt.Errorf("unknown capability %q%s", name, capabilityHint(name))
}

// capabilityHint compares names without their common prefix, which would make
// any two of them look alike.
func capabilityHint(name string) string {
	const prefix = "supports"
	stems := make([]string, len(catalogue))
	for i, entry := range catalogue {
		stems[i] = strings.TrimPrefix(string(entry.capability), prefix)
	}
	if stem := suggest.Nearest(strings.TrimPrefix(name, prefix), stems); stem != "" {
		return fmt.Sprintf("; did you mean %q?", prefix+stem)
	}
	if strings.HasPrefix(name, prefix) {
		return ""
	}
	for i := range stems {
		stems[i] = prefix + stems[i]
	}
	return suggest.Hint(name, stems)
}

// Description says in a few words what c allows. It is empty for an unknown capability.
func (c Capability) Description() string {
	for _, entry := range catalogue {
		if entry.capability == c {
			return entry.description
		}
	}
	return ""
}

// Capabilities describes the agent that a prompt is compiled for.
type Capabilities struct {
	// Supports lists what the agent can do.
	Supports []Capability
	// SpecialInstructions is guidance for this agent alone. It ends the capabilities section.
	SpecialInstructions []string
	// MaxPromptLength is the most characters that the agent accepts, or 0 for no limit.
	MaxPromptLength int
}

// Has reports whether the agent supports capability.
func (c Capabilities) Has(capability Capability) bool {
	return slices.Contains(c.Supports, capability)
}

func (c Capabilities) satisfy(condition string) bool {
	switch condition {
	case hasSpecialInstructions:
		return len(c.SpecialInstructions) > 0
	case hasMaxPromptLength:
		return c.MaxPromptLength > 0
	}
	return c.Has(Capability(condition))
}

// Section returns the Markdown that {{CAPABILITIES_SECTION}} stands for, without a final newline.
func (c Capabilities) Section() string {
	var list strings.Builder
	for i, capability := range c.Supports {
		if description := capability.Description(); description != "" && !slices.Contains(c.Supports[:i], capability) {
			list.WriteString("\n- " + description)
		}
	}
	section := "## Capabilities\n\nNo special capabilities enabled."
	if list.Len() > 0 {
		section = "## Capabilities\n\nYou have access to the following capabilities:" + list.String()
	}
	if len(c.SpecialInstructions) > 0 {
		section += "\n\n### Special Instructions\n\n- " + strings.Join(c.SpecialInstructions, "\n- ")
	}
	return section
}

// CheckLength returns a [*LengthError] if prompt is longer than the agent accepts.
func (c Capabilities) CheckLength(prompt string) error {
	if c.MaxPromptLength <= 0 {
		return nil
	}
	if length := utf8.RuneCountInString(prompt); length > c.MaxPromptLength {
		return &LengthError{Length: length, Limit: c.MaxPromptLength}
	}
	return nil
}
