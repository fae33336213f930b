package worktree

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bloom/action/internal/sandbox"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/redact"
)

// sandboxSettings is the user's git configuration, as a sandboxed tree needs it.
type sandboxSettings struct {
	// config stands in for all of the user's own files, none of which the sandbox can read.
	config []git.Setting
	// files are those that it names.
	files []string
	// previousHooks is the folder of the hooks that Bloom's own pass on to.
	previousHooks string
	partial       bool
}

// sandboxedKeys are the starts of the keys that shape a commit or a checkout. Others may hold a password, and stay outside.
var sandboxedKeys = strings.Fields(`
	user.name user.email author. committer. init.defaultbranch i18n. commit.cleanup trailer. filter. merge. diff. rebase. pull. apply. hook. hooks. transcrypt.
	core.autocrlf core.eol core.filemode core.ignorecase core.symlinks core.whitespace core.precomposeunicode core.commentchar core.quotepath core.checkroundtripencoding`)

func settingsForSandbox(all []git.Setting) sandboxSettings {
	var s sandboxSettings
	xdg := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), sandbox.ExpandHome("~/.config")), "git")
	files := map[string]string{"core.excludesfile": filepath.Join(xdg, "ignore"), "core.attributesfile": filepath.Join(xdg, "attributes")}
	for _, setting := range all {
		key := setting.Key
		isRemote, field := strings.HasPrefix(key, "remote."), path.Ext(key)
		switch {
		case files[key] != "":
			files[key] = sandbox.ExpandHome(setting.Value)
		case key == "bloom.previoushookspath":
			s.previousHooks = sandbox.ExpandHome(setting.Value)
		case key == "extensions.partialclone" || isRemote && field == ".promisor":
			s.partial = true
		case isRemote && field == ".url":
			s.config = append(s.config, git.Setting{Key: key, Value: redact.WithoutLogin(setting.Value)})
		case isRemote && field == ".fetch", slices.ContainsFunc(sandboxedKeys, func(start string) bool { return strings.HasPrefix(key, start) }):
			s.config = append(s.config, setting)
		}
	}
	for _, key := range []string{"core.excludesfile", "core.attributesfile"} {
		s.config = append(s.config, git.Setting{Key: key, Value: files[key]})
		if filepath.IsAbs(files[key]) {
			s.files = append(s.files, files[key])
		}
	}
	s.config = append(s.config, unsigned...)
	return s
}

// unsigned is for a tree that cannot reach the user's key. Its commits are signed at sealing.
var unsigned = []git.Setting{{Key: "commit.gpgsign", Value: "false"}, {Key: "tag.gpgsign", Value: "false"}}
