package dynprompt

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"gopkg.in/yaml.v3"

	"github.com/bloom/action/internal/text/suggest"
)

// Frontmatter holds the keys of a prompt file that Bloom understands. All are optional.
type Frontmatter struct {
	// Agent is a role, which is shown to whichever agent runs the task.
	Agent       string `json:"agent,omitempty"`
	Description string `json:"description,omitempty"`
	// Mode is "agent", "edit" or [ModeAsk].
	Mode      string `json:"mode,omitempty"`
	Version   int    `json:"version,omitempty"`
	CreatedBy string `json:"created_by,omitempty"`
	PlanID    string `json:"plan_id,omitempty"`
	// Phase matches a task's phase by the first number in it.
	Phase string `json:"phase,omitempty"`
	// StepIndices count the plan's tasks from 1, in file order.
	StepIndices []int `json:"step_indices,omitempty"`
	// ExpiresAfter is "plan_completion", "phase_completion" or an ISO 8601 date or time.
	ExpiresAfter string `json:"expires_after,omitempty"`
	// Scope holds patterns for the paths that a task with this prompt may change.
	Scope    []string `json:"scope,omitempty"`
	Archived bool     `json:"archived"`
}

// ModeAsk is the mode of a prompt whose tasks may change no file.
const ModeAsk = "ask"

const (
	planCompletion  = "plan_completion"
	phaseCompletion = "phase_completion"
)

// read takes one key. Its error continues a sentence that begins with the key.
func (f *Frontmatter) read(key string, value *yaml.Node) error {
	if value.Alias != nil {
		value = value.Alias
	}
	if value.Tag == "!!null" {
		return nil
	}
	switch key {
	case "agent":
		return readText(value, &f.Agent)
	case "description":
		return readText(value, &f.Description)
	case "created_by":
		return readText(value, &f.CreatedBy)
	case "plan_id":
		return readText(value, &f.PlanID)
	case "phase":
		return readText(value, &f.Phase)
	case "mode":
		return f.readMode(value.Value)
	case "version":
		return f.readVersion(value.Value)
	case "expires_after":
		return f.readExpiry(value.Value)
	case "step_indices":
		return f.readSteps(value)
	case "scope":
		return f.readScope(value)
	case "archived":
		if value.Decode(&f.Archived) != nil {
			return errors.New("must be true or false")
		}
	}
	return nil
}

func readText(value *yaml.Node, field *string) error {
	if value.Kind != yaml.ScalarNode {
		return errors.New("must be text; put it in quotes")
	}
	*field = value.Value
	return nil
}

func (f *Frontmatter) readMode(mode string) error {
	modes := []string{"agent", ModeAsk, "edit"}
	if f.Mode = strings.ToLower(mode); slices.Contains(modes, f.Mode) {
		return nil
	}
	hint := suggest.Hint(mode, modes)
	if hint == "" {
		hint = "; a custom agent's name goes in the key `agent`"
	}
	return fmt.Errorf("must be agent, ask or edit, not %q%s", mode, hint)
}

func (f *Frontmatter) readVersion(version string) error {
	if n, err := strconv.Atoi(version); err == nil && n > 0 {
		f.Version = n
		return nil
	}
	// Authors of static prompts number them as they like, such as 1.2.0.
	if strings.Contains(version, ".") && strings.Trim(version, "v.0123456789") == "" {
		return nil
	}
	return fmt.Errorf("must be a number from 1, not %q", version)
}

func (f *Frontmatter) readExpiry(expiry string) error {
	if word := strings.ToLower(expiry); word == planCompletion || word == phaseCompletion {
		expiry = word
	} else if _, isDate := deadline(expiry); !isDate {
		return fmt.Errorf("must be %s, %s or a date such as 2030-01-31, not %q%s",
			planCompletion, phaseCompletion, expiry, suggest.Hint(expiry, []string{planCompletion, phaseCompletion}))
	}
	f.ExpiresAfter = expiry
	return nil
}

// deadline reads an expiry as a time, in UTC unless it names a zone. A date lasts all day.
func deadline(expiry string) (time.Time, bool) {
	if day, err := time.Parse(time.DateOnly, expiry); err == nil {
		return day.AddDate(0, 0, 1), true
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", "2006-01-02T15:04"} {
		if moment, err := time.Parse(layout, strings.Replace(expiry, " ", "T", 1)); err == nil {
			return moment, true
		}
	}
	return time.Time{}, false
}

func (f *Frontmatter) readSteps(value *yaml.Node) error {
	mistake := errors.New("must be a list of task numbers from 1, such as [5, 6, 7]")
	items := value.Content
	if value.Kind != yaml.SequenceNode {
		items = []*yaml.Node{value}
	}
	f.StepIndices = make([]int, len(items))
	for i, item := range items {
		n, err := strconv.Atoi(item.Value)
		if err != nil || n < 1 {
			return mistake
		}
		f.StepIndices[i] = n
	}
	return nil
}

func (f *Frontmatter) readScope(value *yaml.Node) error {
	if value.Kind == yaml.ScalarNode {
		f.Scope = []string{value.Value}
	} else if value.Decode(&f.Scope) != nil {
		return errors.New(`must be a list of path patterns, such as ["src/auth/**"]`)
	}
	for _, pattern := range f.Scope {
		if !doublestar.ValidatePattern(pattern) {
			return fmt.Errorf("has the malformed pattern %q", pattern)
		}
	}
	return nil
}
