// Package prompts holds the Markdown that is built into Bloom.
package prompts

import (
	"embed"
	"io/fs"
	"path"
	"strings"
)

//go:embed core/*.md merge/*.md static/*.prompt.md
var files embed.FS

const mappingPage = "CAPABILITY_MAPPING"

// Core returns the core template called name, such as "agent-system".
// Package compiler describes the syntax, and orchestrator.CompilePrompt puts templates together.
func Core(name string) (text string, ok bool) {
	if name == mappingPage {
		return "", false
	}
	return read("core/" + name + ".md")
}

// CoreNames lists the core templates in alphabetical order.
func CoreNames() []string { return names("core", ".md") }

// Static returns the built-in .prompt.md file called name, such as "fix-bug".
func Static(name string) (text string, ok bool) { return read("static/" + name + ".prompt.md") }

// StaticNames lists the built-in .prompt.md files in alphabetical order.
func StaticNames() []string { return names("static", ".prompt.md") }

// Merge returns the instructions of a task that Bloom adds for a merge: "catch-up" or "remove".
func Merge(name string) (text string, ok bool) { return read("merge/" + name + ".md") }

func read(file string) (string, bool) {
	data, err := files.ReadFile(file)
	return string(data), err == nil
}

func names(folder, suffix string) []string {
	matches, _ := fs.Glob(files, folder+"/*"+suffix) // The pattern is valid.
	var found []string
	for _, match := range matches {
		if name := strings.TrimSuffix(path.Base(match), suffix); name != mappingPage {
			found = append(found, name)
		}
	}
	return found
}
