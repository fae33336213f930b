package plan

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bloom/action/internal/files/yamlfile"
)

// Guard says what a task's processes may reach beyond the usual. In a file, true stands for nothing more, and false for no guard.
// A nil Guard is the same as true.
type Guard struct {
	Read  []string `yaml:"read,omitempty" json:"read,omitempty"`
	Write []string `yaml:"write,omitempty" json:"write,omitempty"`
	Off   bool     `yaml:"-" json:"off,omitempty"`

	// word is what the file has in place of the keys, until the guard is settled.
	word string
}

// SetShort implements [yamlfile.Short]. It keeps the lists, so that `true` on a task means the guard of the defaults.
func (g *Guard) SetShort(word string) { g.word = strings.ToLower(word) }

// MarshalYAML writes a guard that is off as it is read.
func (g *Guard) MarshalYAML() (any, error) {
	if g.Off {
		return false, nil
	}
	type keys Guard
	return (*keys)(g), nil
}

// SettleGuard checks the guard key of a mapping that has just been decoded.
func SettleGuard(file *yamlfile.File, origin yamlfile.Origin, g *Guard) *Guard {
	line := origin.LineOf("guard")
	if g == nil || line == 0 && g.word == "" { // A guard with no line of its own comes from the defaults.
		return g
	}
	switch g.word {
	case "false", "no", "off":
		return &Guard{Off: true}
	case "", "true", "yes", "on":
	default:
		file.Errorf(max(line, origin.Line()), "guard is true, false or a set of keys, as in `guard: {write: [~/fixtures]}`, and not %q", g.word)
	}
	for _, path := range slices.Concat(g.Read, g.Write) {
		if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~/") {
			file.Errorf(line, "guard: the path %q must start with / or ~/; for a file of your checkout, use copy", path)
		}
	}
	return &Guard{Read: g.Read, Write: g.Write}
}

// With returns a guard that allows what either does, and is off if either is.
func (g *Guard) With(other *Guard) *Guard {
	var both Guard
	for _, one := range []*Guard{g, other} {
		if one != nil {
			both = Guard{Read: slices.Concat(both.Read, one.Read), Write: slices.Concat(both.Write, one.Write), Off: both.Off || one.Off}
		}
	}
	return &both
}

// Equal reports whether two guards allow the same.
func (g *Guard) Equal(other *Guard) bool {
	g, other = g.With(nil), other.With(nil)
	return g.Off == other.Off && slices.Equal(g.Read, other.Read) && slices.Equal(g.Write, other.Write)
}

// ConfinedAlike reports whether the commands of two tasks have the same sandbox and the same guard. A script's have no guard.
func (t *Task) ConfinedAlike(other *Task) bool {
	return t.Sandbox.Equal(other.Sandbox) && t.Guard.Equal(other.Guard) && (t.Agent == "shell") == (other.Agent == "shell")
}

// Secrets tunes the check that keeps secrets from being pushed.
type Secrets struct {
	// Allow has the patterns of test data, which may hold what only looks like a token or a key.
	Allow []string `yaml:"allow,omitempty" json:"allow,omitempty"`
}
