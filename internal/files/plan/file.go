package plan

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// FileNames are those under which plans are looked for. The first is the one that Bloom writes.
func FileNames() []string { return []string{"tasks.yaml", "tasks.yml"} }

// Foreign picks out the tasks.yaml of another tool, such as Ansible or Tekton. The file's name is from the repository's root.
func Foreign(file string, content []byte) bool {
	var document yaml.Node
	if yaml.Unmarshal(content, &document) != nil || len(document.Content) == 0 {
		return false
	}
	root := document.Content[0]
	isKubernetes := slices.ContainsFunc(root.Content, func(key *yaml.Node) bool { return key.Value == "apiVersion" })
	return isKubernetes || root.Kind == yaml.SequenceNode && strings.Contains(file, "/")
}
