package config

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/bloom/action/internal/files/yamlfile"
	"github.com/bloom/action/internal/text/textfile"
)

// edit changes one top-level entry of a file. change is handed a mapping that holds
// that entry alone, or nothing. If check rejects the result, the file stays as it was.
func edit(path, key string, change func(entry *yaml.Node), check func(data []byte) error) error {
	mode := fs.FileMode(0o644)
	if target, err := filepath.EvalSymlinks(path); err == nil { // Dotfiles are often links.
		path = target
	}
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	before, err := ReadOptional(path)
	if err != nil {
		return err
	}
	after, err := splice(path, before, key, change)
	if err != nil {
		return err
	}
	if err := check(after); err != nil {
		return err
	}
	return textfile.Replace(path, after, mode)
}

// splice writes only the entry's own lines anew, since the YAML library drops blank lines and moves comments.
func splice(name string, data []byte, key string, change func(entry *yaml.Node)) ([]byte, error) {
	file := yamlfile.Parse(name, data)
	if err := file.Problems.Err(); err != nil {
		return nil, err
	}
	if file.Root != nil && file.Root.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("%s:%d: the file must be a set of keys and values", name, file.Root.Line)
	}
	text, _ := textfile.Decode(data) // Parse has seen to that.
	lines := slices.Collect(strings.Lines(string(text)))
	if n := len(lines); n > 0 && !strings.HasSuffix(lines[n-1], "\n") {
		lines[n-1] += "\n"
	}
	from, to := span(file.Root, lines, key)
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(strings.Join(lines[from:to], "")), &document); err != nil {
		return nil, fmt.Errorf("%s:%d: %s refers to another part of the file, so edit it by hand", name, from+1, key)
	}
	if len(document.Content) == 0 {
		document = yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{Kind: yaml.MappingNode}}}
	}
	change(document.Content[0])
	var entry strings.Builder
	if len(document.Content[0].Content) > 0 {
		encoder := yaml.NewEncoder(&entry)
		encoder.SetIndent(2)
		if err := cmp.Or(encoder.Encode(&document), encoder.Close()); err != nil {
			return nil, err
		}
	}
	var written []string
	for line := range strings.Lines(entry.String()) {
		if file.Root != nil && file.Root.Style != yaml.FlowStyle {
			line = strings.Repeat(" ", file.Root.Content[0].Column-1) + line
		}
		written = append(written, line)
	}
	result := strings.Join(slices.Replace(lines, from, to, written...), "")
	if root := yamlfile.Parse(name, []byte(result)).Root; entry.Len() > 0 && (root == nil || indexOf(root, key) < 0) {
		return nil, fmt.Errorf("%s:%d: %s cannot be added to the file as it is laid out, so edit it by hand", name, from+1, key)
	}
	if bytes.Contains(data, []byte("\r\n")) {
		result = strings.ReplaceAll(result, "\n", "\r\n")
	}
	return []byte(result), nil
}

// span finds the lines of a top-level entry, or the place for a new one.
func span(root *yaml.Node, lines []string, key string) (from, to int) {
	end := len(lines)
	if root == nil {
		return end, end
	}
	for i := root.Line; i < end; i++ {
		if marker := strings.TrimRight(lines[i], " \n"); marker == "..." || marker == "---" {
			end = i
		}
	}
	if root.Style == yaml.FlowStyle {
		return root.Line - 1, end
	}
	at := indexOf(root, key)
	if at < 0 {
		return end, end
	}
	if from, to = root.Content[at].Line-1, end; at+2 < len(root.Content) {
		to = root.Content[at+2].Line - 1
	}
	for strings.TrimSpace(lines[to-1]) == "" || lines[to-1][0] == '#' { // These lead up to the next entry.
		to--
	}
	return from, to
}

func indexOf(mapping *yaml.Node, key string) int {
	for i := 0; mapping != nil && mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// LookUp returns the value at a path of keys, or nil.
func LookUp(node *yaml.Node, path ...string) *yaml.Node {
	for _, key := range path {
		at := indexOf(node, key)
		if at < 0 {
			return nil
		}
		node = yamlfile.Follow(node.Content[at+1])
	}
	return node
}

// put sets the value at a path of keys, and keeps the comments of the one it replaces.
func put(mapping *yaml.Node, path []string, value *yaml.Node) {
	at := indexOf(mapping, path[0])
	if at < 0 {
		at = len(mapping.Content)
		mapping.Content = append(mapping.Content, scalar(path[0]), &yaml.Node{})
	}
	key, old := mapping.Content[at], mapping.Content[at+1]
	if len(path) > 1 {
		if old.Kind == yaml.MappingNode {
			put(old, path[1:], value)
			return
		}
		inner := &yaml.Node{Kind: yaml.MappingNode}
		put(inner, path[1:], value)
		value = inner
	}
	comment := cmp.Or(old.LineComment, key.LineComment)
	value.Anchor, value.HeadComment, value.FootComment = old.Anchor, old.HeadComment, old.FootComment
	if key.LineComment, value.LineComment = "", comment; value.Kind != yaml.ScalarNode && value.Style != yaml.FlowStyle {
		key.LineComment, value.LineComment = comment, ""
	}
	mapping.Content[at+1] = value
}

// drop removes the value at a path of keys, and the mappings that this leaves empty.
func drop(mapping *yaml.Node, path []string) {
	at := indexOf(mapping, path[0])
	if at < 0 {
		return
	}
	if inner := mapping.Content[at+1]; len(path) > 1 {
		if drop(inner, path[1:]); len(inner.Content) > 0 || inner.Kind != yaml.MappingNode {
			return
		}
	}
	mapping.Content = slices.Delete(mapping.Content, at, at+2)
}

func scalar(text string) *yaml.Node {
	node := &yaml.Node{}
	node.SetString(text)
	return node
}

func checkWorkspace(data []byte) error {
	_, problems := ParseWorkspace(FileName, data)
	return problems.Err()
}

// AddRepo lists a repository in the bloom.config.yaml at root.
func AddRepo(root string, repo Repo) error {
	item := &yaml.Node{Kind: yaml.MappingNode}
	if put(item, []string{"name"}, scalar(repo.Name)); repo.URL != "" {
		put(item, []string{"url"}, scalar(repo.URL))
	}
	return edit(filepath.Join(root, FileName), "repos", func(entry *yaml.Node) {
		list := LookUp(entry, "repos")
		if list == nil || len(list.Content) == 0 {
			list = &yaml.Node{Kind: yaml.SequenceNode}
			put(entry, []string{"repos"}, list)
		}
		list.Content = append(list.Content, item)
	}, checkWorkspace)
}

// RemoveRepo takes a repository out of the bloom.config.yaml at root.
func RemoveRepo(root, name string) error {
	return edit(filepath.Join(root, FileName), "repos", func(entry *yaml.Node) {
		list := LookUp(entry, "repos")
		if list == nil {
			return
		}
		list.Content = slices.DeleteFunc(list.Content, func(item *yaml.Node) bool {
			listed := LookUp(yamlfile.Follow(item), "name")
			return listed != nil && listed.Value == name
		})
		if len(list.Content) == 0 {
			drop(entry, []string{"repos"})
		}
	}, checkWorkspace)
}

// Put sets the value at a path of keys in a file: one text, or with list any number.
// If check rejects the result, the file stays as it was.
func Put(file string, path, values []string, list bool, check func(data []byte) error) error {
	value := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, text := range values {
		value.Content = append(value.Content, scalar(text))
	}
	if !list {
		value = value.Content[0]
	}
	return edit(file, path[0], func(entry *yaml.Node) { put(entry, path, value) }, check)
}

// Drop removes the value at a path of keys from a file.
func Drop(file string, path []string) error {
	return edit(file, path[0], func(entry *yaml.Node) { drop(entry, path) }, func(data []byte) error {
		return yamlfile.Parse(file, data).Problems.Err()
	})
}
