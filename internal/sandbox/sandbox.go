// Package sandbox runs commands so that they can reach only some files and some hosts.
//
// It uses the system's bubblewrap. A [Box] has no network of its own: whatever it may reach, the
// runner serves on listeners inside it. docs/sandbox.md describes it for users.
package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/bloom/action/internal/sandbox/hosts"
	"github.com/bloom/action/internal/sandbox/proxy"
	"github.com/bloom/action/internal/sandbox/shim"
	"github.com/bloom/action/internal/system/proc"
)

// Policy says what the commands in a sandbox can reach, beyond the system's folders and the toolchains on PATH.
type Policy struct {
	// Bloom is the path of the bloom binary.
	Bloom string
	// Home is the commands' HOME, and Cache is where their tools keep downloads. Both are writable, and made if need be.
	Home, Cache string
	// Read and Write are files and folders. Those that do not exist are passed over.
	Read, Write []string
	// Fixed stay read-only, and in place, although they are inside a writable folder.
	Fixed []string
	// Private are folders that no entry of PATH may bring in, such as the user's checkout.
	Private []string
	// Hosts has what [hosts.Parse] reads, and the words of [hosts.Registries].
	Hosts []string
	// Env names the variables to let in, beyond the usual ones. A * stands for any text.
	Env []string
}

const (
	// maxRefusals keeps a scan of many hosts from filling the task's record.
	maxRefusals = 20
	closeWait   = 5 * time.Second
)

// Box is a running sandbox. It is a [proc.Launcher], and is safe for concurrent use.
type Box struct {
	policy Policy
	shim   *shim.Client
	bwrap  *os.Process
	exited chan struct{}
	// serving lasts until the box is closed.
	serving context.Context //nolint:containedctx // It is the box's lifetime, not a call's.
	cancel  context.CancelFunc
	// variables are set for every command.
	variables []string
	rules     hosts.Rules

	mu      sync.Mutex
	visit   *Visit
	refused []string
}

// Start starts a sandbox. It ends when it is closed, or when this process does.
func Start(ctx context.Context, policy Policy) (*Box, error) {
	program, err := findBubblewrap()
	if err != nil {
		return nil, err
	}
	b := &Box{policy: policy, exited: make(chan struct{})}
	settings, err := b.readHosts(ctx)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.MkdirAll(policy.Home, 0o700), os.MkdirAll(policy.Cache, 0o700)); err != nil {
		return nil, err
	}
	files := mountsFor(policy, os.Getenv("PATH"))
	if err := prepareHome(policy, files, settings); err != nil {
		return nil, fmt.Errorf("prepare the sandbox's HOME, %s: %w", policy.Home, err)
	}
	var complaint bytes.Buffer
	if err := b.launch(program, files.args(), &complaint); err != nil {
		return nil, err
	}
	if err := b.serveNetwork(settings); err != nil {
		b.Close()
		if errors.Is(err, shim.ErrGone) {
			return nil, obstacleIn(complaint.String())
		}
		return nil, err
	}
	return b, nil
}

func (b *Box) launch(program string, mounts []string, complaint *bytes.Buffer) error {
	client, control, err := shim.NewClient()
	if err != nil {
		return err
	}
	defer control.Close()
	// As process 1 the shim takes every other process with it when it ends, and bubblewrap waits for that.
	isolation := []string{"--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL", "--die-with-parent", "--new-session", "--as-pid-1"}
	cmd := exec.Command(program, slices.Concat(isolation, mounts, []string{"--chdir", "/", bloomInside, shimArgument})...)
	cmd.Env, cmd.Stderr, cmd.ExtraFiles = []string{}, complaint, []*os.File{control}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Ctrl-C is for the runner, which stops the commands in good order.
	if err := cmd.Start(); err != nil {
		client.Close()
		return err
	}
	b.shim, b.bwrap = client, cmd.Process
	b.serving, b.cancel = context.WithCancel(context.Background())
	go func() {
		_ = cmd.Wait() // If it has failed, the shim does not answer.
		close(b.exited)
	}()
	return nil
}

// readHosts turns the policy's hosts into rules, and returns the settings that point tools at their registries.
func (b *Box) readHosts(ctx context.Context) (settings registry, err error) {
	for _, host := range b.policy.Hosts {
		if slices.Contains(hosts.Registries(), host) {
			found, err := askRegistry(ctx, host)
			if err != nil {
				return settings, err
			}
			b.rules = append(b.rules, found.rules...)
			settings.variables, settings.npmrc = append(settings.variables, found.variables...), settings.npmrc+found.npmrc
			continue
		}
		rule, err := hosts.Parse(host)
		if err != nil {
			return settings, fmt.Errorf("sandbox.hosts: %w", err)
		}
		b.rules = append(b.rules, rule)
	}
	return settings, nil
}

// serveNetwork starts the proxy, and gives each allowed server of this machine its own port inside.
func (b *Box) serveNetwork(settings registry) error {
	var forwarded []int
	for _, rule := range b.rules {
		if !rule.Loopback() || slices.Contains(forwarded, rule.Port) {
			continue
		}
		inside := rule.String()
		if rule.Host == "localhost" {
			inside = net.JoinHostPort("127.0.0.1", strconv.Itoa(rule.Port))
		}
		listener, err := b.shim.Listen("tcp", inside)
		if err != nil {
			return fmt.Errorf("let the sandbox reach %s: %w", rule, err)
		}
		proxy.Forward(b.serving, listener, rule.String())
		forwarded = append(forwarded, rule.Port)
	}
	listener, err := b.shim.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	network := &proxy.Proxy{Rules: b.currentRules, Refused: b.noteRefusal, Admit: b.admitTunnel}
	proxy.Serve(b.serving, listener, network)
	b.variables = ownVariables(b.policy, listener.Addr().String())
	for _, variable := range settings.variables {
		if list, isProxies := strings.CutPrefix(variable, "GOPROXY="); isProxies {
			if list, err = b.mirrorGoProxies(network, list); err != nil {
				return err
			}
			variable = "GOPROXY=" + list
		}
		b.variables = append(b.variables, variable)
	}
	return nil
}

// mirrorGoProxies puts a mirror before each server in a GOPROXY list. The server stays in the list, since go sends a password only there.
func (b *Box) mirrorGoProxies(network *proxy.Proxy, list string) (_ string, err error) {
	list = regexp.MustCompile(`https?://[^,|]+`).ReplaceAllStringFunc(list, func(entry string) string {
		address, parseErr := url.Parse(entry)
		listener, listenErr := b.shim.Listen("tcp", "127.0.0.1:0")
		if err = errors.Join(err, parseErr, listenErr); err != nil {
			return entry
		}
		proxy.Serve(b.serving, listener, network.Mirror(address))
		return "http://" + listener.Addr().String() + "|" + entry
	})
	return list, err
}

func (b *Box) admitTunnel(ctx context.Context, host string) (context.Context, error) {
	b.mu.Lock()
	visit := b.visit
	b.mu.Unlock()
	if visit == nil || !slices.Contains(visit.login.renewalHosts, host) {
		return ctx, nil
	}
	return visit.login.admit(ctx, visit.serving)
}

func (b *Box) currentRules() hosts.Rules {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.visit != nil {
		return slices.Concat(b.rules, b.visit.rules)
	}
	return b.rules
}

func (b *Box) noteRefusal(needed hosts.Rule) {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, malformed := hosts.Parse(needed.String())
	harmless := b.visit != nil && b.visit.unneeded.Allow(needed.Host, needed.Port)
	if malformed == nil && !harmless && len(b.refused) < maxRefusals && !slices.Contains(b.refused, needed.String()) {
		b.refused = append(b.refused, needed.String())
	}
}

// Refused returns the hosts that have been asked for and not allowed, as they would be written in a plan.
func (b *Box) Refused() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.refused)
}

// Home is the commands' HOME, which has the same path outside.
func (b *Box) Home() string { return b.policy.Home }

// Run implements [proc.Launcher]. The command gets only those of its variables that the policy lets in.
func (b *Box) Run(ctx context.Context, spec proc.Spec) (int, error) {
	if spec.Env == nil {
		spec.Env = os.Environ()
	}
	spec.Env = b.environ(spec.Env, nil)
	return b.run(ctx, spec)
}

func (b *Box) run(ctx context.Context, spec proc.Spec) (int, error) {
	if started := spec.Started; started != nil {
		spec.Started = func(int) { started(b.bwrap.Pid) }
	}
	return b.shim.Run(ctx, spec)
}

// Close returns when every process in the sandbox has ended.
func (b *Box) Close() {
	b.cancel()
	b.shim.Close()
	select {
	case <-b.exited:
	case <-time.After(closeWait):
		_ = b.bwrap.Kill() // The process may have ended just now.
		<-b.exited
	}
}
