// Package config reads bloom.config.yaml and ~/.bloom/config.yaml. Neither is required.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/files/yamlfile"
	"github.com/bloom/action/internal/text/suggest"
)

// FileName is the workspace's configuration, at the root of its repository.
const FileName = "bloom.config.yaml"

// The values of keys that are left out.
const (
	DefaultLease    = 5 * time.Minute
	DefaultProtocol = "ssh"
	DefaultAgent    = "claude"
)

const minLease = 100 * time.Millisecond

// Workspace is bloom.config.yaml.
type Workspace struct {
	// Version is accepted because older files have it.
	Version int                  `yaml:"version"`
	Remote  string               `yaml:"remote"`
	Refs    RefsMode             `yaml:"refs"`
	Lease   yamlfile.Duration    `yaml:"lease"`
	Forge   Forge                `yaml:"forge"`
	Repos   []Repo               `yaml:"repos"`
	Agents  map[string]yaml.Node `yaml:"agents"`
	// Defaults is the key as it is written, and DefaultsText what every plan and job inherits from it.
	Defaults     *yaml.Node `yaml:"defaults"`
	DefaultsText string
	Origin       yamlfile.Origin
}

// Forge says what a remote's address cannot about the host of its pull requests.
type Forge struct {
	Kind   ForgeKind `yaml:"kind"`
	APIURL string    `yaml:"api_url"`
	// Issue has runners outside GitHub Actions post in an issue the questions that have no pull request.
	Issue bool `yaml:"issue"`
}

// ForgeKind is github, gitea or forgejo.
type ForgeKind string

// UnmarshalText implements encoding.TextUnmarshaler.
func (k *ForgeKind) UnmarshalText(text []byte) error {
	if *k = ForgeKind(strings.ToLower(string(text))); *k != "github" && *k != "gitea" && *k != "forgejo" {
		return fmt.Errorf("%q is not github, gitea or forgejo", text)
	}
	return nil
}

// Repo is a repository that tasks can name.
type Repo struct {
	Name string `yaml:"name"`
	URL  string `yaml:"url"`
	// DefaultBranch and AddedAt are accepted because older files have them.
	DefaultBranch string `yaml:"defaultBranch"`
	AddedAt       string `yaml:"addedAt"`
	Origin        yamlfile.Origin
}

// RefsMode says how Bloom's refs travel to the remote.
type RefsMode string

// The modes.
const (
	CustomRefs RefsMode = "custom"
	BranchRefs RefsMode = "branches"
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *RefsMode) UnmarshalText(text []byte) error {
	if *m = RefsMode(strings.ToLower(string(text))); *m != CustomRefs && *m != BranchRefs {
		return fmt.Errorf("%q is neither %s nor %s", text, CustomRefs, BranchRefs)
	}
	return nil
}

// ParseWorkspace reads bloom.config.yaml, and lays the BLOOM_* variables over it.
func ParseWorkspace(name string, data []byte) (Workspace, yamlfile.Problems) {
	var w Workspace
	file := yamlfile.Parse(name, data)
	yamlfile.Decode(file, file.Root, &w)
	for _, key := range file.Unknown {
		if key.Name == "sandbox" {
			file.Errorf(key.Line, "sandbox has no effect here; move it to defaults, or to %s", UserFile())
		}
	}
	file.Unknown = nil
	w.DefaultsText = plan.ReadDefaults(file, w.Defaults)
	seen := map[string]bool{}
	for _, repo := range w.Repos {
		switch {
		case !filepath.IsLocal(repo.Name) || repo.Name == "." || strings.Contains(repo.Name, "/"):
			file.Errorf(repo.Origin.Line(), "a repository needs a name that can be a folder's, not %q", repo.Name)
		case seen[repo.Name]:
			file.Errorf(repo.Origin.Line(), "the repository %q is listed twice; remove one", repo.Name)
		}
		seen[repo.Name] = true
	}
	if remote, set := os.LookupEnv("BLOOM_REMOTE"); set {
		w.Remote = remote
	}
	for variable, parse := range map[string]func([]byte) error{"BLOOM_REFS": w.Refs.UnmarshalText, "BLOOM_LEASE": w.Lease.UnmarshalText} {
		if value := os.Getenv(variable); value != "" {
			if err := parse([]byte(value)); err != nil {
				file.Errorf(1, "$%s, which overrides this file: %v", variable, err)
			}
		}
	}
	w.Remote, w.Refs, w.Lease = strings.TrimSpace(w.Remote), cmp.Or(w.Refs, CustomRefs), cmp.Or(w.Lease, yamlfile.Duration(DefaultLease))
	if time.Duration(w.Lease) < minLease {
		file.Errorf(max(1, w.Origin.LineOf("lease")), "lease must be at least %v", minLease)
	}
	return w, file.Problems
}

// User is ~/.bloom/config.yaml.
type User struct {
	GitProtocol string               `yaml:"gitProtocol"`
	Agent       AgentPreferences     `yaml:"agent"`
	Agents      map[string]yaml.Node `yaml:"agents"`
	// Notify is a shell command that runs when a person is needed.
	Notify string `yaml:"notify"`
	// Sandbox, if set, applies to every task, whatever its plan says.
	Sandbox *plan.Sandbox `yaml:"sandbox"`
	// Guard adds to every task's, or turns it off. BLOOM_GUARD takes its place.
	Guard  *plan.Guard `yaml:"guard"`
	Origin yamlfile.Origin
}

// AgentPreferences choose agents and models where a task does not.
type AgentPreferences struct {
	DefaultInteractive    string            `yaml:"defaultInteractive"`
	DefaultNonInteractive string            `yaml:"defaultNonInteractive"`
	ByName                map[string]Models `yaml:",inline"`
}

// Models are one agent's models.
type Models struct {
	DefaultModel string   `yaml:"defaultModel"`
	Models       []string `yaml:"models"`
}

// Home is the folder for the user's configuration.
func Home() string {
	if home := os.Getenv("BLOOM_HOME"); home != "" {
		return home
	}
	if home, err := os.UserHomeDir(); err == nil {
		return filepath.Join(home, ".bloom")
	}
	return filepath.Join(os.TempDir(), fmt.Sprintf("bloom-%d", os.Getuid()))
}

// UserFile is the path of the user's configuration.
func UserFile() string { return filepath.Join(Home(), "config.yaml") }

// ParseUser reads the user's configuration.
func ParseUser(name string, data []byte) (User, yamlfile.Problems) {
	var u User
	file := yamlfile.Parse(name, data)
	yamlfile.Decode(file, file.Root, &u)
	if u.GitProtocol = strings.ToLower(strings.TrimSpace(u.GitProtocol)); u.GitProtocol != "" && u.GitProtocol != "ssh" && u.GitProtocol != "https" {
		file.Errorf(u.Origin.LineOf("gitProtocol"), "gitProtocol: %q is neither ssh nor https", u.GitProtocol)
	}
	u.Sandbox, u.Guard = plan.SettleSandbox(file, u.Origin, u.Sandbox), plan.SettleGuard(file, u.Origin, u.Guard)
	for _, key := range file.Unknown {
		if key.Name != "sandbox" && suggest.OneSlip(key.Name, "sandbox") {
			file.Errorf(key.Line, "%q looks like a misspelling of %q, and no agent must run without that; correct or remove it", key.Name, "sandbox")
		}
	}
	return u, file.Problems
}

// ReadOptional returns a file's content, or nil if there is no such file.
func ReadOptional(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > yamlfile.MaxSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB; split it", path, yamlfile.MaxSize>>20)
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// DefaultsIn returns what plans inherit from a version of bloom.config.yaml.
func DefaultsIn(data []byte) (string, error) {
	w, problems := ParseWorkspace(FileName, data)
	return w.DefaultsText, problems.Err()
}
