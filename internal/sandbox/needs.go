package sandbox

import (
	"errors"
	"fmt"
	"maps"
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
	// MovedBy has, for a folder in HOME, the variable that tells the CLI to use another. Files are then copied from there.
	MovedBy map[string]string `yaml:"moved_by"`
	// EnvFrom are settings that stand for variables. They count as if they were in the user's environment.
	EnvFrom []EnvSource `yaml:"env_from"`
	// Refuses are the ways of signing in that cannot work in a sandbox.
	Refuses []Refusal `yaml:"refuses"`
	// Read names folders that the program needs, if it is not installed in one of the usual ways.
	Read []string `yaml:"read"`
	// Login is given only if no key is found.
	Login Login `yaml:"login"`
}

// Model is a provider whose key the CLI takes from the environment.
type Model struct {
	// Keys are the variables that may hold a key.
	Keys []string `yaml:"keys"`
	// KeyCommand is a setting with a command that prints a key. The runner runs it, if none of its variables has a key.
	KeyCommand KeyCommand `yaml:"key_command"`
	// Name is for a CLI with several providers, whose models are called Name/model. The key is then a reason to withhold the login only for those.
	Name string `yaml:"name"`
	// URL is the provider's address, unless the user has set URLVariable.
	URL string `yaml:"url"`
	// URLVariable, and {{url}} in Args, tell the CLI the address of the runner's proxy.
	URLVariable string   `yaml:"url_variable"`
	Args        []string `yaml:"args"`
	// Settings are for a CLI that must be told to use a key once it has an address. They apply only if there is a key.
	Settings []Setting `yaml:"settings"`
}

// Place is a value in a file of the user's HOME, which holds JSON, TOML or, if its name is .env, variables.
type Place struct {
	File string `yaml:"file"`
	// Path is in GJSON. If it is empty, the value is the whole file.
	Path string `yaml:"path"`
}

// KeyCommand is where a command for a key is set, and the variables in which the CLI takes that key.
type KeyCommand struct {
	In   Place    `yaml:"in"`
	Keys []string `yaml:"keys"`
}

// EnvSource is an object of variables in the CLI's settings, or the value of one Variable.
type EnvSource struct {
	In       Place  `yaml:"in"`
	Variable string `yaml:"variable"`
	// Overrides says that it counts even if the user's environment has the variable.
	Overrides bool `yaml:"overrides"`
}

// Refusal is a way of signing in that cannot work in a sandbox. It applies if all the conditions that it gives hold.
type Refusal struct {
	// Variable is one that is turned on.
	Variable string `yaml:"variable"`
	// In is a setting that has one of the values in Is.
	In Place    `yaml:"in"`
	Is []string `yaml:"is"`
	// NoCredential says that Bloom has found no key, address or login to give the CLI.
	NoCredential bool `yaml:"no_credential"`
	// Reason follows "it cannot work in the sandbox, since", and says what to do.
	Reason string `yaml:"reason"`
}

// Setting is a value for the sandbox's copy of a JSON file, unless the user has set one.
type Setting struct {
	File string `yaml:"file"`
	// Path has the keys that lead to the value, with dots between them.
	Path  string `yaml:"path"`
	Value string `yaml:"value"`
}

// Provider finds the providers whose key and address stand side by side in the CLI's settings.
type Provider struct {
	// Each is the path, in GJSON, of a list or a map of objects, in any of the copied files or variables.
	Each string `yaml:"each"`
	// Key and URL are the names of two of their fields.
	Key string `yaml:"key"`
	URL string `yaml:"url"`
	// KeyVariable is the field, if there is one, that names a variable with the key.
	KeyVariable string `yaml:"key_variable"`
	// Chosen is the path of the setting that names the provider in use, alone or before a slash.
	// If it is given, the key of another provider is no reason to withhold the login.
	Chosen string `yaml:"chosen"`
}

// Login is what the CLI needs for a subscription. Unlike a key, the agent can read it.
type Login struct {
	Files []string `yaml:"files"`
	Env   []string `yaml:"env"`
	Hosts []string `yaml:"hosts"`
	// HostsFor has the hosts for each entry that a login's file may have, if it holds the logins of several providers.
	HostsFor map[string][]string `yaml:"hosts_for"`
	// RenewalHosts are those of the hosts that only renew logins. One sandbox at a time may reach them.
	RenewalHosts []string `yaml:"renewal_hosts"`
}

// Check returns the first mistake in the needs.
func (n *Needs) Check() error {
	if _, err := parseHosts(slices.Concat(n.Hosts, n.Unneeded, n.Login.Hosts, slices.Concat(slices.Collect(maps.Values(n.Login.HostsFor))...))); err != nil {
		return err
	}
	for _, name := range slices.Concat(n.Files, n.Login.Files) {
		if !filepath.IsLocal(name) || name[0] == '~' {
			return fmt.Errorf("%q is not a path from HOME, such as .config/agent/settings.json", name)
		}
	}
	if slices.ContainsFunc(n.Refuses, func(r Refusal) bool { return r.Reason == "" }) {
		return errors.New("each of refuses needs a reason")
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
