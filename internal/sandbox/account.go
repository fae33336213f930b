package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/BurntSushi/toml"
	"github.com/joho/godotenv"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// account is how the user's CLI signs in outside the sandbox, as its environment and its settings say.
type account struct {
	needs Needs
	// env includes the variables that the settings give.
	env []string
	// files has the content of those of the settings to copy that exist, by their names in HOME.
	files map[string]string
}

func readAccount(needs Needs, env []string) (*account, error) {
	a := &account{needs: needs, env: slices.Clone(env), files: map[string]string{}}
	for _, name := range needs.Files {
		content, err := os.ReadFile(a.source(name))
		if err == nil {
			a.files[name] = string(content)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	for _, from := range needs.EnvFrom {
		values := a.setting(from.In).Map()
		if from.Variable != "" {
			values = map[string]gjson.Result{from.Variable: a.setting(from.In)}
		}
		for name, value := range values {
			if value.Exists() && (from.Overrides || lookUp(a.env, name) == "") {
				a.env = append(slices.DeleteFunc(a.env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") }), name+"="+value.String())
			}
		}
	}
	return a, a.addSettings()
}

// source returns the path of the file that the CLI reads outside, in place of one that is named from HOME.
func (a *account) source(name string) string {
	for folder, variable := range a.needs.MovedBy {
		if rest, err := filepath.Rel(folder, name); err == nil && filepath.IsLocal(rest) && lookUp(a.env, variable) != "" {
			return filepath.Join(ExpandHome(lookUp(a.env, variable)), rest)
		}
	}
	return filepath.Join(userHome(), name)
}

func (a *account) setting(place Place) gjson.Result {
	if place.File == "" {
		return gjson.Result{}
	}
	content, _ := os.ReadFile(a.source(place.File)) // What Bloom cannot read, the CLI cannot read either.
	return gjson.Get(asJSON(place.File, string(content)), cmp.Or(place.Path, "@this"))
}

// asJSON converts a file of settings, by its name. One with a mistake counts as empty, and the CLI reports it.
func asJSON(name, content string) string {
	var converted []byte
	switch filepath.Ext(name) {
	case ".toml":
		var table map[string]any
		_, _ = toml.Decode(content, &table)
		converted, _ = json.Marshal(table)
	case ".env":
		variables, _ := godotenv.Unmarshal(content)
		converted, _ = json.Marshal(variables)
	default:
		return content
	}
	return string(converted)
}

func (a *account) hasAny(variables []string) bool {
	return slices.ContainsFunc(variables, func(name string) bool { return lookUp(a.env, name) != "" })
}

// addSettings puts into the files the settings of each model that the environment has a key for.
func (a *account) addSettings() (err error) {
	for _, model := range a.needs.Models {
		for _, s := range model.Settings {
			if !a.hasAny(model.Keys) || gjson.Get(a.files[s.File], s.Path).Exists() {
				continue
			}
			if a.files[s.File], err = sjson.Set(a.files[s.File], s.Path, s.Value); err != nil {
				return fmt.Errorf("set %s in the sandbox's copy of %s: %w", s.Path, s.File, err)
			}
		}
	}
	return nil
}

// CheckSignIn says why the way in which the user's CLI signs in cannot work in a sandbox, or returns nil. env is its environment outside.
func (n *Needs) CheckSignIn(env []string) error {
	a, err := readAccount(*n, env)
	if err != nil {
		return err
	}
	for _, model := range n.Models {
		a.keyCommand(model)
	}
	for _, r := range n.Refuses {
		off := r.Variable != "" && slices.Contains([]string{"", "0", "false"}, strings.ToLower(lookUp(a.env, r.Variable)))
		if !off && (r.In.File == "" || slices.Contains(r.Is, a.setting(r.In).String())) && (!r.NoCredential || !a.hasCredential()) {
			return errors.New(r.Reason)
		}
	}
	return nil
}

func (a *account) hasCredential() bool {
	variables := slices.Clone(a.needs.Login.Env)
	for _, model := range a.needs.Models {
		variables = append(append(variables, model.Keys...), model.URLVariable)
	}
	swaps := &keySwaps{account: a, replacements: map[string]string{}}
	swaps.findProviders()
	return swaps.hasKey || a.hasAny(variables) || slices.ContainsFunc(a.needs.Login.Files, func(name string) bool {
		content, _ := os.ReadFile(a.source(name)) // Most of these files do not exist.
		return holdsSecret.Match(content)
	})
}

// keyCommands has each command for a key as it was first read, which is before a run starts any agent.
// An agent outside a sandbox can change its CLI's settings, and the runner must not run what it writes there.
var keyCommands sync.Map

func (a *account) keyCommand(model Model) string {
	place := model.KeyCommand.In
	command, _ := keyCommands.LoadOrStore(Place{a.source(place.File), place.Path}, a.setting(place).String())
	return command.(string)
}

// keyFrom runs a command that prints a key. The function that it returns runs it again as the key grows old.
func keyFrom(ctx context.Context, command string, env []string) (func() string, error) {
	const keyLife = 5 * time.Minute
	var (
		mu    sync.Mutex
		key   string
		asked time.Time
	)
	ask := func() error {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		cmd := exec.CommandContext(ctx, "sh", "-c", command)
		cmd.Dir, cmd.Env, cmd.WaitDelay = userHome(), env, time.Second // In the checkout, it could run a file that an agent has landed.
		out, err := cmd.Output()
		if err != nil || strings.TrimSpace(string(out)) == "" {
			return fmt.Errorf("the command that its settings name for its key has failed: %w", cmp.Or(err, errors.New("it printed nothing")))
		}
		key, asked = strings.TrimSpace(string(out)), time.Now()
		return nil
	}
	return func() string {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(asked) > keyLife {
			_ = ask() // The old key may still work, and the provider says so if it does not.
		}
		return key
	}, ask()
}
