package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/bloom/action/internal/sandbox/proxy"
)

// shortestKey is the length below which a key may well be an ordinary word, such as the "none" that a local model takes.
const shortestKey = 8

// keySwaps gives an agent a placeholder for each key, and an address in the sandbox for each provider.
type keySwaps struct {
	listen func() (net.Listener, error)
	// replacements has what the agent gets in place of each key and address.
	replacements map[string]string
	hasKey       bool
}

func (s *keySwaps) placeholderFor(key string) string {
	s.hasKey = true
	placeholder := cmp.Or(s.replacements[key], "bloom-placeholder-"+rand.Text())
	if len(key) >= shortestKey {
		s.replacements[key] = placeholder
	}
	return placeholder
}

// serve makes a provider reachable, and returns its address in the sandbox.
func (s *keySwaps) serve(ctx context.Context, address string, keys map[string]string) (string, error) {
	provider, err := parseProvider(address)
	if err != nil {
		return "", err
	}
	listener, err := s.listen()
	if err != nil {
		return "", err
	}
	proxy.Serve(ctx, listener, proxy.Model(provider, keys))
	return (&url.URL{Scheme: "http", Host: listener.Addr().String(), Path: provider.Path}).String(), nil
}

// serveModels serves the models that the environment has a key or an address for. It returns the variables and arguments that lead the CLI to them.
func (s *keySwaps) serveModels(ctx context.Context, models []Model, env []string) (variables, args []string, err error) {
	for _, model := range models {
		keys := map[string]string{}
		for _, name := range model.Keys {
			if key := lookUp(env, name); key != "" {
				placeholder := s.placeholderFor(key)
				keys[placeholder], variables = key, append(variables, name+"="+placeholder)
			}
		}
		chosen := lookUp(env, model.URLVariable)
		address := cmp.Or(chosen, model.URL)
		if address == "" || len(keys) == 0 && chosen == "" {
			continue
		}
		inside, err := s.serve(ctx, address, keys)
		if err != nil {
			return nil, nil, err
		}
		s.replacements[address] = inside
		if model.URLVariable != "" {
			variables = append(variables, model.URLVariable+"="+inside)
		}
		for _, arg := range model.Args {
			args = append(args, strings.ReplaceAll(arg, "{{url}}", inside))
		}
	}
	return variables, args, nil
}

// serveProviders serves the providers that the CLI's settings give an address for.
func (s *keySwaps) serveProviders(ctx context.Context, providers []Provider, settings, env []string) error {
	byAddress := map[string]map[string]string{}
	for _, provider := range providers {
		for _, document := range settings {
			for _, entry := range gjson.Get(document, provider.Each).Array() {
				address, written := entry.Get(provider.URL).Str, entry.Get(provider.Key)
				if _, err := parseProvider(address); err != nil {
					continue // The CLI knows the address by itself, so the key counts as a login.
				}
				if byAddress[address] == nil {
					byAddress[address] = map[string]string{}
				}
				key := written.Str
				if name, isReference := strings.CutPrefix(key, "{env:"); isReference {
					key = lookUp(env, strings.TrimSuffix(name, "}"))
				}
				if key != "" {
					placeholder := s.placeholderFor(key)
					byAddress[address][placeholder], s.replacements[written.Raw] = key, `"`+placeholder+`"`
				}
			}
		}
	}
	for address, keys := range byAddress {
		inside, err := s.serve(ctx, address, keys)
		if err != nil {
			return err
		}
		s.replacements[`"`+address+`"`] = `"` + inside + `"`
	}
	return nil
}

// replacer rewrites the text that goes into the sandbox. Where two replacements overlap, the longer wins.
func (s *keySwaps) replacer() *strings.Replacer {
	var pairs []string
	for _, old := range slices.SortedFunc(maps.Keys(s.replacements), func(a, b string) int { return len(b) - len(a) }) {
		pairs = append(pairs, old, s.replacements[old])
	}
	return strings.NewReplacer(pairs...)
}
