package agent

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"gopkg.in/yaml.v3"
)

// commandLine is a template for an argument list.
type commandLine []argGroup

// argGroup is one word, or several that stand or fall together: a group is
// left out when a placeholder in it has no value, and repeated when it has many.
type argGroup []string

var (
	turnPlaceholders = []string{
		"prompt", "prompt_file", "model", "session", "new_session", "dir", "git_dir", "max_usd", "bloom", "usage_file",
		"if_mcp", "mcp_file", "mcp_command", "mcp_args", "mcp_argv", "mcp_env", "mcp_env_names",
	}
	// These stand for any number of words.
	listPlaceholders = []string{"permissions", "extra_args"}
)

func (g *argGroup) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*g = argGroup{node.Value}
		return nil
	}
	return node.Decode((*[]string)(g))
}

func (g argGroup) is(placeholder string) bool { return len(g) == 1 && g[0] == "{{"+placeholder+"}}" }

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{\{\w+\}\}`) })

func placeholdersIn(text string) []string {
	names := placeholder().FindAllString(text, -1)
	for i, name := range names {
		names[i] = strings.Trim(name, "{}")
	}
	return names
}

func (c commandLine) placeholders() []string {
	return placeholdersIn(strings.Join(slices.Concat(c...), " "))
}

func (c commandLine) namesProgram() bool {
	return len(c) > 0 && len(c[0]) > 0 && c[0][0] != "" && len(c[:1].placeholders()) == 0
}

// values gives each placeholder its values; most have one or none.
type values map[string][]string

func (v values) set(name, value string) {
	if value != "" {
		v[name] = []string{value}
	}
}

func (v values) expand(c commandLine) []string {
	var argv []string
	for _, group := range c {
		argv = append(argv, v.expandGroup(group)...)
	}
	return argv
}

func (v values) expandGroup(group argGroup) []string {
	times := 1
	for _, name := range (commandLine{group}).placeholders() {
		if len(v[name]) == 0 {
			return nil
		}
		times = max(times, len(v[name]))
	}
	var words []string
	for i := range times {
		for _, word := range group {
			// One pass, so that a value is never itself searched for placeholders.
			words = append(words, placeholder().ReplaceAllStringFunc(word, func(name string) string {
				choices := v[strings.Trim(name, "{}")]
				return choices[min(i, len(choices)-1)]
			}))
		}
	}
	return words
}
