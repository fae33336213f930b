package gate

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// locators are the variables that tell tools where code is, besides those whose names end in PATH.
var locators = []string{"VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT", "PYTHONHOME", "GOWORK", "BUNDLE_GEMFILE", "GEM_HOME", "RUBYLIB", "PERL5LIB"}

// withoutCheckout returns an environment in which whatever led into the user's checkout leads to the same place in a tree.
// Otherwise an active virtual environment, or a PATH that direnv has set, would have verify test the user's files.
func withoutCheckout(env []string, checkout, tree string, log io.Writer) []string {
	if home, _ := os.UserHomeDir(); checkout == "" || strings.HasPrefix(home+"/", checkout+"/") { // The user's own tools are in it.
		return env
	}
	moved := func(entry string) string {
		if resolved, err := filepath.EvalSymlinks(entry); err == nil && !strings.HasPrefix(entry, checkout) && strings.HasPrefix(resolved, checkout) {
			entry = resolved
		}
		if rest, inside := strings.CutPrefix(entry+"/", checkout+"/"); inside && !strings.HasPrefix(rest, ".git/") {
			return filepath.Join(tree, rest)
		}
		return entry
	}
	env = slices.Clone(env)
	var sources []string
	pythonPath := ""
	for i, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		if !strings.HasSuffix(name, "PATH") && !slices.Contains(locators, name) {
			continue
		}
		entries := filepath.SplitList(value)
		for n, entry := range entries {
			if entries[n] = moved(entry); entries[n] != entry {
				fmt.Fprintf(log, "[bloom] %s leads to %s in your checkout; verify gets the work tree's own, which setup must make\n", name, entry)
			} else if name == "VIRTUAL_ENV" || name == "CONDA_PREFIX" {
				sources = append(sources, editableSources(entry, checkout)...)
			}
		}
		value = strings.Join(entries, ":")
		if env[i] = name + "=" + value; name == "PYTHONPATH" {
			pythonPath = ":" + value
		}
	}
	for i, source := range sources {
		sources[i] = moved(source)
	}
	if len(sources) > 0 { // Python looks there before it looks at editable installs.
		env = append(env, "PYTHONPATH="+strings.Join(sources, ":")+pythonPath)
	}
	return env
}

// editableSources returns the folders of a checkout from which a Python environment outside it imports.
func editableSources(environment, checkout string) (folders []string) {
	inCheckout := regexp.MustCompile(regexp.QuoteMeta(checkout) + `(/[^'"\n]*)?(?:['"\n]|$)`)
	files, _ := doublestar.Glob(os.DirFS(environment), "lib/python*/site-packages/{*.pth,__editable__*.py}")
	for _, file := range files {
		content, _ := os.ReadFile(filepath.Join(environment, file)) // Python cannot use one that cannot be read.
		for _, match := range inCheckout.FindAllStringSubmatch(string(content), -1) {
			folder := checkout + match[1]
			if strings.HasSuffix(file, ".py") { // A finder names the package itself.
				folder = filepath.Dir(folder)
			}
			folders = append(folders, folder)
		}
	}
	return folders
}
