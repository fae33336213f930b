package hooks

import (
	"embed"
	"strings"

	"github.com/bloom/action/internal/project/lint"
	"github.com/bloom/action/internal/text/shellquote"
)

const (
	preCommit            = "pre-commit"
	postCommit           = "post-commit"
	postMerge            = "post-merge"
	prePush              = "pre-push"
	postReceive          = "post-receive"
	referenceTransaction = "reference-transaction"
)

//go:embed scripts/*.sh
var scripts embed.FS

// script returns the hook called name. previousDir is a shell word.
func script(name, previousDir, executable string) []byte {
	variables := "bloom=" + shellquote.Quote(executable) + "\n[ -x \"$bloom\" ] || bloom=bloom\n"
	switch name {
	case preCommit:
		patterns := "patterns=" + shellquote.Quote(strings.Join(lint.Patterns(), " ")) + "\n"
		return assemble(name, previousDir, variables+patterns, "set-aside", "pre-commit")
	case referenceTransaction:
		return assemble(name, previousDir, variables, "set-aside", "reference-transaction", "advance")
	}
	return assemble(name, previousDir, variables, "set-aside", "after", "advance")
}

func forwardingScript(name, previousDir string) []byte {
	if name == prePush {
		return assemble(name, previousDir, "", "forward", "lfs")
	}
	return assemble(name, previousDir, "", "forward")
}

func assemble(name, previousDir, variables string, parts ...string) []byte {
	text := []byte("previous=" + previousDir + "/" + name + "\n" + variables)
	for _, part := range parts {
		body, _ := scripts.ReadFile("scripts/" + part + ".sh") // What is embedded can always be read.
		text = append(append(text, '\n'), body...)
	}
	return seal(text)
}
