package gate

import (
	"errors"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/bloom/action/internal/system/git"
)

// runners maps a program that verify may call to the files that say what it then runs.
var runners = map[string][]string{
	"make": {"Makefile", "makefile", "GNUmakefile"}, "just": {"justfile", "Justfile"}, "tox": {"tox.ini"},
	"npm": {"package.json"}, "yarn": {"package.json"}, "pnpm": {"package.json"}, "bun": {"package.json"},
}

var interpreters = []string{"sh", "bash", "python", "python3", "node", "ruby"}

// changesCheck reports whether a change alters what the verify commands do, as opposed to the code that they look at.
func (c *Candidate) changesCheck(change git.Change) (bool, error) {
	var runs, defines, names bool
	for _, command := range simpleCommands(c.Task.Verify) {
		script := command[0]
		if rest := slices.DeleteFunc(slices.Clone(command[1:]), isShellFlag); slices.Contains(interpreters, script) && len(rest) > 0 {
			script = rest[0]
		}
		runs = runs || path.Clean(script) == change.Path
		defines = defines || slices.Contains(runners[command[0]], path.Base(change.Path))
		names = names || slices.ContainsFunc(command, func(word string) bool { return path.Clean(word) == change.Path })
	}
	isTest := isTestFile(change.Path) || strings.HasPrefix(path.Base(change.Path), "test.")
	if runs && !isTest {
		return true, nil
	}
	if !defines && (!names || !isTest) {
		return false, nil
	}
	before, beforeErr := c.read(change, change.Old)
	after, afterErr := c.read(change, change.New)
	if path.Base(change.Path) == "package.json" {
		return losesScripts(before.content, after.content), errors.Join(beforeErr, afterErr)
	}
	return losesLines(before.content, after.content), errors.Join(beforeErr, afterErr)
}

func isShellFlag(word string) bool {
	return slices.Contains([]string{"-e", "-u", "-x", "-eu", "-ex"}, word)
}

// simpleCommands splits command lines into the words of each program that they call.
func simpleCommands(lines []string) (commands [][]string) {
	for _, line := range lines {
		for command := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(";&|()\n", r) }) {
			if words := strings.FieldsFunc(command, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`<>='"`, r) }); len(words) > 0 {
				commands = append(commands, words)
			}
		}
	}
	return commands
}

func losesLines(before, after []byte) bool {
	kept := map[string]bool{"": true}
	for line := range strings.Lines(string(after)) {
		kept[strings.TrimSpace(line)] = true
	}
	return slices.ContainsFunc(strings.Split(string(before), "\n"), func(line string) bool { return !kept[strings.TrimSpace(line)] })
}

func losesScripts(before, after []byte) bool {
	now := gjson.GetBytes(after, "scripts").Map()
	for name, script := range gjson.GetBytes(before, "scripts").Map() {
		if now[name].String() != script.String() {
			return true
		}
	}
	return false
}
