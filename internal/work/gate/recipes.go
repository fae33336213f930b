package gate

import (
	"cmp"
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

// recipe returns the lines that a command such as `make test` or `npm run check` stands for. nested says that the command is in a recipe itself.
func recipe(args []string, nested bool, read func(file string) string) (lines []string) {
	if end := slices.Index(args, "--"); end > 0 {
		args = args[:end]
	}
	if len(args) == 0 {
		return nil
	}
	names := slices.DeleteFunc(slices.Clone(args[1:]), func(arg string) bool {
		return strings.HasPrefix(arg, "-") || nested && !checkingRecipe().MatchString(arg)
	})
	switch tool := args[0]; {
	case len(names) > 0 && slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, tool):
		return []string{gjson.Get(read("package.json"), "scripts."+gjson.Escape(names[len(names)-1])).String()}
	case len(names) == 0 && nested:
	case tool == "make":
		return targetLines(tool, names, cmp.Or(read("GNUmakefile"), read("makefile"), read("Makefile")))
	case tool == "just":
		return targetLines(tool, names, cmp.Or(read("justfile"), read("Justfile"), read(".justfile")))
	}
	return nil
}

// targetLines returns the commands of some targets of make or just, and a further call for each of their prerequisites.
func targetLines(tool string, goals []string, file string) (lines []string) {
	file = strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(file)
	isJust, inside := tool == "just", false
	expand := variablesOf(file, isJust)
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
		if inside = slices.ContainsFunc(targets, func(target string) bool { return slices.Contains(goals, target) }); inside {
			for _, prerequisite := range name.FindAllString(parts[2], -1) {
				lines = append(lines, tool+" "+prerequisite)
			}
			add(parts[3])
		}
	}
	return lines
}

// variablesOf returns a function that puts in the values of a Makefile's or a justfile's variables, so that only the shell's own `$(…)` is left.
func variablesOf(file string, isJust bool) func(text string) string {
	const deepest = 5
	values := map[string]string{"MAKE": "make", "SHELL": "sh", "CURDIR": ".", "PWD": "."}
	for _, set := range regexp.MustCompile(`(?m)^(?:export +)?([\w-]+)[ \t]*[:?]*=([^#\n]*)`).FindAllStringSubmatch(file, -1) {
		values[set[1]] = cmp.Or(values[set[1]], strings.Trim(set[2], " \t\r\"'"))
	}
	use := regexp.MustCompile(`\$\$|\$\([^$()]*\)|\$\{[^${}]*\}`)
	if isJust {
		use = regexp.MustCompile(`\{\{[^{}]*\}\}`)
	}
	return func(text string) string {
		for range deepest {
			text = use.ReplaceAllStringFunc(text, func(found string) string {
				if found == "$$" { // Make passes this on to the shell as one dollar sign.
					return found
				}
				if value, known := values[strings.Trim(found, "$(){} ")]; known {
					return value
				}
				return "_" // An unknown value stays a word, or `$(CC) src/main.c` would seem to run the source file.
			})
		}
		return text
	}
}
