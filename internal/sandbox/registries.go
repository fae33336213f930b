package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"github.com/bloom/action/internal/sandbox/hosts"
	"github.com/bloom/action/internal/text/redact"
)

// registry is where one of the user's tools gets its packages.
type registry struct {
	rules hosts.Rules
	// variables and npmrc tell the same tool in the sandbox. They hold no password.
	variables []string
	npmrc     string
}

// knownRegistries has each tool's answer, since npm takes longer to give it than a sandbox takes to start.
var knownRegistries sync.Map

// askRegistry asks one of [hosts.Registries] for its settings.
func askRegistry(ctx context.Context, tool string) (registry, error) {
	if known, ok := knownRegistries.Load(tool); ok {
		return known.(registry), nil
	}
	args, read := []string{"env", "-json", "GOPROXY", "GOSUMDB", "GONOSUMDB", "GONOPROXY", "GOPRIVATE"}, goRegistry
	if tool == "npm" {
		args, read = []string{"config", "list", "--json"}, npmRegistry
	}
	cmd := exec.CommandContext(ctx, tool, args...)
	cmd.Dir = string(os.PathSeparator) // In the checkout, a file that an agent has landed could name any host.
	out, err := cmd.Output()
	var settings map[string]json.RawMessage
	if err == nil {
		err = json.Unmarshal(out, &settings)
	}
	if err != nil {
		return registry{}, fmt.Errorf("sandbox.hosts has %s, but `%[1]s %s` fails (%w); install it, or name the registry's host instead", tool, strings.Join(args, " "), err)
	}
	texts := map[string]string{}
	for name, value := range settings {
		var text string
		if json.Unmarshal(value, &text) == nil {
			texts[name] = text
		}
	}
	found := read(texts)
	knownRegistries.Store(tool, found)
	return found, nil
}

// allow adds the rule for an address, and returns the address without its user and password.
func (r *registry) allow(address string) string {
	address = redact.WithoutLogin(address)
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return address
	}
	u.User, r.rules = nil, append(r.rules, hosts.OfURL(u))
	return u.String()
}

func npmRegistry(settings map[string]string) (r registry) {
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if name == "registry" || strings.HasPrefix(name, "@") && strings.HasSuffix(name, ":registry") {
			r.npmrc += name + "=" + r.allow(settings[name]) + "\n"
		}
	}
	return r
}

func goRegistry(settings map[string]string) (r registry) {
	var proxies strings.Builder
	for rest := settings["GOPROXY"]; rest != ""; { // A comma and a bar both end an entry, and differ in when go tries the next.
		end := strings.IndexAny(rest+",", ",|")
		entry := strings.TrimSpace(rest[:end])
		if strings.Contains(entry, ".") && !strings.Contains(entry, "://") {
			entry = "https://" + entry
		}
		proxies.WriteString(r.allow(entry) + rest[end:min(end+1, len(rest))])
		rest = rest[min(end+1, len(rest)):]
	}
	settings["GOPROXY"] = proxies.String()
	// The checksum database is "off", a name with an optional key, or those and an address.
	if name, address, hasAddress := strings.Cut(settings["GOSUMDB"], " "); hasAddress {
		settings["GOSUMDB"] = name + " " + r.allow(address)
	} else if host, _, _ := strings.Cut(name, "+"); host != "off" {
		r.allow("https://" + host)
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		r.variables = append(r.variables, name+"="+settings[name])
	}
	return r
}
