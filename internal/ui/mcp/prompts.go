package mcp

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bloom/action/dynprompt"
	"github.com/bloom/action/internal/project/library"
	"github.com/bloom/action/internal/project/promptstore"
)

// The schema is written out, because what data holds depends on type.
//
//go:embed memory_context.schema.json
var memorySchema []byte

func (t tools) addPromptTools(server *sdk.Server) {
	add(server, &sdk.Tool{
		Name: "memory_context", InputSchema: json.RawMessage(memorySchema), Annotations: additive(),
		Description: "Store and read the plan's dynamic prompts, and the plan context that fills their {{variables}}. " +
			"A task runs with the latest version of the prompt that it names, and of each that covers it by step_indices or phase.",
	}, t.memoryContext)
	if t.forSandbox {
		return
	}
	add(server, &sdk.Tool{
		Name: "deploy_prompt", Annotations: additive(),
		Description: "Copy a prompt to .github/prompts/, where editors look for it. Tasks get their prompts without this.",
	}, t.deployPrompt)
}

type memoryInput struct {
	Action string          `json:"action"`
	Type   string          `json:"type"`
	PlanID string          `json:"plan_id"`
	Data   json.RawMessage `json:"data"`
}

type promptData struct {
	ID           string    `json:"prompt_id"`
	PlanID       string    `json:"plan_id"`
	Content      string    `json:"content"`
	Changes      string    `json:"changes"`
	Version      int       `json:"version"`
	Agent        string    `json:"target_agent"`
	CreatedBy    string    `json:"created_by"`
	Phase        looseText `json:"phase"`
	StepIndices  []int     `json:"step_indices"`
	ExpiresAfter string    `json:"expires_after"`
}

// looseText is a string, or any other JSON value as it was written.
type looseText string

func (t *looseText) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		text = string(data)
	}
	*t = looseText(text)
	return nil
}

func (t tools) memoryContext(ctx context.Context, in memoryInput) (string, error) {
	if len(in.Data) == 0 {
		in.Data = json.RawMessage("{}")
	}
	if t.forAgent {
		in.PlanID = t.project.Attempt.Plan
	}
	if in.Type == "plan_context" {
		return t.planContext(ctx, in)
	}
	var data promptData
	decoder := json.NewDecoder(bytes.NewReader(in.Data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&data); err != nil {
		return "", fmt.Errorf("data: %w; keys such as mode, scope and description go in the frontmatter of content", err)
	}
	planID := cmp.Or(in.PlanID, data.PlanID)
	if data.ID == "" && in.Action != "list" {
		return "", errors.New("data.prompt_id is missing")
	}
	if in.Action == "store" {
		return asJSON(promptstore.Store(ctx, t.project, planID, "content", data.Content, dynprompt.Draft{
			ID: data.ID, Changes: data.Changes, Agent: data.Agent, CreatedBy: data.CreatedBy,
			Phase: string(data.Phase), StepIndices: data.StepIndices, ExpiresAfter: data.ExpiresAfter, Version: data.Version,
		}))
	}
	l, err := promptstore.Current(ctx, t.project, planID)
	if err != nil {
		return "", err
	}
	switch in.Action {
	case "get":
		return asJSON(l.Find(data.ID, data.Version))
	case "list":
		return asJSON(l.Dynamic())
	case "history":
		return asJSON(l.History(data.ID))
	case "archive":
		prompt, err := l.Find(data.ID, 0)
		if err == nil && !prompt.Archived {
			_, err = promptstore.Archive(ctx, t.project, l, prompt.Entry)
		}
		return "Archived " + prompt.Label(), err
	}
	return "", errors.New("a prompt's versions are kept for good; archive it instead")
}

func (t tools) planContext(ctx context.Context, in memoryInput) (string, error) {
	var data map[string]looseText
	if err := json.Unmarshal(in.Data, &data); err != nil {
		return "", err
	}
	l, err := promptstore.Current(ctx, t.project, cmp.Or(in.PlanID, string(data["plan_id"])))
	if err != nil {
		return "", err
	}
	delete(data, "plan_id")
	key := string(data["key"])
	switch in.Action {
	case "store":
		return t.storeContext(ctx, l.Plan.ID, data)
	case "delete":
		if key == "" {
			return "", errors.New("data.key is missing")
		}
		return "Deleted " + key, promptstore.SetContext(ctx, t.project.Workspace, &dynprompt.SetContext{PlanID: l.Plan.ID, Unset: []string{key}})
	case "get", "list":
		if key == "" {
			return asJSON(l.Context())
		}
		return l.Value(key)
	}
	return "", errors.New("plan context takes store, get, list and delete")
}

func (t tools) storeContext(ctx context.Context, planID string, data map[string]looseText) (string, error) {
	if key, ok := data["key"]; ok {
		value, ok := data["value"]
		if !ok {
			return "", errors.New("data.value is missing")
		}
		data = map[string]looseText{string(key): value}
	}
	if len(data) == 0 {
		return "", errors.New("data needs a key and a value")
	}
	op := &dynprompt.SetContext{PlanID: planID, Set: map[string]string{}}
	for name, value := range data {
		op.Set[name] = string(value)
	}
	return "Stored " + strings.Join(slices.Sorted(maps.Keys(data)), ", "), promptstore.SetContext(ctx, t.project.Workspace, op)
}

type deployInput struct {
	ID        string `json:"prompt_id"`
	PlanID    string `json:"plan_id,omitempty" jsonschema:"By default, the current plan."`
	Workspace string `json:"workspace_path,omitempty" jsonschema:"By default, the repository that holds the plan."`
}

func (t tools) deployPrompt(ctx context.Context, in deployInput) (string, error) {
	if t.forAgent { // The runner starts the server in the agent's work tree, which is the only place that the agent may write to.
		in.Workspace = "."
	}
	l, err := promptstore.Current(ctx, t.project, in.PlanID)
	if err != nil {
		return "", err
	}
	prompt, err := l.Find(in.ID, 0)
	if err != nil {
		return "", err
	}
	path, err := l.Deploy(t.project.Home.Repo, prompt, in.Workspace)
	return asJSON(library.Deployment{Entry: prompt.Entry, Path: path}, err)
}
