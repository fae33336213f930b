package gate

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// checkingRecipe matches the names of recipes that judge the code. Any other that they call, such as build, runs the product's own scripts.
var checkingRecipe = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)test|check|lint|spec|verify|unit|e2e|integration|smoke|cover|\b(ci|vet)\b`)
})

// folderOption matches the options with which make and the package managers of Node work in another folder.
var folderOption = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(` (?:-C ?|--(?:directory|prefix|dir|cwd)[ =])(\S+)`) })

// resolve returns the path that a word names in a folder. A variable at its start is taken for that folder, as $PWD is.
func resolve(dir, word string) string {
	if first, rest, _ := strings.Cut(word, "/"); first == unknown || strings.HasPrefix(first, "$") {
		word = rest
	} else if path.IsAbs(word) {
		return word
	}
	return path.Join(dir, word)
}

// recipe returns the lines that a command such as `make test` or `npm run check` stands for, and the folder in which they run.
// nested says that the command is in a recipe itself.
func recipe(dir string, args []string, nested bool, readFile func(file string) string) (_ string, lines []string) {
	if end := slices.Index(args, "--"); end > 0 {
		args = args[:end]
	}
	if len(args) == 0 {
		return dir, nil
	}
	command := strings.Join(args, " ")
	if option := folderOption().FindStringSubmatch(command); option != nil {
		dir, args = resolve(dir, option[1]), strings.Fields(strings.Replace(command, option[0], "", 1))
	}
	read := func(file string) string { return readFile(path.Join(dir, file)) }
	names := slices.DeleteFunc(slices.Clone(args[1:]), func(arg string) bool {
		return strings.HasPrefix(arg, "-") || nested && !checkingRecipe().MatchString(arg)
	})
	switch tool := args[0]; {
	case len(names) > 0 && slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, tool):
		lines = []string{gjson.Get(read("package.json"), "scripts."+gjson.Escape(names[len(names)-1])).String()}
	case len(names) == 0 && nested:
	case tool == "make":
		lines = targetLines(tool, names, cmp.Or(read("GNUmakefile"), read("makefile"), read("Makefile")))
	case tool == "just":
		lines = targetLines(tool, names, cmp.Or(read("justfile"), read("Justfile"), read(".justfile")))
	}
	return dir, lines
}

// targetLines returns the commands of some targets of make or just, and a further call for each of their prerequisites.
func targetLines(tool string, goals []string, file string) (lines []string) {
	file = strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(file)
	isJust, inside := tool == "just", false
	values, expand := variablesOf(file, isJust)
	add := func(command string) {
		if command = strings.TrimLeft(command, " \t@+-"); inside && command != "" && command[0] != '#' {
			lines = append(lines, expand(command))
		}
	}
	// A rule has targets, a colon, prerequisites, and perhaps a command or a comment. A recipe goes on past comments and conditions.
	rule := regexp.MustCompile(`^@?\s*([\w.%/][^:#]*):+([^=:;#][^;#]*)?(?:;(.*)|#.*)?$`)
	withinRecipe, name := regexp.MustCompile(`^(\s|#|$|(ifn?eq|ifn?def|else|endif)\b)`), regexp.MustCompile(`[\w./-]+`)
	for line := range strings.Lines(file) {
		if line = strings.TrimRight(line, "\r\n"); withinRecipe.MatchString(line) {
			add(line)
			continue
		}
		parts := rule.FindStringSubmatch(expand(line))
		if inside = false; parts == nil || !isJust && strings.Contains(parts[1], "=") {
			continue
		}
		targets := strings.Fields(parts[1])
		if isJust { // The other words are the recipe's parameters.
			targets = targets[:1]
		}
		if len(goals) == 0 && !strings.HasPrefix(targets[0], ".") { // The first target is the default.
			goals = targets[:1]
		}
		goal := slices.IndexFunc(targets, func(target string) bool { return slices.Contains(goals, target) })
		if inside = goal >= 0; inside {
			prerequisites := name.FindAllString(parts[2], -1)
			if values["@"] = targets[goal]; len(prerequisites) > 0 {
				values["<"], values["^"] = prerequisites[0], strings.Join(prerequisites, " ")
			}
			for _, prerequisite := range prerequisites {
				lines = append(lines, tool+" "+prerequisite)
			}
			add(parts[3])
		}
	}
	return lines
}

// unknown stands for a value that cannot be told. It stays a word, or `$(CC) src/main.c` would seem to run the source file.
const unknown = "_"

// variablesOf returns the variables of a Makefile or a justfile, and a function that puts in their values, so that only the shell's own `$(…)` is left.
func variablesOf(file string, isJust bool) (values map[string]string, expand func(text string) string) {
	const deepest = 5
	values = map[string]string{"MAKE": "make", "SHELL": "sh", "CURDIR": ".", "PWD": "."}
	for _, set := range regexp.MustCompile(`(?m)^(?:export +)?([\w-]+)[ \t]*[:?]*=([^#\n]*)`).FindAllStringSubmatch(file, -1) {
		values[set[1]] = cmp.Or(values[set[1]], strings.Trim(set[2], " \t\r\"'"))
	}
	use := regexp.MustCompile(`\$[$<^@]|\$\([^$()]*\)|\$\{[^${}]*\}`)
	if isJust {
		use = regexp.MustCompile(`\{\{[^{}]*\}\}`)
	}
	return values, func(text string) string {
		for range deepest {
			text = use.ReplaceAllStringFunc(text, func(found string) string {
				name := strings.Trim(found, "$(){} ")
				if value, known := values[name]; known {
					return value
				}
				if command, isShell := strings.CutPrefix(name, "shell "); isShell {
					return programIn(command)
				}
				if found == "$$" || name == "<" || name == "^" || name == "@" { // The first is the shell's dollar sign, and the others wait for their rule.
					return found
				}
				return unknown
			})
		}
		return text
	}
}

// programIn returns the word that stands for make's `$(shell command)`: the file that it names, or the interpreter that it looks for.
func programIn(command string) string {
	program := unknown
	for word := range strings.FieldsSeq(command) {
		if strings.ContainsAny(word, "./") && !strings.ContainsAny(word, "<>|;&") && word != "." {
			return word
		} else if word != "." && slices.Contains(interpreters, word) {
			program = word
		}
	}
	return program
}
