package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

const referenceStart = "# Command reference\n\n" +
	"This page is generated from the help. `bloom COMMAND --help` adds details and examples.\nResults go to stdout, and the rest to stderr. A command exits with 0 on success, 1 on failure,\n" +
	"2 on a mistake in its command line and 130 when interrupted; [`bloom run`](running.md) also with 3. Every command takes these:\n\n"

func TestReferenceFollowsTheHelp(t *testing.T) {
	const file = repositoryRoot + "/docs/reference.md"
	tree := commandTree(t)
	var groups []string
	sections := map[string]string{}
	group := ""
	for _, node := range tree[1:] {
		if node.Parent == tree[0] {
			group = node.Group.Title
		}
		if !slices.Contains(groups, group) {
			groups = append(groups, group)
		}
		// A command that only holds others is shown by theirs.
		if !node.Hidden && len(node.Children) == 0 {
			sections[group] += commandEntry(node)
		}
	}
	page := referenceStart + optionList(tree[0])
	for _, group := range groups {
		page += "## " + group + "\n\n" + sections[group]
	}
	page = strings.TrimSpace(page) + "\n"
	if *updating {
		writeFile(t, file, page)
	} else if readFile(t, file) != page {
		t.Error("docs/reference.md is not what the help says; run this test with -update")
	}
}

func commandEntry(node *kong.Node) string {
	usage := node.FullPath()
	for _, argument := range node.Positional {
		usage += " " + argument.Summary()
	}
	return fmt.Sprintf("### `%s`\n\n%s\n\n%s", usage, node.Help, optionList(node))
}

func optionList(node *kong.Node) (list string) {
	for _, argument := range node.Positional {
		if argument.Help != "" {
			list += fmt.Sprintf("- `<%s>`: %s\n", argument.Name, kong.DefaultHelpValueFormatter(argument))
		}
	}
	for _, option := range node.Flags {
		if !option.Hidden {
			list += fmt.Sprintf("- `%s`: %s\n", option, kong.DefaultHelpValueFormatter(option.Value))
		}
	}
	if list != "" {
		list += "\n"
	}
	return list
}
