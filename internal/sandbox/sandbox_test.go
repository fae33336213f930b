package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// homeWith gives the user a new HOME with programs and folders in it. An entry "a -> b" is a link.
func homeWith(t *testing.T, entries ...string) string {
	t.Setenv("HOME", t.TempDir())
	home := userHome()
	for _, entry := range entries {
		name, target, isLink := strings.Cut(entry, " -> ")
		path := filepath.Join(home, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if isLink {
			err = errors.Join(err, os.Symlink(target, path))
		} else {
			err = errors.Join(err, os.WriteFile(path, nil, 0o755))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return home
}

func TestPathBringsInToolchainsAndNothingPrivate(t *testing.T) {
	home := homeWith(t, "sdk/go/bin/go", "sdk/go/pkg/tool/compile", ".cargo/bin/cargo", ".cargo/credentials.toml", ".rustup/settings.toml",
		".local/lib/python/site", ".local/share/keyrings/login", ".local/share/cli/1.0", ".local/bin/cli -> ../share/cli/1.0", ".local/bin/home -> ../..",
		"npm/node_modules/agent/cli.js", "bin/agent -> ../npm/node_modules/agent/cli.js", "app/bin/script", "app/lib/code", "app/landed -> ../.ssh", ".ssh/key", ".pyenv/shims/python")
	path := home + strings.ReplaceAll(":~/sdk/go/bin:~/.cargo/bin:~/.local/bin:~/bin:~/app/bin:~/app/landed:~/.pyenv/shims:~/missing:relative", "~", home)
	got := strings.ReplaceAll(strings.Join(outermost(toolchainsOn(path, []string{home + "/app"}).read, nil), " "), home+"/", "")
	if want := ".cargo/bin .local/bin .local/lib .local/share/cli/1.0 .pyenv .rustup bin npm/node_modules sdk/go"; got != want {
		t.Errorf("the sandbox would get %s", got)
	}
}

func TestOnlyWhatIsFixedIsMountedInsideAWritableFolder(t *testing.T) {
	home := homeWith(t, "tree/.git", "tree/sdk/file", "real/file", "alias -> real", "bloom")
	policy := Policy{Bloom: home + "/bloom", Read: []string{home + "/tree/sdk", home + "/alias", home + "/missing"}, Write: []string{home + "/tree"}, Fixed: []string{home + "/tree/.git"}}
	args := strings.ReplaceAll(strings.Join(mountsFor(policy, "").args(), " "), home, "~")
	tree, link := strings.Index(args, "--bind ~/tree ~/tree"), strings.Index(args, "--ro-bind ~/tree/.git")
	if tree < 0 || link < tree || !strings.Contains(args, "--symlink ~/real ~/alias") || strings.Contains(args, "sdk") || strings.Contains(args, "missing") {
		t.Errorf("the arguments are %s", args)
	}
}

func TestOnlyNamedVariablesComeIn(t *testing.T) {
	b := &Box{policy: Policy{Env: []string{"APP_*", "NPM_TOKEN"}}}
	got := b.environ(strings.Fields("LANG=C APP_MODE=test APP_SECRET=s NPM_TOKEN=t SSH_AUTH_SOCK=/s GIT_CONFIG_VALUE_0=v BLOOM_FOR_SANDBOX=1 PATH=/bin"), nil)
	if want := strings.Fields("LANG=C APP_MODE=test NPM_TOKEN=t PATH=/run/bloom-sandbox:/bin BLOOM_SANDBOX_PATH=/run/bloom-sandbox:/bin"); !slices.Equal(got, want) {
		t.Errorf("the environment is %v", got)
	}
}

func TestRegistriesAreAllowedWithoutTheirPasswords(t *testing.T) {
	goes := goRegistry(map[string]string{"GOPROXY": "https://u:p@a.test/go|b.test,direct", "GOSUMDB": "sum.test+key"})
	npm := npmRegistry(map[string]string{"registry": "http://u:p@c.test:4873/", "@team:registry": "https://d.test/", "cache": "https://e.test/"})
	got := fmt.Sprint(goes.rules, goes.variables, npm.rules, npm.npmrc)
	if want := "[a.test b.test sum.test] [GOPROXY=https://a.test/go|https://b.test,direct GOSUMDB=sum.test+key] [d.test c.test:4873]" +
		"@team:registry=https://d.test/\nregistry=http://c.test:4873/\n"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestKeysInSettingsAreReplaced(t *testing.T) {
	s := &keySwaps{listen: func() (net.Listener, error) { return net.Listen("tcp", "127.0.0.1:0") }, replacements: map[string]string{}}
	settings := `{"p": {"a": {"key": "short", "url": "https://a.test/v1"}, "b": {"key": "{env:B}", "url": "https://b.test"}, "c": {"key": "no address"}}, "note": "a short text"}`
	s.account = &account{needs: Needs{Providers: []Provider{{Each: "p.@values", Key: "key", URL: "url"}}}, files: map[string]string{"s.json": settings}, env: []string{"B=from-the-environment"}}
	if err := s.serveProviders(t.Context()); err != nil {
		t.Fatal(err)
	}
	got := s.replacer().Replace(settings)
	if strings.Count(got, `"bloom-placeholder-`) != 2 || strings.Contains(got, ".test") || !strings.Contains(got, "no address") || !strings.Contains(got, "a short text") {
		t.Errorf("the agent would get %s", got)
	}
}

func TestEachKnownObstacleHasItsCure(t *testing.T) {
	for want, m := range map[string]machine{
		"apparmor_parser": {appArmor: true}, "seccomp=unconfined": {container: true, appArmor: true},
		"max_user_namespaces": {noNamespaces: true}, "unprivileged_userns_clone": {rootOnly: true}, "works for this user": {},
	} {
		if got := m.explain("bwrap: loopback: Failed RTM_NEWADDR\n").Error(); !strings.Contains(got, want) || !strings.Contains(got, "RTM_NEWADDR") {
			t.Errorf("%+v: %s", m, got)
		}
	}
}
