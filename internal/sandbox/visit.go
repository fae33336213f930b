package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/bloom/action/internal/sandbox/hosts"
	"github.com/bloom/action/internal/sandbox/relay"
	"github.com/bloom/action/internal/system/confined"
	"github.com/bloom/action/internal/system/proc"
)

// Visit is an agent's turn in a sandbox. While it lasts, the sandbox can reach the agent's model and `bloom`.
type Visit struct {
	// Env is the agent's whole environment, and Args are for its command line. Neither holds a key.
	Env, Args []string

	box             *Box
	rules, unneeded hosts.Rules
	stop            func()
}

// Guest is an agent that is to be let in.
type Guest struct {
	Needs Needs
	// Env is the environment that it would have outside.
	Env []string
	// Bloom, if set, is the environment in which its `bloom` commands run outside. That fixes its task and its role.
	Bloom []string
}

// Admit prepares the sandbox for an agent. The caller must close the result.
func (b *Box) Admit(guest Guest) (_ *Visit, err error) {
	ctx, cancel := context.WithCancel(b.serving)
	v := &Visit{box: b, stop: cancel}
	defer func() {
		if err != nil {
			v.stop()
		}
	}()
	needs := guest.Needs
	files, err := readSettings(needs.Files)
	if err != nil {
		return nil, err
	}
	if err := addSettings(files, needs.Models, guest.Env); err != nil {
		return nil, err
	}
	swaps := &keySwaps{listen: func() (net.Listener, error) { return b.shim.Listen("tcp", "127.0.0.1:0") }, replacements: map[string]string{}}
	given, args, err := swaps.serveModels(ctx, needs.Models, guest.Env)
	if err != nil {
		return nil, err
	}
	settings := slices.Collect(maps.Values(files))
	for _, name := range needs.Env {
		settings = append(settings, lookUp(guest.Env, name))
	}
	if err := swaps.serveProviders(ctx, needs.Providers, settings, guest.Env); err != nil {
		return nil, err
	}
	var login Login
	if !swaps.hasKey {
		login = needs.Login
	}
	hide := swaps.replacer()
	for _, entry := range b.environ(guest.Env, slices.Concat(needs.Env, login.Env)) {
		name, value, _ := strings.Cut(entry, "=")
		v.Env = append(v.Env, name+"="+hide.Replace(value))
	}
	v.Env, v.Args = append(v.Env, given...), args
	errs := []error{copyLogin(b.policy.Home, login.Files)}
	for name, content := range files {
		errs = append(errs, confined.Dir(b.policy.Home).WriteFile(name, []byte(hide.Replace(content)), 0o600))
	}
	var rulesErr, unneededErr error
	v.rules, rulesErr = parseHosts(slices.Concat(needs.Hosts, login.Hosts))
	v.unneeded, unneededErr = parseHosts(needs.Unneeded)
	if err := errors.Join(append(errs, rulesErr, unneededErr, v.relayBloom(ctx, guest.Bloom))...); err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.visit = v
	return v, nil
}

func (v *Visit) relayBloom(ctx context.Context, env []string) error {
	if env == nil {
		return nil
	}
	listener, err := v.box.shim.Listen("unix", relay.InSandbox.Socket)
	if err != nil {
		return err
	}
	stopRelay := relay.Serve(ctx, listener, relay.InSandbox.Secret, relay.Bloom(v.box.policy.Bloom, "/", env, relay.FromSandbox))
	stopModels := v.stop
	v.stop = func() {
		stopModels()
		stopRelay()
	}
	return nil
}

// Run implements [proc.Launcher] for a command whose environment was built on [Visit.Env].
func (v *Visit) Run(ctx context.Context, spec proc.Spec) (int, error) { return v.box.run(ctx, spec) }

// Close takes the model and `bloom` away again.
func (v *Visit) Close() {
	v.stop()
	v.box.mu.Lock()
	defer v.box.mu.Unlock()
	v.box.visit = nil
}

// readSettings returns the content of those of the files in the user's HOME that exist.
func readSettings(names []string) (map[string]string, error) {
	files := map[string]string{}
	for _, name := range names {
		content, err := os.ReadFile(filepath.Join(userHome(), name))
		if err == nil {
			files[name] = string(content)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return files, nil
}

// addSettings puts into the files the settings of each model that the environment has a key for.
func addSettings(files map[string]string, models []Model, env []string) (err error) {
	for _, model := range models {
		hasKey := slices.ContainsFunc(model.Keys, func(name string) bool { return lookUp(env, name) != "" })
		for _, s := range model.Settings {
			if !hasKey || gjson.Get(files[s.File], s.Path).Exists() {
				continue
			}
			if files[s.File], err = sjson.Set(files[s.File], s.Path, s.Value); err != nil {
				return fmt.Errorf("set %s in the sandbox's copy of %s: %w", s.Path, s.File, err)
			}
		}
	}
	return nil
}

// copyLogin copies a login into the sandbox's HOME, unless the CLI has renewed the copy since. Nothing is ever copied back.
func copyLogin(home string, names []string) error {
	files, err := readSettings(names)
	for name, content := range files {
		original, originalErr := os.Stat(filepath.Join(userHome(), name))
		copied, copyErr := confined.Dir(home).Lstat(name)
		if originalErr != nil || copyErr != nil || !copied.ModTime().After(original.ModTime()) {
			err = errors.Join(err, confined.Dir(home).WriteFile(name, []byte(content), 0o600))
		}
	}
	return err
}
