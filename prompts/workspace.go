package prompts

import "embed"

//go:embed workspace/* planning/*.md
var workspaceFiles embed.FS

// Workspace returns a file that a new workspace or project starts with, such as "PRD.md".
func Workspace(name string) (text string, ok bool) {
	data, err := workspaceFiles.ReadFile("workspace/" + name)
	return string(data), err == nil
}

// Planning returns the template of a planning command's prompt, such as "generate".
func Planning(name string) (text string, ok bool) {
	data, err := workspaceFiles.ReadFile("planning/" + name + ".md")
	return string(data), err == nil
}
