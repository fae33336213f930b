package plan

import (
	"gopkg.in/yaml.v3"

	"github.com/bloom/action/internal/files/toolchain"
	"github.com/bloom/action/internal/files/yamlfile"
)

// Inherited is what a plan gets from its repository, wherever it says nothing itself.
type Inherited struct {
	// Defaults is the value of that key in bloom.config.yaml, as YAML.
	Defaults string `json:"defaults,omitempty"`
	// Found has, by the name that tasks give a repository, the kind of project that Bloom has found there and whose tests pass.
	Found map[string]toolchain.Project `json:"found,omitempty"`
}

// IsZero reports whether there is nothing to inherit.
func (i Inherited) IsZero() bool { return i.Defaults == "" && len(i.Found) == 0 }

// ReadDefaults checks the defaults of a configuration file, and returns them for [Inherited].
func ReadDefaults(file *yamlfile.File, node *yaml.Node) string {
	if node == nil || node.ShortTag() == "!!null" {
		return ""
	}
	d := &Document{file: file}
	defaults := d.decodeDefaults(node)
	d.defaults, d.origins, d.parents = defaults.Origin, []yamlfile.Origin{defaults.Origin}, []int{-1}
	for _, key := range []string{"id", "subtasks", "depends_on", "status", "steps", "checkpoint"} {
		if line := defaults.Origin.LineOf(key); line > 0 {
			file.Errorf(line, "%s belongs to one plan; move it to that plan's file", key)
		}
	}
	d.checkAgentChoices(0, &defaults.Task)
	d.checkAllPatterns(0, &defaults.Task)
	d.checkGuardKeys()
	if file.Problems.Err() != nil {
		return ""
	}
	var expanded any // Decoding into this refuses an alias that refers to itself, or that grows without bound.
	if err := node.Decode(&expanded); err != nil {
		file.Errorf(node.Line, "defaults: %v", err)
		return ""
	}
	text, _ := yaml.Marshal(standAlone(node)) // What has been parsed can be encoded.
	return string(text)
}

// standAlone returns a node without comments, and with each alias replaced by what it stands for.
func standAlone(node *yaml.Node) *yaml.Node {
	node = yamlfile.Follow(node)
	plain := &yaml.Node{Kind: node.Kind, Tag: node.Tag, Value: node.Value, Style: node.Style &^ yaml.FlowStyle}
	for _, child := range node.Content {
		plain.Content = append(plain.Content, standAlone(child))
	}
	return plain
}

func (d *Document) decodeDefaults(node *yaml.Node) (defaults writtenTask) {
	yamlfile.Decode(d.file, node, &defaults)
	defaults.Sandbox, defaults.Guard = SettleSandbox(d.file, defaults.Origin, defaults.Sandbox), SettleGuard(d.file, defaults.Origin, defaults.Guard)
	return defaults
}

// defaults returns the repository's defaults. What is wrong with them has been reported with the configuration.
func (i Inherited) defaults() writtenTask {
	if i.Defaults == "" {
		return writtenTask{}
	}
	file := yamlfile.Parse("", []byte(i.Defaults))
	defaults := (&Document{file: file}).decodeDefaults(file.Root)
	defaults.Origin = yamlfile.Origin{}
	return defaults
}

// applyFound gives the commands that Bloom has found to the agents' tasks for which nothing sets verify, not even to an empty list.
func (d *Document) applyFound(found map[string]toolchain.Project) {
	if d.Defaults.Verify != nil {
		return
	}
	for i, t := range d.Tasks {
		if t.Verify == nil && t.Agent != "shell" && !t.Checkpoint {
			t.UseFound(found[t.Repo])
			d.NoVerify = append(d.NoVerify, i)
		}
	}
}

// UseFound gives a task the verify of a kind of project, and its setup unless the task has one.
func (t *Task) UseFound(project toolchain.Project) {
	setup, verify := project.Commands()
	if t.Verify = verify; t.Setup == nil && verify != nil {
		t.Setup = setup
	}
}
