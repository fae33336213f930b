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
	*account
	// model is the one that the turn names, if any.
	model  string
	listen func() (net.Listener, error)
	// replacements has what the agent gets in place of each key and address.
	replacements map[string]string
	// variables and args lead the CLI to its providers.
	variables, args []string
	// hasKey says that the provider in use has a key, so that the CLI needs no login.
	hasKey bool
}

// add returns the placeholder for a key, and notes it among the keys of one provider.
func (s *keySwaps) add(keys proxy.Keys, key string) string {
	placeholder := cmp.Or(s.replacements[key], newPlaceholder())
	if len(key) >= shortestKey {
		s.replacements[key] = placeholder
	}
	keys[placeholder] = func() string { return key }
	return placeholder
}

func newPlaceholder() string { return "bloom-placeholder-" + rand.Text() }

// serve makes a provider reachable, and returns its address in the sandbox.
func (s *keySwaps) serve(ctx context.Context, address string, keys proxy.Keys) (string, error) {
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

// serveModels serves the models that the user has a key or an address for.
func (s *keySwaps) serveModels(ctx context.Context) error {
	for _, model := range s.needs.Models {
		keys, err := s.keysOf(ctx, model)
		if err != nil {
			return err
		}
		s.hasKey = s.hasKey || len(keys) > 0 && (model.Name == "" || strings.HasPrefix(s.model, model.Name+"/"))
		chosen := lookUp(s.env, model.URLVariable)
		address := cmp.Or(chosen, model.URL)
		if address == "" || len(keys) == 0 && chosen == "" {
			continue
		}
		inside, err := s.serve(ctx, address, keys)
		if err != nil {
			return err
		}
		s.replacements[address] = inside
		if model.URLVariable != "" {
			s.variables = append(s.variables, model.URLVariable+"="+inside)
		}
		for _, arg := range model.Args {
			s.args = append(s.args, strings.ReplaceAll(arg, "{{url}}", inside))
		}
	}
	return nil
}

// keysOf returns a model's keys, and gives the agent their placeholders.
func (s *keySwaps) keysOf(ctx context.Context, model Model) (keys proxy.Keys, err error) {
	keys = proxy.Keys{}
	for _, name := range model.Keys {
		if key := lookUp(s.env, name); key != "" {
			s.variables = append(s.variables, name+"="+s.add(keys, key))
		}
	}
	if command := s.keyCommand(model); command != "" && !s.hasAny(model.KeyCommand.Keys) {
		placeholder := newPlaceholder()
		keys[placeholder], err = keyFrom(ctx, command, s.env)
		for _, name := range model.KeyCommand.Keys {
			s.variables = append(s.variables, name+"="+placeholder)
		}
	}
	return keys, err
}

// findProviders returns the keys of the providers that the CLI's settings give an address for, by that address.
func (s *keySwaps) findProviders() map[string]proxy.Keys {
	var documents []string
	for name, content := range s.files {
		documents = append(documents, asJSON(name, content))
	}
	for _, name := range s.needs.Env {
		documents = append(documents, lookUp(s.env, name))
	}
	byAddress := map[string]proxy.Keys{}
	for _, provider := range s.needs.Providers {
		for _, document := range documents {
			s.addProviders(byAddress, provider, gjson.Parse(document))
		}
	}
	return byAddress
}

func (s *keySwaps) serveProviders(ctx context.Context) error {
	for address, keys := range s.findProviders() {
		inside, err := s.serve(ctx, address, keys)
		if err != nil {
			return err
		}
		s.replacements[`"`+address+`"`], s.replacements["'"+address+"'"] = `"`+inside+`"`, "'"+inside+"'"
	}
	return nil
}

// addProviders notes the address and the key of each provider in one document.
func (s *keySwaps) addProviders(byAddress map[string]proxy.Keys, provider Provider, document gjson.Result) {
	for name, entry := range document.Get(provider.Each).ForEach {
		address, written := entry.Get(provider.URL).Str, entry.Get(provider.Key)
		if _, err := parseProvider(address); err != nil {
			continue // The CLI knows the address by itself, so the key counts as a login.
		}
		if byAddress[address] == nil {
			byAddress[address] = proxy.Keys{}
		}
		keys, key := byAddress[address], written.Str
		if variable, isReference := strings.CutPrefix(key, "{env:"); isReference {
			key = lookUp(s.env, strings.TrimSuffix(variable, "}"))
		}
		if key != "" {
			s.replacements[written.Raw] = `"` + s.add(keys, key) + `"`
		} else if variable := entry.Get(provider.KeyVariable).Str; variable != "" && lookUp(s.env, variable) != "" {
			key = lookUp(s.env, variable)
			s.variables = append(s.variables, variable+"="+s.add(keys, key))
		}
		names := func(choice string) bool { return strings.HasPrefix(choice+"/", name.Str+"/") }
		s.hasKey = s.hasKey || key != "" && (provider.Chosen == "" || names(s.model) || names(document.Get(provider.Chosen).Str))
	}
}

// replacer rewrites the text that goes into the sandbox. Where two replacements overlap, the longer wins.
func (s *keySwaps) replacer() *strings.Replacer {
	var pairs []string
	for _, old := range slices.SortedFunc(maps.Keys(s.replacements), func(a, b string) int { return len(b) - len(a) }) {
		pairs = append(pairs, old, s.replacements[old])
	}
	return strings.NewReplacer(pairs...)
}
