package ledger

import (
	"io"

	"gopkg.in/yaml.v3"

	"github.com/bloom/action/internal/files/plan"
)

// Export is a plan whose starting values are its progress so far.
type Export struct {
	plan.Settings `yaml:",inline"`
	Tasks         []*ExportedTask `yaml:"tasks" json:"tasks"`
}

// ExportedTask is a task with its subtasks inside it, as in tasks.yaml.
type ExportedTask struct {
	plan.Task `yaml:",inline"`
	Subtasks  []*ExportedTask `yaml:"subtasks,omitempty" json:"subtasks,omitempty"`
}

// Export returns the plan and its progress as one document.
func (b *Board) Export() (*Export, error) {
	views, err := b.Views()
	export := &Export{Settings: b.Settings, Tasks: []*ExportedTask{}}
	export.ID = b.Adoption.ID
	byID := map[string]*ExportedTask{}
	for _, view := range views {
		task := &ExportedTask{Task: view.Task}
		byID[task.ID] = task
		if parent := byID[task.Parent]; parent != nil {
			task.Parent, parent.Subtasks = "", append(parent.Subtasks, task)
		} else {
			export.Tasks = append(export.Tasks, task)
		}
	}
	return export, err
}

// WriteYAML writes the export as a tasks.yaml.
func (e *Export) WriteYAML(w io.Writer) error {
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	if err := encoder.Encode(e); err != nil {
		return err
	}
	return encoder.Close()
}
