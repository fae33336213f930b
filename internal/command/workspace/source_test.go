package workspace

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/bloom/action/internal/testkit/scratch"
)

func TestWhatAPersonTypesBecomesAnAddressAndAName(t *testing.T) {
	dir := t.TempDir()
	local := filepath.Join(dir, "team", "local")
	scratch.Must(t, os.MkdirAll(local, 0o777))
	for _, test := range []struct{ typed, protocol, address, name, refusal string }{
		{typed: "owner/app", protocol: "ssh", address: "git@github.com:owner/app.git", name: "app"},
		{typed: "example.test/group/sub/app.git/", protocol: "https", address: "https://example.test/group/sub/app.git", name: "app"},
		{typed: "host:app.git", protocol: "https", address: "host:app.git", name: "app"},
		{typed: "team/local", address: local, name: "local"},
		{typed: "./missing", refusal: "there is no repository at"},
		{typed: "a/b/c", refusal: "not a URL"},
		{typed: "", refusal: "not a URL"},
	} {
		address, err := resolve(test.typed, dir, test.protocol)
		if address != test.address || nameOf(address) != test.name || !scratch.Says(err, test.refusal) {
			t.Errorf("%q gives %q, called %q (%v)", test.typed, address, nameOf(address), err)
		}
	}
}

// Removing a repository deletes the folder of that name.
func TestARepositorysNameIsThatOfOneOrdinaryFolder(t *testing.T) {
	for name, allowed := range map[string]bool{"app": true, "my.app-2": true, "": false, "..": false, ".git": false, "a/b": false, "-f": false, "a\nb": false} {
		if err := checkName(name); (err == nil) != allowed {
			t.Errorf("%q gives %v", name, err)
		}
	}
}
