package agent

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/bloom/action/compiler"
	"github.com/bloom/action/internal/text/suggest"
)

// Problem is a mistake in a definition.
type Problem struct {
	File    string
	Line    int
	Agent   string
	Message string
}

func (p *Problem) Error() string {
	return fmt.Sprintf("%s:%d: agent %s: %s", p.File, p.Line, p.Agent, p.Message)
}

// checker collects the problems of one layer of a definition.
type checker struct {
	file, agent string
	root        *yaml.Node
	problems    []error
}

func (c *checker) at(node *yaml.Node, format string, args ...any) {
	c.problems = append(c.problems, &Problem{c.file, node.Line, c.agent, fmt.Sprintf(format, args...)})
}

// about reports a problem with a top-level key, on its line if this layer gives it.
func (c *checker) about(key, format string, args ...any) {
	node := c.root
	for i := 0; i+1 < len(c.root.Content); i += 2 {
		if c.root.Content[i].Value == key {
			node = c.root.Content[i]
		}
	}
	c.at(node, "%s: %s", key, fmt.Sprintf(format, args...))
}

// overlay sets the keys that node gives, and checks the result.
func (d *Definition) overlay(file string, node *yaml.Node) []error {
	c := &checker{file: file, agent: d.Name, root: node}
	if c.shape("the definition", node, reflect.TypeFor[Definition](), 0); len(c.problems) > 0 {
		return c.problems
	}
	if err := node.Decode(d); err != nil {
		c.at(node, "%v", err)
		return c.problems
	}
	c.commands(d)
	c.settings(d)
	c.rules(d)
	return c.problems
}

// shape checks keys and kinds of value against the Go type. An unknown key is
// an error, not a warning: a mistyped `mode` would leave an agent unrestricted.
func (c *checker) shape(key string, node *yaml.Node, t reflect.Type, depth int) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case depth > 8:
		c.at(node, "%s refers to itself", key)
	case node.ShortTag() == "!!null":
	case t == reflect.TypeFor[argGroup]() && node.Kind == yaml.ScalarNode:
	case t.Kind() == reflect.Slice:
		if node.Kind != yaml.SequenceNode {
			c.at(node, `%s must be a list of words, such as [my-agent, --model, "{{model}}"], with placeholders in quotes`, key)
			return
		}
		for _, item := range node.Content {
			c.shape(key, item, t.Elem(), depth+1)
		}
	case t.Kind() == reflect.Struct || t.Kind() == reflect.Map:
		c.mapping(key, node, t, depth)
	case node.Decode(reflect.New(t).Interface()) != nil:
		c.at(node, "%s must be %s", key, describe(t))
	}
}

func (c *checker) mapping(key string, node *yaml.Node, t reflect.Type, depth int) {
	if node.Kind != yaml.MappingNode {
		c.at(node, "%s must be a mapping of keys to values", key)
		return
	}
	fields := map[string]reflect.Type{}
	if t.Kind() == reflect.Struct {
		for field := range t.Fields() {
			if name := field.Tag.Get("yaml"); name != "" && name != "-" {
				fields[name] = field.Type
			}
		}
	}
	for i := 0; i+1 < len(node.Content); i += 2 {
		name, value := node.Content[i], node.Content[i+1]
		switch field, known := fields[name.Value]; {
		case name.ShortTag() == "!!merge":
			merged := []*yaml.Node{value}
			if value.Kind == yaml.SequenceNode {
				merged = value.Content
			}
			for _, each := range merged {
				c.shape(key, each, t, depth+1)
			}
		case t.Kind() == reflect.Map:
			c.shape(name.Value, value, t.Elem(), depth+1)
		case known:
			c.shape(name.Value, value, field, depth+1)
		default:
			c.at(name, "unknown key %q%s", name.Value, suggest.Hint(name.Value, slices.Sorted(maps.Keys(fields))))
		}
	}
}

func describe(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[time.Duration]():
		return "a duration, such as 20m or 0s"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Int:
		return "a whole number"
	}
	return "text (put quotes around a {{placeholder}})"
}

func (c *checker) commands(d *Definition) {
	if !d.Command.namesProgram() {
		c.about("command", "must start with the program to run, as in [my-agent, --yes]")
	}
	if len(d.Interactive) > 0 && !d.Interactive.namesProgram() {
		c.about("interactive", "must start with the program to run")
	}
	for _, group := range d.Command {
		for _, name := range placeholdersIn(strings.Join(group, " ")) {
			if slices.Contains(listPlaceholders, name) && !group.is(name) {
				c.about("command", "{{%s}} must be a word of its own, outside any inner list", name)
			}
		}
	}
	c.placeholders("command", d.Command.placeholders(), slices.Concat(turnPlaceholders, listPlaceholders))
	c.placeholders("interactive", d.Interactive.placeholders(), []string{"prompt", "model", "session", "dir"})
	c.placeholders("permissions", d.Permissions.Args.placeholders(), turnPlaceholders)
	c.placeholders("mcp_file", placeholdersIn(d.MCPFile), turnPlaceholders)
	for _, name := range slices.Sorted(maps.Keys(d.Env)) {
		c.placeholders("env", placeholdersIn(d.Env[name]), turnPlaceholders)
	}
	if d.Strict != nil {
		c.placeholders("strict", d.Strict.Args.placeholders(), turnPlaceholders)
	}
	if len(d.ExtraArgs) > 0 && !slices.Contains(d.Command.placeholders(), "extra_args") {
		c.about("extra_args", `the command has no "{{extra_args}}" to put them in`)
	}
}

func (c *checker) placeholders(key string, used, known []string) {
	for _, name := range used {
		if !slices.Contains(known, name) {
			c.about(key, "unknown placeholder {{%s}}%s", name, suggest.Hint(name, known))
		}
	}
}

func (c *checker) settings(d *Definition) {
	switch {
	case d.Mode != modeDefault && d.Mode != modeStrict:
		c.about("mode", "is %q; use default or strict", d.Mode)
	case d.Mode == modeStrict && d.Strict == nil:
		c.about("mode", "%s has no strict mode", d.Name)
	case d.Mode == modeStrict && !slices.Contains(d.Command.placeholders(), "permissions"):
		c.about("mode", `strict would do nothing, as the command has no "{{permissions}}"`)
	}
	if err := d.Guard.check(); err != nil {
		c.about("guard", "%v", err)
	}
	if err := d.Sandbox.Check(); err != nil {
		c.about("sandbox", "%v", err)
	}
	if d.SilenceTimeout < 0 {
		c.about("silence_timeout", "cannot be negative")
	}
	if _, err := regexp.Compile(d.SessionPattern); err != nil {
		c.about("session_pattern", "%v", err)
	}
	for _, capability := range d.Supports {
		if _, err := compiler.ParseCapability(string(capability)); err != nil {
			c.about("capabilities", "%v", err)
		}
	}
}

func (c *checker) rules(d *Definition) {
	for _, rule := range d.Events {
		if rule.Means != "" {
			c.oneOf("events", "means", rule.Means, append([]string{meansFinished, meansOverBudget, meansSessionLost}, causes...)...)
		}
		if rule.Usage != nil {
			c.oneOf("events", "covers", rule.Usage.Covers, coversRequest, coversTurn, coversSession)
		}
	}
	if d.UsageFile != nil {
		c.oneOf("usage_file", "covers", d.UsageFile.Covers, coversTurn, coversSession)
	}
	c.lineRules("stderr", d.Stderr, meansRetrying, meansSessionLost, meansError)
	c.lineRules("stdout", d.Stdout, meansRetrying, meansSessionLost, meansError)
	c.lineRules("errors", d.Errors)
}

// lineRules compiles rules, each of which means one of the causes or one of others.
func (c *checker) lineRules(key string, rules []lineRule, others ...string) {
	for i := range rules {
		rule := &rules[i]
		c.oneOf(key, "means", rule.Means, slices.Concat(others, causes)...)
		var err error
		if rule.pattern, err = regexp.Compile(rule.Match); err != nil || rule.Match == "" {
			c.about(key, "%v", cmp.Or(err, errors.New("a rule needs a `match`")))
		}
	}
}

func (c *checker) oneOf(key, field, value string, allowed ...string) {
	if !slices.Contains(allowed, value) {
		c.about(key, "%s is %q; use one of %s", field, value, strings.Join(allowed, ", "))
	}
}
