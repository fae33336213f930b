package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/bloom/action/internal/sandbox"
	"github.com/bloom/action/internal/sandbox/relay"
)

// relayed are the commands that an agent in a sandbox can have run outside it. None of them takes a path or starts a program.
var relayed = []string{
	"list", "show", "next", "status", "diff", "start", "done", "block", "note", "step", "add", "ask", "questions", "wait-answer", "approve", "reject", "mcp",
	"validate",
	"prompt store", "prompt list", "prompt show", "prompt history", "prompt diff", "prompt context",
}

// runsInside reports whether a command needs only the work tree, and so runs in the sandbox itself. Bloom's pre-commit hook calls one.
func (a *app) runsInside(parsed *kong.Context) bool {
	namesPlan := a.File != "" || a.Dir != ""
	return isOneOf([]string{"prompt validate", "schema"}, parsed) || namesPlan && parsed.Command() == "validate"
}

func isOneOf(commands []string, parsed *kong.Context) bool {
	return slices.ContainsFunc(commands, func(name string) bool { return strings.HasPrefix(parsed.Command()+" ", name+" ") })
}

// relayOut is the bloom inside a sandbox. It hands the command to the runner, with the content of any file that it names.
func (a *app) relayOut(ctx context.Context, args []string, parsed *kong.Context) error {
	var input io.Reader = strings.NewReader("") // A command that takes no input must leave it for the rest of the script.
	switch {
	case isOneOf([]string{"prompt store"}, parsed):
		_, content, err := a.readPrompt(a.File)
		if err != nil {
			return err
		}
		input = strings.NewReader(string(content))
	case parsed.Command() == "mcp" || parsed.Command() == "add" || slices.Contains(args, "-"):
		input = a.stdin
	}
	code, err := relay.Call(ctx, relay.Socket, relay.Command{Args: args, Stdin: input, Stdout: a.stdout, Stderr: a.stderr})
	if err == nil && code != 0 {
		return exitCode(code)
	}
	return err
}

// relayIn is the bloom that the runner starts for a sandbox. Its environment names the task, and nothing on its command line can change that.
func (a *app) relayIn(parsed *kong.Context) error {
	if !isOneOf(relayed, parsed) {
		return fmt.Errorf("`%s` is not for an agent in the sandbox, which has these commands: %s", parsed.Selected().FullPath(), strings.Join(relayed, ", "))
	}
	for _, step := range parsed.Path {
		flag := step.Flag
		if flag != nil && flag.Name != "file" && flag.Name != "directory" && (flag.Name == "plan" || flag.PlaceHolder == "FILE" || flag.PlaceHolder == "DIR") {
			return fmt.Errorf("--%s is not for an agent in the sandbox", flag.Name)
		}
	}
	a.relayed, a.Dir, a.File = true, "", ""
	if isOneOf([]string{"prompt store"}, parsed) {
		a.File = "-"
	}
	return nil
}

// forSandbox reports whether the runner has started this process for a sandbox.
func forSandbox() bool { return os.Getenv(sandbox.RelayVariable) != "" }
