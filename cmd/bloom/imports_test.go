package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/bloom/action/"

// layers are the folders from the top down. A package imports only from its own folder and those after it.
var layers = []string{
	"e2e", "cmd", "internal/bench", "internal/ui", "internal/command", "hooks", "orchestrator", "internal/run", "internal/steer", "internal/view", "internal/land",
	"internal/work", "internal/project", "internal/event", "internal/state", "dynprompt", "internal/agent", "internal/files", "internal/guard", "internal/sandbox",
	"prs", "gitstate", "compiler", "prompts", "internal/system", "internal/text",
}

// layerOf returns a package's place in layers, or -1 if its folder has none.
func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(folder string) bool { return strings.HasPrefix(pkg+"/", folder+"/") })
}

// owners are the only packages that may import each library.
var owners = map[string][]string{
	"github.com/alecthomas/kong":  {"cmd/bloom"},
	"github.com/go-git/":          {"gitstate", "internal/system/gitdb"},
	"github.com/adrg/frontmatter": {"dynprompt"},
	"github.com/google/go-github": {"prs"},
}

func TestImportsPointOneWay(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	used := map[string]bool{}
	for line := range strings.Lines(string(out)) {
		imports := strings.Fields(line)
		pkg := strings.TrimPrefix(imports[0], module)
		if strings.HasPrefix(pkg, "internal/testkit/") {
			continue
		}
		if layerOf(pkg) < 0 {
			t.Errorf("%s is in no layer", pkg)
		}
		for _, imported := range imports[1:] {
			if ours, ok := strings.CutPrefix(imported, module); ok && (layerOf(ours) < layerOf(pkg) || strings.HasPrefix(ours, "internal/testkit/")) {
				t.Errorf("%s must not import %s", pkg, ours)
			}
			for library, allowed := range owners {
				if strings.HasPrefix(imported, library) {
					if used[library] = true; !slices.Contains(allowed, pkg) {
						t.Errorf("%s imports %s, which belongs to %s", pkg, imported, allowed)
					}
				}
			}
		}
	}
	if len(used) != len(owners) {
		t.Errorf("of %d libraries, only these are used: %v", len(owners), used)
	}
}
