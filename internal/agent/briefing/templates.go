package briefing

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/bloom/action/compiler"
	"github.com/bloom/action/internal/text/textfile"
	"github.com/bloom/action/prompts"
)

const (
	// OverridesDir is where a repository keeps its own versions of core templates.
	OverridesDir = ".bloom/prompts"
	// SystemTemplate begins every conversation.
	SystemTemplate = "agent-system"
)

// ErrNoTemplate is returned for a name that is neither built in nor among the overrides.
var ErrNoTemplate = errors.New("no such template")

// Load returns the core template called name, or the repository's version of it.
func Load(overrides fs.FS, name string) (compiler.Template, error) {
	file := name + ".md"
	if overrides != nil && fs.ValidPath(file) {
		data, err := fs.ReadFile(overrides, file)
		if err == nil {
			data, err = textfile.Decode(data)
		}
		if err == nil {
			return compiler.Template{Name: path.Join(OverridesDir, file), Text: string(data)}, nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return compiler.Template{}, fmt.Errorf("%s: %w", path.Join(OverridesDir, file), err)
		}
	}
	if text, ok := prompts.Core(name); ok {
		return compiler.Template{Name: file, Text: text}, nil
	}
	return compiler.Template{}, fmt.Errorf("%w: %q", ErrNoTemplate, name)
}

func (w *writer) load(name string) compiler.Template {
	template, err := Load(w.Overrides, name)
	w.fail(err)
	return template
}

func (w *writer) core(name string) string {
	return strings.TrimRight(w.compile(w.load(name), w.variables(TaskPrompt{})).Text, "\n")
}

// withParts compiles a template in which {{GIT_SECTION}} stands for the core
// template git.md, and so on. Only the parts that it uses are compiled.
func (w *writer) withParts(template compiler.Template) string {
	variables := w.variables(TaskPrompt{})
	outline, err := template.Compile(w.options(variables))
	w.fail(err)
	for _, variable := range outline.Unset {
		switch variable {
		case "IDENTITY_SECTION", "WORKFLOW_SECTION", "QUALITY_SECTION", "GIT_SECTION", "BLOOM_COMMANDS_SECTION":
			name := strings.ToLower(strings.TrimSuffix(variable, "_SECTION"))
			variables[variable] = w.core(strings.ReplaceAll(name, "_", "-"))
		}
	}
	return w.compile(template, variables).Text
}

// Misplaced returns a warning for each template that a repository has changed in prompts/core, where Bloom does not look.
func Misplaced(repository fs.FS) []string {
	var warnings []string
	for _, name := range prompts.CoreNames() {
		misplaced, proper := "prompts/core/"+name+".md", path.Join(OverridesDir, name+".md")
		text, err := fs.ReadFile(repository, misplaced)
		builtIn, _ := prompts.Core(name)
		_, properErr := fs.Stat(repository, proper)
		if err == nil && string(text) != builtIn && properErr != nil {
			warnings = append(warnings, misplaced+" is not used; to replace the built-in template, move it to "+proper)
		}
	}
	return warnings
}
