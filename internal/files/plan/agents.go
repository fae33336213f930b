package plan

import (
	"slices"
	"strings"
)

// AgentChoice names an agent and its model. In a file, the agent's name alone stands for it.
type AgentChoice struct {
	Agent string `yaml:"agent,omitempty" json:"agent,omitempty"`
	Model string `yaml:"model,omitempty" json:"model,omitempty"`
}

// SetShort implements [yamlfile.Short].
func (c *AgentChoice) SetShort(agent string) { *c = AgentChoice{Agent: agent} }

// Human is the reviewer that is no agent.
const Human = "human"

// Review says who must approve a task's work before it lands. In a file, the reviewer's name alone stands for it.
type Review struct {
	Agent string `yaml:"agent,omitempty" json:"agent,omitempty"`
	Model string `yaml:"model,omitempty" json:"model,omitempty"`
	// Prompt names a prompt with more instructions for the reviewer.
	Prompt string `yaml:"prompt,omitempty" json:"prompt,omitempty"`
}

// SetShort implements [yamlfile.Short].
func (r *Review) SetShort(agent string) { *r = Review{Agent: agent} }

// settleReview drops a review that does not apply to the task. own says that the task sets it, and not the defaults.
func (t *Task) settleReview(own bool) {
	if t.Review == nil {
		return
	}
	if strings.EqualFold(t.Review.Agent, Human) {
		t.Review.Agent = Human
	}
	turnedOff := slices.Contains([]string{"none", "no", "false", "off"}, strings.ToLower(t.Review.Agent))
	if turnedOff || t.Checkpoint || t.Agent == "shell" && !own {
		t.Review = nil
	}
}

func (d *Document) checkAgentChoices(i int, t *Task) {
	if t.Review != nil && (t.Review.Agent == "" || t.Review.Agent == "shell") {
		d.file.Errorf(d.lineOf(i, "review"), "review needs an agent that reads prompts, or %s, as in `review: codex`", Human)
	}
	if slices.ContainsFunc(t.Fallback, func(c AgentChoice) bool { return c.Agent == "" || c.Agent == "shell" }) {
		d.file.Errorf(d.lineOf(i, "fallback"), "each fallback needs an agent that reads prompts, as in `fallback: [codex]`")
	}
	if slices.ContainsFunc(t.Escalate, func(c AgentChoice) bool { return c == AgentChoice{} || c.Agent == "shell" }) {
		d.file.Errorf(d.lineOf(i, "escalate"), "each item of escalate needs a model, or an agent that reads prompts, as in `escalate: [{model: opus}]`")
	}
}
