package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bloom/action/internal/text/suggest"
)

// LandStyle says what a task's work looks like in the history of its target.
type LandStyle string

// The ways to land. The empty style means [Merge].
const (
	Merge  LandStyle = "merge"  // the task's commits and a merge commit
	Squash LandStyle = "squash" // one commit for the task
	Rebase LandStyle = "rebase" // the task's commits, with no merge
)

// UnmarshalText reads a style in any letter case.
func (s *LandStyle) UnmarshalText(text []byte) error {
	styles := []string{string(Merge), string(Squash), string(Rebase)}
	typed := strings.ToLower(strings.TrimSpace(string(text)))
	if typed != "" && !slices.Contains(styles, typed) {
		return fmt.Errorf("%q is not merge, squash or rebase%s", text, suggest.Hint(typed, styles))
	}
	*s = LandStyle(typed)
	return nil
}

// ShipMode says what happens to a plan once its last task is done. With none, it waits for `bloom ship`.
type ShipMode string

// ShipByPull opens the plan's pull request.
const ShipByPull ShipMode = "pr"

// UnmarshalText reads a mode in any letter case.
func (m *ShipMode) UnmarshalText(text []byte) error {
	*m = ShipMode(strings.ToLower(strings.TrimSpace(string(text))))
	if *m != "" && *m != ShipByPull {
		return fmt.Errorf("%q is not pr; leave ship out to ship with `bloom ship`", text)
	}
	return nil
}
