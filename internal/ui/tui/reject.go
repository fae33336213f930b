package tui

import (
	"context"
	"io"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/bloom/action/internal/review/reject"
)

// previewRejection finds out in the background what rejecting a task would do, and then asks for the reason.
func (m *model) previewRejection(id string) tea.Cmd {
	return func() tea.Msg {
		preview, err := reject.Reject(m.ctx, m.project, reject.Request{Task: id, DryRun: true}, io.Discard)
		if err != nil {
			return failure(err)
		}
		return &dialog{
			title: "Reject " + id + "?", text: strings.Join(preview.Lines(), "\n"), done: "Rejected " + id,
			input: input{placeholder: "what is wrong, for its agent to read"},
			send: func(ctx context.Context, review string) error {
				_, err := reject.Reject(ctx, m.project, reject.Request{Task: id, Review: review}, io.Discard)
				return err
			},
		}
	}
}
