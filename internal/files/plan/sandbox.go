package plan

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bloom/action/internal/files/yamlfile"
	"github.com/bloom/action/internal/sandbox/hosts"
)

// Sandbox says what a task's processes may reach beyond their work tree. In a file, true stands for nothing more, and false for no sandbox.
type Sandbox struct {
	Hosts []string `yaml:"hosts,omitempty" json:"hosts,omitempty"`
	Read  []string `yaml:"read,omitempty" json:"read,omitempty"`
	Write []string `yaml:"write,omitempty" json:"write,omitempty"`
	Env   []string `yaml:"env,omitempty" json:"env,omitempty"`

	// word is what the file has in place of the keys, until the sandbox is settled.
	word string
}

// SetShort implements [yamlfile.Short]. It keeps the lists, so that `true` on a task means the sandbox of the defaults.
func (s *Sandbox) SetShort(word string) { s.word = strings.ToLower(word) }

// SettleSandbox checks the sandbox key of a mapping that has just been decoded. It returns nil if there is to be no sandbox.
func SettleSandbox(file *yamlfile.File, origin yamlfile.Origin, s *Sandbox) *Sandbox {
	line := origin.LineOf("sandbox")
	if s == nil {
		if line > 0 {
			file.Errorf(line, "sandbox has no value; write `sandbox: true` or `sandbox: false`")
		}
		return nil
	}
	switch s.word {
	case "false", "no", "off":
		return nil
	case "", "true", "yes", "on":
	default:
		file.Errorf(max(line, origin.Line()), "sandbox is true, false or a set of keys, as in `sandbox: {hosts: [npm]}`, and not %q", s.word)
	}
	if line > 0 {
		s.check(file, line)
	}
	return &Sandbox{Hosts: s.Hosts, Read: s.Read, Write: s.Write, Env: s.Env}
}

func (s *Sandbox) check(file *yamlfile.File, line int) {
	for _, host := range s.Hosts {
		if _, err := hosts.Parse(host); err != nil {
			file.Errorf(line, "sandbox.hosts: %v", err)
		}
	}
	for _, path := range slices.Concat(s.Read, s.Write) {
		if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~/") {
			file.Errorf(line, "sandbox: the path %q must start with / or ~/; for a file of your checkout, use copy", path)
		}
	}
	for _, name := range s.Env {
		if strings.Contains(name, "=") {
			file.Errorf(line, "sandbox.env takes the names of variables, with no values")
		}
	}
}

// Equal reports whether two sandboxes, either of which may be nil, allow the same.
func (s *Sandbox) Equal(other *Sandbox) bool {
	if s == nil || other == nil {
		return s == other
	}
	return slices.Equal(s.Hosts, other.Hosts) && slices.Equal(s.Read, other.Read) && slices.Equal(s.Write, other.Write) && slices.Equal(s.Env, other.Env)
}

// With returns a sandbox that allows what either does. It is nil only if both are.
func (s *Sandbox) With(other *Sandbox) *Sandbox {
	switch {
	case s == nil:
		return other
	case other == nil:
		return s
	}
	return &Sandbox{
		Hosts: slices.Concat(s.Hosts, other.Hosts), Read: slices.Concat(s.Read, other.Read),
		Write: slices.Concat(s.Write, other.Write), Env: slices.Concat(s.Env, other.Env),
	}
}

// AnySandbox returns the sandbox of the first task that has one, or nil.
func (p *Plan) AnySandbox() *Sandbox {
	for i := range p.Len() {
		if strings.Contains(string(p.tasks.at(i)), `"sandbox":`) && p.Task(i).Sandbox != nil { // Looking first saves decoding every task.
			return p.Task(i).Sandbox
		}
	}
	return nil
}
