package guard

import (
	"fmt"
	"slices"
	"strings"
)

const sandboxExec = "/usr/bin/sandbox-exec"

// seatbeltCommand returns the words that put a command under the guard on macOS. In a
// profile the last rule that matches counts. Paths are parameters, so none needs quoting.
func seatbeltCommand(a access) []string {
	var profile strings.Builder
	var parameters []string
	rule := func(action string, paths []string) {
		for _, path := range paths {
			name := fmt.Sprintf("PATH_%d", len(parameters)/2)
			parameters = append(parameters, "-D", name+"="+path)
			fmt.Fprintf(&profile, "(%s (subpath (param %q)))\n", action, name)
		}
	}
	profile.WriteString("(version 1)\n(allow default)\n(deny file-write*)\n")
	rule("allow file-write*", a.write)
	rule("deny file-read-data", a.hidden)
	rule("allow file-read-data", slices.DeleteFunc(slices.Concat(a.read, a.write), func(path string) bool { return !withinAny(a.hidden, path) }))
	return slices.Concat([]string{sandboxExec, "-p", profile.String()}, parameters, []string{"--"})
}
