package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/command/doctor"
	"github.com/bloom/action/internal/command/settings"
	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/files/yamlfile"
	"github.com/bloom/action/internal/guard"
	"github.com/bloom/action/internal/text/words"
)

type agentCmd struct {
	List     agentListCmd     `cmd:"" help:"List the agent CLIs that Bloom can start."`
	Check    agentCheckCmd    `cmd:"" help:"Say whether agents can start here, and what they may do."`
	Validate agentValidateCmd `cmd:"" help:"Report every mistake in the agents' definitions, and try one out."`
}

func (*agentCmd) Help() string { return example("bloom agent list", "bloom agent check claude") }

// agentSettings reads the configuration, which must have no errors.
func (a *app) agentSettings() (*settings.Files, error) {
	files, err := a.settings()
	if err != nil {
		return nil, err
	}
	return files, files.Problems.Err()
}

func (a *app) describeAgents(names []string) ([]agent.Summary, error) {
	files, err := a.agentSettings()
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		names = files.Agents.Names()
	}
	var summaries []agent.Summary
	for _, name := range names {
		definition, err := files.Agents.Get(name)
		if err != nil {
			return nil, err
		}
		summary, models := definition.Summary(), files.User.Agent.ByName[name]
		summary.DefaultModel, summary.Models = models.DefaultModel, models.Models
		summary.Guard = doctor.GuardOf(definition, files.User)
		summaries = append(summaries, summary)
	}
	return summaries, nil
}

type agentListCmd struct{}

func (*agentListCmd) Help() string { return example("bloom agent list --json") }

func (*agentListCmd) Run(a *app) error {
	agents, err := a.describeAgents(nil)
	if err != nil {
		return err
	}
	if a.JSON {
		return printJSON(a, agents)
	}
	yes := map[bool]string{true: "yes", false: "no"}
	rows := [][]string{{"AGENT", "INSTALLED", "RESUMES", "COST", "MODE", "MODEL", ""}}
	for _, s := range agents {
		rows = append(rows, []string{s.Name, yes[s.Installed], yes[s.Resumes], yes[s.ReportsCost], s.Mode, cmp.Or(s.DefaultModel, "-"), s.Description})
	}
	return a.table(rows)
}

type agentCheckCmd struct {
	Agents []string `arg:"" optional:"" name:"agent" help:"The agents, each of which must be able to start. By default, all are reported."`
}

func (*agentCheckCmd) Help() string {
	return "It starts nothing and costs nothing. To test a key, use `bloom agent validate AGENT --try`.\n\n" + example("bloom agent check", "bloom agent check codex")
}

func (c *agentCheckCmd) Run(a *app) error {
	agents, err := a.describeAgents(c.Agents)
	if err != nil {
		return err
	}
	var lines []string
	for _, s := range agents {
		if s.Problem != "" {
			lines = append(lines, s.Problem)
		} else {
			lines = append(lines, s.Name+" can start")
		}
		if s.Problem == "" || len(c.Agents) > 0 {
			lines = append(lines, "  Allowed: "+s.Allows, "  Guard: "+s.Guard)
			if s.StrictAllows != "" && s.StrictAllows != s.Allows {
				lines = append(lines, fmt.Sprintf("  After `bloom config set agents.%s.mode strict`: %s", s.Name, s.StrictAllows))
			}
			if len(s.Models) > 0 {
				lines = append(lines, "  Models: "+strings.Join(s.Models, ", "))
			}
		}
	}
	unable := slices.ContainsFunc(agents, func(s agent.Summary) bool { return s.Problem != "" })
	if err := report(a, agents, "%s", strings.Join(lines, "\n")); err != nil || !unable || len(c.Agents) == 0 {
		return err
	}
	return exitCode(exitFailure)
}

type agentValidateCmd struct {
	Agent string `arg:"" optional:"" help:"An agent that must be defined."`
	Try   bool   `help:"Also give that agent one small job in a scratch repository. This uses its model."`
}

func (*agentValidateCmd) Help() string {
	return example("bloom agent validate", "bloom agent validate my-agent --try")
}

func (c *agentValidateCmd) Run(ctx context.Context, a *app) error {
	if c.Try && c.Agent == "" {
		return usageError{errors.New("--try needs the name of an agent")}
	}
	files, err := a.settings()
	if err != nil {
		return err
	}
	result := struct {
		Valid    bool              `json:"valid"`
		Problems yamlfile.Problems `json:"problems"`
		Trial    *agent.Usage      `json:"trial,omitempty"`
	}{Valid: files.Problems.Err() == nil, Problems: append(yamlfile.Problems{}, files.Problems...)}
	if !result.Valid {
		return cmp.Or(report(a, result, "%v", files.Problems), error(exitCode(exitFailure)))
	}
	verdict := "The definitions are valid: " + words.Count(len(files.Agents.Names()), "agent", "agents")
	if c.Agent != "" {
		definition, err := files.Agents.Get(c.Agent)
		if err != nil {
			return err
		}
		if verdict = "The definition of " + c.Agent + " is valid"; c.Try {
			usage, err := a.tryAgent(ctx, definition, files.User)
			if err != nil {
				return err
			}
			result.Trial, verdict = &usage, verdict+", and it did the job"
		}
	}
	return report(a, result, "%s", joinSome("\n", files.Problems.Error(), verdict))
}

// tryAgent gives an agent its trial under the guard that its tasks would have.
func (a *app) tryAgent(ctx context.Context, definition *agent.Definition, user config.User) (agent.Usage, error) {
	var policy *guard.Policy
	if !definition.IsShell() {
		chosen, err := user.GuardFor(nil, func(format string, args ...any) { a.warn(fmt.Sprintf(format, args...)) })
		if err != nil {
			return agent.Usage{}, err
		} else if chosen != nil {
			policy = &guard.Policy{Read: chosen.Read, State: chosen.Write}
		}
	}
	return definition.Try(ctx, user.Agent.ByName[definition.Name].DefaultModel, policy)
}
