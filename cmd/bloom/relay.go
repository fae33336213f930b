package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/bloom/action/internal/sandbox/relay"
	"github.com/bloom/action/internal/system/proc"
)

// relayed are the commands that an agent can have its runner run. None of them takes a path or starts a program.
var relayed = []string{
	"list", "show", "next", "status", "diff", "start", "done", "block", "note", "step", "add", "ask", "questions", "wait-answer", "approve", "reject", "mcp",
	"validate",
	"prompt store", "prompt list", "prompt show", "prompt history", "prompt diff", "prompt context",
}

// relayedUnlessSandboxed show this machine's logs, or write to the agent's work tree from outside it.
var relayedUnlessSandboxed = []string{"logs", "log", "agents", "prompt deploy"}

// requiresPerson reports whether a command is one that even a task's script may not run. A script reaches Bloom directly, and an agent only through [relayed].
func requiresPerson(parsed *kong.Context) bool {
	return isOneOf([]string{
		"init", "create", "setup", "update", "config set", "config unset", "apply", "sync", "close", "gc", "enter", "plan", "generate", "refine", "interject dismiss",
		"repo clone", "repo create", "repo sync", "repo remove", "repo worktree add", "repo worktree remove",
	}, parsed)
}

// runsInside reports whether a command needs only the work tree, and so runs where the agent is. Bloom's pre-commit hook calls one.
func (a *app) runsInside(parsed *kong.Context) bool {
	namesPlan := a.File != "" || a.Dir != ""
	return isOneOf([]string{"prompt validate", "schema", "version"}, parsed) || namesPlan && parsed.Command() == "validate"
}

func isOneOf(commands []string, parsed *kong.Context) bool {
	return slices.ContainsFunc(commands, func(name string) bool { return strings.HasPrefix(parsed.Command()+" ", name+" ") })
}

// relayOut is the bloom that an agent starts. It hands the command to the runner, with the content of any file that it names.
func (a *app) relayOut(ctx context.Context, args []string, parsed *kong.Context) error {
	var input io.Reader = strings.NewReader("") // A command that takes no input must leave it for the rest of the script.
	switch {
	case isOneOf([]string{"approve", "reject"}, parsed):
		if file := callingFile(); file != "" {
			return fmt.Errorf("only the reviewer itself gives a verdict, and this comes from %s, a file of the work", file)
		}
	case isOneOf([]string{"prompt store"}, parsed):
		_, content, err := a.readPrompt(a.File)
		if err != nil {
			return err
		}
		input = strings.NewReader(string(content))
	}
	if !isOneOf([]string{"prompt store"}, parsed) && (parsed.Command() == "mcp" || parsed.Command() == "add" || slices.Contains(args, "-")) {
		input = a.stdin
	}
	code, err := relay.Call(ctx, a.runner, relay.Command{Args: args, Stdin: input, Stdout: a.stdout, Stderr: a.stderr})
	if err == nil && code != 0 {
		return exitCode(code)
	}
	return err
}

// relayIn is the bloom that the runner starts for an agent. Its environment names the task, and nothing on its command line can change that.
func (a *app) relayIn(parsed *kong.Context) error {
	allowed := relayed
	if os.Getenv(relay.CallerVariable) == relay.FromAgent {
		allowed = slices.Concat(relayed, relayedUnlessSandboxed)
	}
	if !isOneOf(allowed, parsed) {
		return fmt.Errorf("`%s` is for people, and not for an agent, which has these commands: %s", parsed.Selected().FullPath(), strings.Join(allowed, ", "))
	}
	for _, step := range parsed.Path {
		flag := step.Flag
		if flag != nil && !slices.Contains([]string{"file", "directory", "workspace"}, flag.Name) && (flag.Name == "plan" || flag.PlaceHolder == "FILE" || flag.PlaceHolder == "DIR") {
			return fmt.Errorf("--%s is not for an agent", flag.Name)
		}
	}
	a.relayed, a.Dir, a.File = true, "", ""
	if isOneOf([]string{"prompt store"}, parsed) {
		a.File = "-"
	}
	return nil
}

// callingFile returns the file of the work tree that is being run by a process between the agent's CLI and this one, or "".
func callingFile() string {
	var chain []proc.Ancestor
	for ancestor := range proc.Ancestors() {
		if ancestor.Getenv("BLOOM_ATTEMPT") == os.Getenv("BLOOM_ATTEMPT") {
			chain = append(chain, ancestor)
		}
	}
	if len(chain) == 0 || os.Getenv("BLOOM_ATTEMPT") == "" {
		return ""
	}
	cli := chain[len(chain)-1]
	tree, own := cli.Getenv("PWD"), strings.Join(cli.Args(), " ")
	for _, caller := range chain {
		words := slices.DeleteFunc(caller.Args(), func(word string) bool { return strings.HasPrefix(word, "-") })
		for _, word := range words[:min(len(words), 2)] { // The first two words are the program and its script.
			name := strings.TrimPrefix(word, tree+"/")
			if info, err := os.Stat(filepath.Join(tree, name)); filepath.IsLocal(name) && err == nil && !info.IsDir() && !strings.Contains(own, name) {
				return filepath.Clean(name)
			}
		}
	}
	return ""
}
