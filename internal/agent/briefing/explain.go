package briefing

import (
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/bloom/action/compiler"
)

// A Compilation is a prompt together with the agent it was compiled for.
type Compilation struct {
	Agent        string
	Capabilities compiler.Capabilities
	Prompt
}

// Explain lists the sections that were included and excluded, and why.
func (c Compilation) Explain() string {
	var included, excluded []string
	for _, section := range c.Sections {
		entry := "  • " + section.Title + "\n    "
		switch {
		case section.Included:
			included = append(included, entry+"Capability enabled for this agent")
		case section.Enabled:
			excluded = append(excluded, entry+"Inside a section that is excluded")
		default:
			excluded = append(excluded, entry+"Capability disabled for this agent")
		}
	}
	return paragraphs(banner("Prompt Compilation for "+c.Agent),
		"✓ Included Sections:\n"+linesOrNone(included), "✗ Excluded Sections:\n"+linesOrNone(excluded),
		banner("Compiled Prompt")) + "\n\n" + c.Text
}

// Compare shows how other's capabilities and text differ from c's.
func (c Compilation) Compare(other Compilation) string {
	var differences []string
	for _, capability := range compiler.AllCapabilities() {
		if has := c.Capabilities.Has(capability); has != other.Capabilities.Has(capability) {
			owner := other.Agent
			if has {
				owner = c.Agent
			}
			differences = append(differences, fmt.Sprintf("  %s: only %s", capability, owner))
		}
	}
	if a, b := c.Capabilities.MaxPromptLength, other.Capabilities.MaxPromptLength; a != b {
		differences = append(differences, fmt.Sprintf("  maxPromptLength: %d for %s, %d for %s (0 is no limit)", a, c.Agent, b, other.Agent))
	}
	diff := udiff.Unified(c.Agent, other.Agent, c.Text, other.Text)
	_, hunks, _ := strings.Cut(diff, "\n@@")
	if diff == "" {
		diff = "The prompts are identical."
	}
	return paragraphs(
		banner("Capability Differences"), linesOrNone(differences),
		banner("Prompt Differences"), diff,
		banner("Statistics"), fmt.Sprintf("%s\n%s\n  lines added: %d, removed: %d", c.size(), other.size(), strings.Count(hunks, "\n+"), strings.Count(hunks, "\n-")),
	) + "\n"
}

func (c Compilation) size() string {
	lines := 0
	for range strings.Lines(c.Text) {
		lines++
	}
	return fmt.Sprintf("  %s: %d lines, %d characters", c.Agent, lines, len([]rune(c.Text)))
}

func banner(title string) string { return "═══ " + title + " ═══" }

func linesOrNone(lines []string) string {
	if len(lines) == 0 {
		return "  (none)"
	}
	return strings.Join(lines, "\n")
}
