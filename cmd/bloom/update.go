package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/bloom/action/internal/command/update"
	"github.com/bloom/action/internal/project"
)

type updateCmd struct {
	Check    bool   `help:"Only say whether there is a newer version."`
	Releases string `env:"BLOOM_RELEASES_URL" placeholder:"URL" help:"The releases API of a fork or a mirror."`
}

func (*updateCmd) Help() string {
	return "No other command looks for updates.\n\n" + example("bloom update --check", "bloom update")
}

func (c *updateCmd) Run(ctx context.Context, a *app) error {
	if version == "" && c.Releases == "" {
		return errors.New("this bloom was built from source; update it the same way, or name a place to get releases from with --releases")
	}
	release, err := update.Latest(ctx, cmp.Or(c.Releases, update.GitHubReleases))
	if err != nil {
		return err
	}
	result := struct {
		Current string `json:"current"`
		Latest  string `json:"latest"`
		Updated bool   `json:"updated"`
	}{Current: currentVersion(), Latest: release.Version()}
	switch {
	case !release.NewerThan(result.Current):
		return report(a, result, "bloom %s is up to date", result.Current)
	case c.Check:
		return report(a, result, "bloom %s is out, and this is %s; `bloom update` installs it", result.Latest, result.Current)
	}
	if err := release.Install(ctx, project.Executable()); err != nil {
		return err
	}
	result.Updated = true
	return report(a, result, "Updated bloom from %s to %s", result.Current, result.Latest)
}
