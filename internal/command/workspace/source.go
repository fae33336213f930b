package workspace

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/bloom/action/internal/files/config"
)

// resolve turns what a person typed into what git clones: a URL, a path from
// dir, owner/name on GitHub, or host/owner/name.
func resolve(source, dir, protocol string) (string, error) {
	if before, _, found := strings.Cut(source, ":"); found && !strings.Contains(before, "/") {
		return source, nil
	}
	local := source
	if rest, ok := strings.CutPrefix(source, "~/"); ok {
		home, _ := os.UserHomeDir()
		local = filepath.Join(home, rest)
	} else if !filepath.IsAbs(source) {
		local = filepath.Join(dir, source)
	}
	if source != "" && exists(local) {
		return filepath.Abs(local)
	}
	parts := strings.Split(strings.TrimSuffix(strings.TrimRight(source, "/"), ".git"), "/")
	host := "github.com"
	switch {
	case strings.IndexAny(source, "./~") == 0:
		return "", fmt.Errorf("there is no repository at %s", local)
	case len(parts) > 2 && strings.Contains(parts[0], "."):
		host, parts = parts[0], parts[1:]
	case len(parts) != 2:
		return "", fmt.Errorf("%q is not a URL, a folder or owner/name", source)
	}
	if cmp.Or(protocol, config.DefaultProtocol) == "ssh" {
		return "git@" + host + ":" + path.Join(parts...) + ".git", nil
	}
	return "https://" + host + "/" + path.Join(parts...) + ".git", nil
}

// nameOf is the name that git would give a clone's folder.
func nameOf(address string) string {
	address = strings.TrimRight(strings.TrimSuffix(strings.TrimRight(address, "/"), ".git"), "/")
	return address[strings.LastIndexAny(address, "/:")+1:]
}

func checkName(name string) error {
	if !filepath.IsLocal(name) || strings.ContainsAny(name, "/\\\n") || strings.IndexAny(name, ".-") == 0 {
		return fmt.Errorf("%q cannot be a repository's name: it must be one folder's, and not start with a dot or a dash", name)
	}
	return nil
}
