package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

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
	login           *login
	// serving lasts until stop is called.
	serving context.Context //nolint:containedctx // It is the visit's lifetime, not a call's.
	stop    func()
}

// Guest is an agent that is to be let in.
type Guest struct {
	Needs Needs
	// Env is the environment that it would have outside.
	Env []string
	// Model is the one that its turn names, if any.
	Model string
	// Bloom, if set, is the environment in which its `bloom` commands run outside. That fixes its task and its role.
	Bloom []string
}

// Admit prepares the sandbox for an agent. The caller must close the result.
func (b *Box) Admit(guest Guest) (_ *Visit, err error) {
	ctx, cancel := context.WithCancel(b.serving)
	v := &Visit{box: b, serving: ctx, stop: cancel}
	defer func() {
		if err != nil {
			v.stop()
		}
	}()
	a, err := readAccount(guest.Needs, guest.Env)
	if err != nil {
		return nil, err
	}
	swaps := &keySwaps{
		account: a, model: guest.Model, replacements: map[string]string{},
		listen: func() (net.Listener, error) { return b.shim.Listen("tcp", "127.0.0.1:0") },
	}
	if err := errors.Join(swaps.serveModels(ctx), swaps.serveProviders(ctx)); err != nil {
		return nil, err
	}
	var given Login
	if !swaps.hasKey {
		given = a.needs.Login
	}
	hide := swaps.replacer()
	for _, entry := range b.environ(a.env, slices.Concat(a.needs.Env, given.Env)) {
		name, value, _ := strings.Cut(entry, "=")
		v.Env = append(v.Env, name+"="+hide.Replace(value))
	}
	v.Env, v.Args = append(v.Env, swaps.variables...), swaps.args
	v.login = &login{home: confined.Dir(b.policy.Home), renewalHosts: given.RenewalHosts, hide: hide.Replace}
	loginHosts, err := v.copyFiles(a, given)
	var rulesErr, unneededErr error
	v.rules, rulesErr = parseHosts(slices.Concat(a.needs.Hosts, loginHosts))
	v.unneeded, unneededErr = parseHosts(a.needs.Unneeded)
	if err := errors.Join(err, rulesErr, unneededErr, v.relayBloom(ctx, guest.Bloom)); err != nil {
		return nil, err
	}
	go v.login.watch(ctx)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.visit = v
	return v, nil
}

// copyFiles makes the sandbox's HOME have the user's settings and the given login, and none from an earlier turn. It returns the login's hosts.
func (v *Visit) copyFiles(a *account, given Login) (loginHosts []string, err error) {
	for _, name := range slices.Concat(a.needs.Files, a.needs.Login.Files) {
		if content, exists := a.files[name]; exists {
			err = errors.Join(err, v.login.home.WriteFile(name, []byte(v.login.hide(content)), 0o600))
		} else {
			_ = v.login.home.RemoveAll(name) // This fails for a folder that the plan links to the user's own, which has no such file.
		}
	}
	loginHosts = slices.Clone(given.Hosts)
	for _, name := range given.Files {
		content, addErr := v.login.add(name, a.source(name))
		for entry := range gjson.Parse(content).Map() {
			loginHosts = append(loginHosts, given.HostsFor[entry]...)
		}
		err = errors.Join(err, addErr)
	}
	return loginHosts, err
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

// Close takes the model, the login and `bloom` away again. It reports whether somebody else has renewed the
// login during the turn, which may have made the agent's copy useless. The error is for a renewal that could not be saved.
func (v *Visit) Close() (loginReplaced bool, err error) {
	if loginReplaced, err = v.login.finish(); err != nil {
		err = fmt.Errorf("its login was renewed in the sandbox and cannot be saved, so sign in again: %w", err)
	}
	v.stop()
	v.box.mu.Lock()
	defer v.box.mu.Unlock()
	v.box.visit = nil
	return loginReplaced, err
}
