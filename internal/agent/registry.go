package agent

import (
	"embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"gopkg.in/yaml.v3"

	"github.com/bloom/action/internal/text/suggest"
)

//go:embed builtin/*.yaml
var builtin embed.FS

// Overlay is the `agents` section of one configuration file.
type Overlay struct {
	File   string
	Agents map[string]yaml.Node
}

// Registry holds the built-in definitions and the user's. It is safe for concurrent use.
type Registry struct {
	definitions map[string]func() (*Definition, error)
}

// Load lays the overlays, in order, over the built-in definitions. An overlay
// changes only the keys it gives. The error joins every mistake found, each a
// *Problem.
func Load(overlays ...Overlay) (*Registry, error) {
	r := &Registry{definitions: map[string]func() (*Definition, error){}}
	files, err := builtin.ReadDir("builtin")
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		name := strings.TrimSuffix(file.Name(), ".yaml")
		r.definitions[name] = sync.OnceValues(func() (*Definition, error) { return readBuiltin(name) })
	}
	var problems []error
	for _, overlay := range overlays {
		for _, name := range slices.Sorted(maps.Keys(overlay.Agents)) {
			d := newDefinition(name)
			if earlier, ok := r.definitions[name]; ok {
				if d, err = earlier(); err != nil {
					return nil, err
				}
			}
			node := overlay.Agents[name]
			problems = append(problems, d.overlay(overlay.File, &node)...)
			d.Files = append(d.Files, overlay.File)
			r.definitions[name] = func() (*Definition, error) { return d, nil }
		}
	}
	if len(problems) > 0 {
		return nil, errors.Join(problems...)
	}
	return r, nil
}

func readBuiltin(name string) (*Definition, error) {
	file := "builtin/" + name + ".yaml"
	data, err := builtin.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	d := newDefinition(name)
	d.Builtin = true
	return d, errors.Join(d.overlay(file, document.Content[0])...)
}

// Names lists every agent in alphabetical order.
func (r *Registry) Names() []string { return slices.Sorted(maps.Keys(r.definitions)) }

// Get returns the named definition, which the caller must not change.
func (r *Registry) Get(name string) (*Definition, error) {
	if get, ok := r.definitions[name]; ok {
		return get()
	}
	if hint := suggest.Hint(name, r.Names()); hint != "" {
		return nil, fmt.Errorf("unknown agent %q%s", name, hint)
	}
	return nil, fmt.Errorf("unknown agent %q; the agents are %s", name, strings.Join(r.Names(), ", "))
}
