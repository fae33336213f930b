package action

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"gopkg.in/yaml.v3"

	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/prs"
)

// WorkflowFile is where the workflow goes, from the repository's root.
const WorkflowFile = ".github/workflows/bloom.yml"

//go:embed workflow.yml.tmpl
var workflowTemplate string

// Workflow returns the workflow for the repository that holds dir, or for a new one.
func Workflow(ctx context.Context, dir string) (string, error) {
	branch, checks := "main", []string(nil)
	if p, err := project.Open(ctx, project.Options{Dir: dir, NoSync: true}); err == nil {
		defer p.Close()
		branch, checks = p.Home.DefaultBranch(ctx), pullRequestWorkflows(p.Home.Dir())
	}
	// JSON is YAML, whatever a name holds.
	list := func(items ...string) string {
		text, _ := json.Marshal(items)
		return string(text)
	}
	values := struct{ Name, Branch, Checks string }{Name: prs.Workflow, Branch: list(asPattern(branch))}
	if len(checks) > 0 {
		values.Checks = list(checks...)
	}
	var text strings.Builder
	parsed, err := template.New("").Delims("<%", "%>").Parse(workflowTemplate)
	if err == nil {
		err = parsed.Execute(&text, values)
	}
	return text.String(), err
}

// pullRequestWorkflows names the workflows that can check a pull request, as workflow_run wants them.
func pullRequestWorkflows(root string) (names []string) {
	dir := filepath.Dir(WorkflowFile)
	entries, _ := os.ReadDir(filepath.Join(root, dir))
	for _, entry := range entries {
		var workflow struct {
			Name string
			On   yaml.Node
		}
		file := dir + "/" + entry.Name()
		data, err := os.ReadFile(filepath.Join(root, file))
		if err != nil || yaml.Unmarshal(data, &workflow) != nil || workflow.Name == prs.Workflow {
			continue
		}
		if slices.ContainsFunc(append(workflow.On.Content, &workflow.On), func(n *yaml.Node) bool { return n.Value == "pull_request" || n.Value == "push" }) {
			names = append(names, asPattern(cmp.Or(workflow.Name, file)))
		}
	}
	return names
}

// asPattern escapes what a workflow's filter would take for a wildcard.
func asPattern(name string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "+", `\+`, "[", `\[`, "]", `\]`, "!", `\!`).Replace(name)
}
