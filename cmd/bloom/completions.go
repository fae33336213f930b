package main

import (
	"context"
	"embed"
	"errors"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/bloom/action/internal/text/words"
)

//go:embed completions
var completionScripts embed.FS

type completionsCmd struct {
	Shell string   `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
	Words []string `arg:"" optional:"" help:"For the scripts' own use: the words typed so far, of which the last is to be completed."`
}

func (*completionsCmd) Help() string {
	return "Put the line for your shell in its start-up file.\n\n" +
		example(`eval "$(bloom completions bash)"`, `eval "$(bloom completions zsh)"`, "bloom completions fish | source")
}

func (c *completionsCmd) Run(ctx context.Context, a *app) error {
	if a.JSON {
		return usageError{errors.New("completions are for a shell, and do not go with --json")}
	}
	if len(c.Words) == 0 {
		script, err := completionScripts.ReadFile("completions/bloom." + c.Shell)
		if err != nil {
			return err
		}
		return a.printf("%s", script)
	}
	typed, current := c.Words[:len(c.Words)-1], c.Words[len(c.Words)-1]
	parser, err := a.parser(commandsFor(typed))
	if err != nil {
		return err
	}
	a.NoSync = true // A key press must not wait for the network.
	var matches strings.Builder
	for _, candidate := range a.candidates(ctx, parser.Model.Node, typed, current) {
		if strings.HasPrefix(candidate, current) && candidate == words.Line(candidate, len(candidate)+1) {
			matches.WriteString(candidate + "\n")
		}
	}
	return a.printf("%s", &matches)
}

// candidates follows the typed words through the grammar, and returns what may come next.
func (a *app) candidates(ctx context.Context, node *kong.Node, typed []string, current string) (names []string) {
	position := 0
	var awaiting *kong.Flag
	for _, word := range typed {
		child := slices.IndexFunc(node.Children, func(n *kong.Node) bool { return n.Name == word })
		switch name, value, joined := strings.Cut(word, "="); {
		case awaiting != nil && word == "=": // Bash makes it a word of its own.
		case awaiting != nil:
			a.aim(awaiting, word)
			awaiting = nil
		case strings.HasPrefix(word, "-"):
			if awaiting = valueFlag(node, name); joined && awaiting != nil {
				a.aim(awaiting, value)
				awaiting = nil
			}
		case child >= 0:
			node = node.Children[child]
		default:
			position++
		}
	}
	switch last := len(node.Positional) - 1; {
	case awaiting != nil:
		return a.values(ctx, node, awaiting.Value)
	case strings.HasPrefix(current, "-"):
		for _, flag := range slices.Concat(node.AllFlags(true)...) {
			names = append(names, "--"+flag.Name)
		}
	case position <= last || last >= 0 && node.Positional[last].IsCumulative():
		return a.values(ctx, node, node.Positional[min(position, last)])
	case position == 0:
		for _, child := range node.Children {
			if !child.Hidden {
				names = append(names, child.Name)
			}
		}
	}
	return names
}

func valueFlag(node *kong.Node, word string) *kong.Flag {
	for _, flag := range slices.Concat(node.AllFlags(false)...) {
		if !flag.IsBool() && (word == "--"+flag.Name || word == "-"+string(flag.Short)) {
			return flag
		}
	}
	return nil
}

// aim heeds the flags that choose the plan.
func (a *app) aim(flag *kong.Flag, value string) {
	switch flag.Short {
	case 'f':
		a.File = value
	case 'C':
		a.Dir = value
	}
}
