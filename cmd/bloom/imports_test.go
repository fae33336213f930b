package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/bloom/action/"

// layerOf places a package: cmd, then the adapters, the orchestrator and the rest.
func layerOf(pkg string) int {
	for layer, prefixes := range [][]string{{"cmd/", "e2e/"}, {"internal/ui/", "internal/ui/action/", "internal/ui/mcp/"}, {"orchestrator/"}} {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(pkg+"/", prefix) }) {
			return layer
		}
	}
	return 3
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
