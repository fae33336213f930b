package sandbox

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"

	"github.com/bloom/action/internal/sandbox/hosts"
)

// Needs is what an agent's CLI must have in a sandbox. It is the `sandbox` key of the agent's definition.
type Needs struct {
	// Models and Providers say where the CLI takes a key and an address from. The runner keeps those keys.
	Models    []Model    `yaml:"models"`
	Providers []Provider `yaml:"providers"`
	// Hosts are allowed during its turns. Unneeded are refused with no warning, since it works without them.
	Hosts    []string `yaml:"hosts"`
	Unneeded []string `yaml:"unneeded_hosts"`
	// Env names variables to let in, and Files names settings to copy from the user's HOME.
	Env   []string `yaml:"env"`
	Files []string `yaml:"files"`
	// Read names folders that the program needs, if it is not installed in one of the usual ways.
	Read []string `yaml:"read"`
	// Login is given only if no key is found.
	Login Login `yaml:"login"`
}

// Model is a provider whose key the CLI takes from the environment.
type Model struct {
	// Keys are the variables that may hold a key.
	Keys []string `yaml:"keys"`
	// URL is the provider's address, unless the user has set URLVariable.
	URL string `yaml:"url"`
	// URLVariable, and {{url}} in Args, tell the CLI the address of the runner's proxy.
	URLVariable string   `yaml:"url_variable"`
	Args        []string `yaml:"args"`
	// Settings are for a CLI that must be told to use a key once it has an address. They apply only if there is a key.
	Settings []Setting `yaml:"settings"`
}

// Setting is a value for the sandbox's copy of a JSON file, unless the user has set one.
type Setting struct {
	File string `yaml:"file"`
	// Path has the keys that lead to the value, with dots between them.
	Path  string `yaml:"path"`
	Value string `yaml:"value"`
}

// Provider finds the providers whose key and address stand side by side in the CLI's JSON settings.
type Provider struct {
	// Each is the path, in GJSON, of a list of objects, in any of the copied files or variables.
	Each string `yaml:"each"`
	// Key and URL are the names of two of their fields.
	Key string `yaml:"key"`
	URL string `yaml:"url"`
}

// Login is what the CLI needs for a subscription. Unlike a key, the agent can read it.
type Login struct {
	Files []string `yaml:"files"`
	Env   []string `yaml:"env"`
	Hosts []string `yaml:"hosts"`
}

// Check returns the first mistake in the needs.
func (n *Needs) Check() error {
	if _, err := parseHosts(slices.Concat(n.Hosts, n.Unneeded, n.Login.Hosts)); err != nil {
		return err
	}
	for _, name := range slices.Concat(n.Files, n.Login.Files) {
		if !filepath.IsLocal(name) || name[0] == '~' {
			return fmt.Errorf("%q is not a path from HOME, such as .config/agent/settings.json", name)
		}
	}
	for _, model := range n.Models {
		if slices.ContainsFunc(model.Settings, func(s Setting) bool { return !slices.Contains(n.Files, s.File) || s.Path == "" }) {
			return errors.New("each of a model's settings needs a path, and a file that is among the files")
		}
		if model.URL == "" && model.URLVariable == "" {
			return fmt.Errorf("the model with the keys %v needs a url or a url_variable", model.Keys)
		}
		if _, err := parseProvider(model.URL); model.URL != "" && err != nil {
			return err
		}
	}
	if slices.ContainsFunc(n.Providers, func(p Provider) bool { return p.Each == "" || p.Key == "" || p.URL == "" }) {
		return fmt.Errorf("each of providers needs %q, %q and %q", "each", "key", "url")
	}
	return nil
}

func parseHosts(written []string) (rules hosts.Rules, err error) {
	for _, host := range written {
		rule, err := hosts.Parse(host)
		if err != nil {
			return nil, err
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

func parseProvider(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("%q is not the address of a model, such as https://api.example.com/v1", address)
	}
	return u, nil
}
