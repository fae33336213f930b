package mcp

import (
	"context"
	"fmt"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bloom/action/internal/steer"
)

func (t tools) addReviewTools(server *sdk.Server) {
	add(server, &sdk.Tool{
		Name: "review_task", Annotations: additive(),
		Description: "Approve or reject the work that you have been asked to review. Then end your turn.",
	}, t.reviewTask)
}

type reviewInput struct {
	taskInput
	Verdict string `json:"verdict" jsonschema:"approve or reject."`
	Text    string `json:"text,omitempty" jsonschema:"What you ran, or each fault with its file and line."`
}

func (t tools) reviewTask(ctx context.Context, in reviewInput) (string, error) {
	id, err := t.taskID(in.taskInput)
	if err != nil {
		return "", err
	}
	if in.Verdict != "approve" && in.Verdict != "reject" {
		return "", fmt.Errorf("verdict is approve or reject, not %q", in.Verdict)
	}
	task, err := steer.Find(ctx, t.project, id)
	if err != nil {
		return "", err
	}
	return "Your verdict on " + id + " is recorded", task.Judge(ctx, in.Verdict == "approve", in.Text)
}
