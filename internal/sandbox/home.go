package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bloom/action/internal/system/confined"
)

// prepareHome links the sandbox's HOME to the cache, and to what it can reach in the user's own, so that ~/sdk means the same in both.
func prepareHome(policy Policy, files *mounts, settings registry) error {
	home := confined.Dir(policy.Home)
	links := map[string]string{".cache": policy.Cache}
	reachable := slices.Concat(files.read, files.write, slices.Collect(maps.Keys(files.links)))
	for _, path := range outermost(reachable, policy.Private) {
		if name, inHome := strings.CutPrefix(path, userHome()+"/"); inHome {
			links[name] = path
		}
	}
	err := home.Do(func(root *os.Root) error {
		for name, target := range links {
			// These fail where an earlier sandbox has made the link, or where a command has put something of its own.
			_ = root.MkdirAll(filepath.Dir(name), 0o700)
			_ = root.Symlink(target, name)
		}
		for _, profile := range []string{".profile", ".zprofile"} {
			// An installer in `setup` may have added to the one of an earlier sandbox.
			if file, err := root.OpenFile(profile, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
				_, err = fmt.Fprintf(file, "export PATH=\"${%s:-$PATH}\"\n", pathVariable)
				if err := errors.Join(err, file.Close()); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil || settings.npmrc == "" || links[".npmrc"] != "" {
		return err
	}
	return home.WriteFile(".npmrc", []byte(settings.npmrc), 0o600)
}
