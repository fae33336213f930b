package dynprompt

import (
	"fmt"
	"maps"
	"slices"

	"github.com/bloom/action/compiler"
	"github.com/bloom/action/gitstate"
)

func contextPath(planID string) string { return planDir(planID) + "/context.json" }

// Context returns the values, such as architectureContext, that a plan's prompts share.
func Context(r gitstate.Reader, planID string) (map[string]string, error) {
	values, err := gitstate.Load[map[string]string](r, contextPath(planID))
	if values == nil || *values == nil {
		return map[string]string{}, err
	}
	return *values, nil
}

// SetContext is the operation that changes some of a plan's [Context].
type SetContext struct {
	PlanID string            `json:"plan_id"`
	Set    map[string]string `json:"set,omitempty"`
	Unset  []string          `json:"unset,omitempty"`
}

// Log implements [gitstate.Op].
func (*SetContext) Log() gitstate.Log { return gitstate.Prompts }

// Kind implements [gitstate.Op].
func (*SetContext) Kind() string { return "prompt-context" }

// Summary implements [gitstate.Op].
func (s *SetContext) Summary() string {
	return fmt.Sprintf("Change context %q", append(slices.Sorted(maps.Keys(s.Set)), s.Unset...))
}

// Apply implements [gitstate.Op].
func (s *SetContext) Apply(tx *gitstate.Tx) error {
	for _, name := range slices.Sorted(maps.Keys(s.Set)) {
		if !isVariable(name) {
			return gitstate.Refuse("%q cannot be a variable's name: use letters, digits, dashes and underscores, beginning with a letter", name)
		}
	}
	values, err := Context(tx, s.PlanID)
	if err != nil {
		return err
	}
	maps.Copy(values, s.Set)
	for _, name := range s.Unset {
		delete(values, name)
	}
	return gitstate.Save(tx, contextPath(s.PlanID), values)
}

func isVariable(name string) bool {
	result, err := compiler.Template{Text: "{{" + name + "}}"}.Compile(compiler.Options{})
	return err == nil && slices.Equal(result.Unset, []string{name})
}
