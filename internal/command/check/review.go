package check

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/brief"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/shellquote"
	"github.com/bloom/action/internal/text/textfile"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work/gate"
)

// verdictVariable names the file in which `bloom approve` and `bloom reject` leave the verdict of a check's reviewer.
const verdictVariable = "BLOOM_VERDICT"

// maxDiff is how much of the change goes in the reviewer's prompt. It can read the rest with git.
const maxDiff = 100 << 10

// GiveVerdict records the verdict of a check's reviewer, and reports whether the caller is one.
func GiveVerdict(approved bool, text string) (bool, error) {
	file := os.Getenv(verdictVariable)
	if file == "" {
		return false, nil
	}
	encoded, _ := json.Marshal(ledger.Verdict{Approved: approved, Text: text}) // Text always encodes.
	return true, textfile.Replace(file, encoded, 0o600)
}

// review has an agent judge a change that has passed the other gates. Its approval is an agreement to the changed tests.
func (c *checker) review(ctx context.Context) error {
	if c.Reviewer == "" {
		return nil
	}
	agents, err := agent.Load(agent.Overlay{File: config.UserFile(), Agents: c.env.Project.User.Agents}, agent.Overlay{File: config.FileName, Agents: c.config.Agents})
	if err != nil {
		return err
	}
	reviewer, err := agents.Get(c.Reviewer)
	if err != nil {
		return err
	} else if reviewer.ExitIsDone {
		return fmt.Errorf("%s runs scripts; --review needs an agent that reads prompts", c.Reviewer)
	}
	if slices.ContainsFunc(c.report.Gates, func(g Gate) bool { return g.Status == Failed }) {
		c.report.add(Gate{Name: "review", Status: Skipped, Text: "it is not paid for while another gate fails"})
		return nil
	}
	c.Progress(reviewer.Name + " is reviewing")
	verdict, err := c.ask(ctx, reviewer)
	if err != nil {
		return fmt.Errorf("the review gave no verdict: %w", err)
	}
	result := Gate{Name: "review", Status: Failed, Text: verdict.String()}
	if verdict.Approved {
		result.Status = Passed
		c.report.Agree(verdict.By)
	}
	c.report.add(result)
	return nil
}

func (c *checker) ask(ctx context.Context, reviewer *agent.Definition) (*ledger.Verdict, error) {
	ctx, cancel := context.WithTimeout(ctx, c.task.TimeLimit())
	defer cancel()
	verifier, err := c.env.Unclaimed(c.board, c.repo, c.task, c.Log)
	if err != nil {
		return nil, err
	}
	defer verifier.Close(ctx)
	tree, env, err := verifier.Prepare(ctx, c.work.Tip)
	if err != nil {
		return nil, err
	}
	prompt, promptErr := c.prompt(ctx, reviewer)
	box, boxErr := tree.Confinement.Box(ctx)
	policy, policyErr := tree.Confinement.AgentGuard(ctx)
	prepared, err := tree.Snapshot(ctx, "Compare")
	if err = errors.Join(promptErr, boxErr, policyErr, err); err != nil {
		return nil, err
	}
	file, named := c.repo.DataDir("verdict-"+c.env.Self.ID), false
	defer os.Remove(file)
	result := reviewer.Run(ctx, agent.Turn{
		Dir: tree.Top, GitDirs: []string{tree.GitDir}, Prompt: prompt, Model: c.env.Project.User.Agent.ByName[reviewer.Name].DefaultModel,
		Env: append(env, verdictVariable+"="+file), Launcher: tree.Confinement, Sandbox: box, Guard: policy, Tag: c.env.Self.ID, Log: c.Log,
		MCP: []string{project.Executable(), "mcp"},
		OnToolCall: func(call string) {
			named = named || strings.Contains(call, "bloom") && strings.Contains(call, "approve")
		},
	})
	encoded, _ := os.ReadFile(file) // Without the file there is no verdict.
	verdict := &ledger.Verdict{}
	switch {
	case result.Outcome != agent.Finished:
		return nil, errors.New(cmp.Or(result.Detail, string(result.Outcome)))
	case json.Unmarshal(encoded, verdict) != nil:
		return nil, errors.New("the reviewer exited without approving or rejecting")
	case verdict.Approved && reviewer.ReportsTools() && !named:
		return nil, errors.New("the approval came from code that the reviewer ran")
	case verdict.Approved:
		err = gate.CheckUnchanged(ctx, tree, c.work.Tip, prepared)
	}
	verdict.By = reviewer.Name
	return verdict, err
}

func (c *checker) prompt(ctx context.Context, reviewer *agent.Definition) (string, error) {
	var messages []string
	for _, commit := range slices.Backward(c.commits) {
		messages = append(messages, strings.TrimSpace(commit.Message))
	}
	limit := cmp.Or(min(maxDiff, reviewer.Capabilities().MaxPromptLength/2), maxDiff)
	review := &briefing.Review{Summary: words.WithoutMiddle(strings.Join(messages, "\n\n"), limit/4), Warnings: c.report.Warnings, Tests: brief.Tests(c.report.Evidence)}
	if err := brief.AddDiff(ctx, c.repo.Repo, review, c.work, limit); err != nil {
		return "", err
	}
	prompt, err := briefing.Compose(briefing.Request{
		AgentName: reviewer.Name, Capabilities: reviewer.Capabilities(), Program: shellquote.Quote(project.Executable()), Review: review,
		Task: briefing.Task{
			ID: c.task.ID, Title: "The branch " + c.report.Name, Verify: c.task.Verify,
			Instructions: "No task was written down. The change must do what its commit messages say, and break nothing else.",
		},
	})
	return prompt.Text, err
}
