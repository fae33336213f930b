// Package settings shows and changes the configuration key by key, and knows where each value comes from.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/files/yamlfile"
	"github.com/bloom/action/internal/text/suggest"
)

// Default is the source of a value that nothing sets.
const Default = "default"

// Setting is a key with the value that is in force.
type Setting struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	// Source is a file and line, an environment variable, or [Default].
	Source string `json:"source"`
	// OfAgent marks the keys that every agent has, which are too many to show unless set.
	OfAgent bool `json:"-"`
}

type key struct {
	path     []string
	fallback string
	variable string
	// files are those that can set it, the strongest first. It is written to the last.
	files      []*yamlfile.File
	list       bool
	namesAgent bool
}

func (k key) name() string { return strings.Join(k.path, ".") }

// Files are the two configuration files. They are read as far as their mistakes allow.
type Files struct {
	// Problems are the mistakes in both, those of agents' definitions included.
	Problems yamlfile.Problems
	User     config.User
	// Agents holds only the built-in ones while a definition has mistakes.
	Agents *agent.Registry

	root            string
	user, workspace *yamlfile.File
}

// Load reads the user's file and, unless root is "", the workspace's.
func Load(root string) (*Files, error) {
	userData, err := config.ReadOptional(config.UserFile())
	var data []byte
	if root != "" && err == nil {
		data, err = config.ReadOptional(filepath.Join(root, config.FileName))
	}
	if err != nil {
		return nil, err
	}
	return parse(root, userData, data)
}

func parse(root string, userData, workspaceData []byte) (*Files, error) {
	f := &Files{root: root, user: yamlfile.Parse(config.UserFile(), userData), workspace: yamlfile.Parse(config.FileName, workspaceData)}
	workspace, problems := config.ParseWorkspace(f.workspace.Name, workspaceData)
	f.User, f.Problems = config.ParseUser(f.user.Name, userData)
	f.Problems = append(f.Problems, problems...)
	var err error
	f.Agents, err = agent.Load(agent.Overlay{File: f.user.Name, Agents: f.User.Agents}, agent.Overlay{File: f.workspace.Name, Agents: workspace.Agents})
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, each := range joined.Unwrap() {
			if p, ok := errors.AsType[*agent.Problem](each); ok {
				f.Problems = append(f.Problems, yamlfile.Problem{File: p.File, Line: p.Line, Severity: yamlfile.Error, Message: "agent " + p.Agent + ": " + p.Message})
			}
		}
		f.Agents, err = agent.Load()
	}
	f.Problems = f.Problems.Sorted()
	return f, err
}

func (f *Files) keys() []key {
	user, workspace := []*yamlfile.File{f.user}, []*yamlfile.File{f.workspace}
	keys := []key{
		{path: []string{"remote"}, variable: "BLOOM_REMOTE", files: workspace},
		{path: []string{"refs"}, variable: "BLOOM_REFS", fallback: string(config.CustomRefs), files: workspace},
		{path: []string{"lease"}, variable: "BLOOM_LEASE", fallback: yamlfile.Duration(config.DefaultLease).String(), files: workspace},
		{path: []string{"forge", "kind"}, files: workspace},
		{path: []string{"forge", "api_url"}, files: workspace},
		{path: []string{"forge", "issue"}, fallback: "false", files: workspace},
		{path: []string{"gitProtocol"}, fallback: config.DefaultProtocol, files: user},
		{path: []string{"notify"}, files: user},
		{path: []string{"guard"}, variable: "BLOOM_GUARD", fallback: "true", files: user},
		{path: []string{"sandbox"}, fallback: "false", files: user},
		{path: []string{"agent", "defaultInteractive"}, variable: "BLOOM_AGENT", fallback: config.DefaultAgent, files: user, namesAgent: true},
		{path: []string{"agent", "defaultNonInteractive"}, variable: "BLOOM_AGENT", fallback: config.DefaultAgent, files: user, namesAgent: true},
	}
	for _, name := range f.Agents.Names() {
		keys = append(keys,
			key{path: []string{"agent", name, "defaultModel"}, files: user},
			key{path: []string{"agent", name, "models"}, files: user, list: true},
			key{path: []string{"agents", name, "mode"}, fallback: "default", files: slices.Concat(workspace, user)})
	}
	return keys
}

func (f *Files) find(name string) (key, error) {
	var names []string
	for _, k := range f.keys() {
		if k.name() == name {
			return k, nil
		}
		names = append(names, k.name())
	}
	hint := cmp.Or(suggest.Hint(name, names), suggest.Hint("agent."+name, names), "; `bloom config --help` lists the keys")
	return key{}, fmt.Errorf("unknown key %q%s", name, hint)
}

// All returns every setting.
func (f *Files) All() []Setting {
	var all []Setting
	for _, k := range f.keys() {
		all = append(all, k.setting())
	}
	return all
}

// Get returns one setting.
func (f *Files) Get(name string) (Setting, error) {
	k, err := f.find(name)
	if err != nil {
		return Setting{}, err
	}
	return k.setting(), nil
}

func (k key) setting() Setting {
	s := Setting{Key: k.name(), Value: k.fallback, Source: Default, OfAgent: len(k.path) == 3}
	// An empty BLOOM_REMOTE counts: it turns sharing off.
	if value, set := os.LookupEnv(k.variable); value != "" || set && k.variable == "BLOOM_REMOTE" {
		s.Value, s.Source = value, "$"+k.variable
		return s
	}
	for _, file := range k.files {
		if node := config.LookUp(file.Root, k.path...); node != nil && node.Tag != "!!null" {
			s.Value, s.Source = text(node), fmt.Sprintf("%s:%d", file.Name, node.Line)
			break
		}
	}
	return s
}

func text(node *yaml.Node) string {
	if node.Kind != yaml.SequenceNode {
		return node.Value
	}
	items := make([]string, len(node.Content))
	for i, item := range node.Content {
		items[i] = yamlfile.Follow(item).Value
	}
	return strings.Join(items, ", ")
}

// Set writes a value, unless that would add a mistake.
func (f *Files) Set(name string, values []string) error {
	k, path, err := f.writable(name)
	switch {
	case err != nil:
		return err
	case k.list:
		values = strings.FieldsFunc(strings.Join(values, ","), func(r rune) bool { return r == ',' || r == ' ' })
	case len(values) != 1:
		return fmt.Errorf("%s takes one value; put it in quotes if it has spaces", name)
	case k.namesAgent:
		if _, err := f.Agents.Get(values[0]); err != nil {
			return err
		}
	}
	return config.Put(path, k.path, values, k.list, func(data []byte) error { return f.newMistake(path, data) })
}

// newMistake lets old mistakes pass, so that a file with two can be mended one at a time.
func (f *Files) newMistake(path string, data []byte) error {
	userData, workspaceData := data, []byte(nil)
	if path != f.user.Name {
		userData, workspaceData = nil, data
	} else if f.root != "" {
		workspaceData, _ = config.ReadOptional(filepath.Join(f.root, config.FileName))
	}
	changed, err := parse(f.root, userData, workspaceData)
	if err != nil {
		return err
	}
	for _, p := range changed.Problems {
		old := slices.ContainsFunc(f.Problems, func(known yamlfile.Problem) bool { return known.Message == p.Message })
		if p.Severity == yamlfile.Error && !old && (p.File == f.user.Name) == (path == f.user.Name) {
			return errors.New(p.Message)
		}
	}
	return nil
}

// Unset removes a value.
func (f *Files) Unset(name string) error {
	k, path, err := f.writable(name)
	if err != nil || config.LookUp(k.files[len(k.files)-1].Root, k.path...) == nil {
		return err
	}
	return config.Drop(path, k.path)
}

func (f *Files) writable(name string) (k key, path string, err error) {
	switch k, err = f.find(name); {
	case err != nil:
		return k, "", err
	case k.files[len(k.files)-1] == f.user:
		return k, f.user.Name, nil
	case f.root == "":
		return k, "", fmt.Errorf("%s belongs in a repository's %s; go to one, or run `bloom init`", name, config.FileName)
	}
	return k, filepath.Join(f.root, config.FileName), nil
}
