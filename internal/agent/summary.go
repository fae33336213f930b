package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/bloom/action/internal/guard"
	"github.com/bloom/action/internal/system/git"
)

// Summary is what a person choosing an agent wants to know of it.
type Summary struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Builtin     bool   `json:"builtin"`
	Installed   bool   `json:"installed"`
	// Problem says why it cannot start here.
	Problem       string `json:"problem,omitempty"`
	Mode          string `json:"mode"`
	Allows        string `json:"allows"`
	StrictAllows  string `json:"strict_allows,omitempty"`
	Resumes       bool   `json:"resumes"`
	ReportsCost   bool   `json:"reports_cost"`
	ReportsTokens bool   `json:"reports_tokens"`
	TakesMCP      bool   `json:"takes_mcp"`
	// Guard says what confines it on this machine, for the caller to fill in.
	Guard string `json:"guard,omitempty"`
	// The models are the user's choice, for the caller to fill in.
	DefaultModel string   `json:"default_model,omitempty"`
	Models       []string `json:"models,omitempty"`
}

// Summary describes the agent as it is on this machine. It starts no process.
func (d *Definition) Summary() Summary {
	s := Summary{
		Name: d.Name, Description: d.Description, Builtin: d.Builtin, Installed: d.Installed() == nil, Mode: d.Mode, Allows: d.Allows(),
		Resumes: d.CanResume(), ReportsCost: d.ReportsCost(), ReportsTokens: d.ReportsTokens(), TakesMCP: d.TakesMCP(),
	}
	if err := d.Check(); err != nil {
		s.Problem = err.Error()
	}
	if d.Strict != nil {
		s.StrictAllows = d.Strict.Allows
	}
	return s
}

// Try has the agent create a file in a scratch repository, which tests its definition, its key and its model at once.
// policy is that of the guard, or nil.
func (d *Definition) Try(ctx context.Context, model string, policy *guard.Policy) (Usage, error) {
	const file = "bloom-trial.txt"
	dir, err := os.MkdirTemp("", "bloom-trial-")
	if err != nil {
		return Usage{}, err
	}
	defer os.RemoveAll(dir)
	if _, err := git.Init(ctx, dir, false); err != nil {
		return Usage{}, err
	}
	prompt := "Create the file " + file + " in the current directory, holding the word hello. Do nothing else."
	if d.ExitIsDone {
		prompt = "echo hello > " + file
	}
	if policy != nil {
		policy.Write = append(policy.Write, dir)
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	result := d.Run(ctx, Turn{Dir: dir, Prompt: prompt, Model: model, Guard: policy})
	if err := result.Err(d.Name); err != nil {
		return result.Usage, err
	}
	if _, err := os.Stat(filepath.Join(dir, file)); err != nil {
		return result.Usage, fmt.Errorf("%s finished without creating the file it was asked for; it said: %s", d.Name, result.Text)
	}
	return result.Usage, nil
}

// Err words a turn that did not finish, for a caller that does not retry.
func (r Result) Err(name string) error {
	switch r.Outcome {
	case Finished:
		return nil
	case Unavailable:
		return errors.New(r.Detail)
	case Unauthorized:
		return fmt.Errorf("%s has no key that works: %s", name, r.Detail)
	case RateLimited:
		return fmt.Errorf("%s has hit a rate limit, so try again later: %s", name, r.Detail)
	case Stopped:
		return fmt.Errorf("%s was stopped: %s", name, r.Detail)
	}
	if r.Refusal != nil {
		return fmt.Errorf("%s failed: %s; %w", name, r.Detail, r.Refusal)
	}
	return fmt.Errorf("%s failed: %s", name, r.Detail)
}
