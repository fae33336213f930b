package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/bloom/action/internal/command/settings"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/system/git"
)

type configCmd struct {
	Show  configShowCmd  `cmd:"" default:"1" help:"Show the settings, and where each comes from."`
	Get   configGetCmd   `cmd:"" help:"Print one value."`
	Set   configSetCmd   `cmd:"" help:"Change one value. Comments in the file stay."`
	Unset configUnsetCmd `cmd:"" help:"Go back to a key's default."`
}

func (*configCmd) Help() string {
	return "In bloom.config.yaml: remote, refs, lease.\n\n" +
		"In ~/.bloom/config.yaml: gitProtocol, notify, agent.defaultInteractive, agent.defaultNonInteractive, " +
		"agent.NAME.defaultModel, agent.NAME.models, agents.NAME.mode.\n\n" + example("bloom config", "bloom config set gitProtocol https")
}

// settings reads the configuration, in or out of a repository, whatever mistakes it has.
func (a *app) settings() (*settings.Files, error) {
	root, err := project.FindRoot(project.Options{Dir: a.Dir, File: a.File})
	if err != nil && !errors.Is(err, git.ErrNoRepository) {
		return nil, err
	}
	return settings.Load(root)
}

type configShowCmd struct{}

func (*configShowCmd) Help() string { return example("bloom config show --json") }

func (*configShowCmd) Run(a *app) error {
	files, err := a.settings()
	if err != nil {
		return err
	}
	for _, problem := range files.Problems {
		a.warn(fmt.Sprintf("%s:%d: %s", problem.File, problem.Line, problem.Message))
	}
	shown := slices.DeleteFunc(files.All(), func(s settings.Setting) bool { return s.OfAgent && s.Source == settings.Default })
	if a.JSON {
		return printJSON(a, shown)
	}
	var rows [][]string
	for _, s := range shown {
		rows = append(rows, []string{s.Key, cmp.Or(s.Value, "-"), s.Source})
	}
	return a.table(rows)
}

type configGetCmd struct {
	Key string `arg:"" help:"The key."`
}

func (*configGetCmd) Help() string { return example("bloom config get agent.defaultInteractive") }

func (c *configGetCmd) Run(a *app) error {
	setting, err := a.setting(c.Key)
	if err != nil {
		return err
	}
	return report(a, setting, "%s", setting.Value)
}

func (a *app) setting(key string) (settings.Setting, error) {
	files, err := a.settings()
	if err != nil {
		return settings.Setting{}, err
	}
	return files.Get(key)
}

type configSetCmd struct {
	Key   string   `arg:"" help:"The key."`
	Value []string `arg:"" help:"The value; for a list of models, several."`
}

func (*configSetCmd) Help() string {
	return example("bloom config set agent.defaultNonInteractive codex", "bloom config set agent.claude.defaultModel opus")
}

func (c *configSetCmd) Run(a *app) error {
	return a.changeSetting(c.Key, func(files *settings.Files) error { return files.Set(c.Key, c.Value) })
}

type configUnsetCmd struct {
	Key string `arg:"" help:"The key."`
}

func (*configUnsetCmd) Help() string { return example("bloom config unset notify") }

func (c *configUnsetCmd) Run(a *app) error {
	return a.changeSetting(c.Key, func(files *settings.Files) error { return files.Unset(c.Key) })
}

// changeSetting reports the value that is in force afterwards, which something stronger may still set.
func (a *app) changeSetting(key string, change func(*settings.Files) error) error {
	files, err := a.settings()
	if err != nil {
		return err
	}
	if err := change(files); err != nil {
		return err
	}
	setting, err := a.setting(key)
	if err != nil {
		return err
	}
	return report(a, setting, "%s is %s (%s)", key, cmp.Or(setting.Value, "not set"), setting.Source)
}
