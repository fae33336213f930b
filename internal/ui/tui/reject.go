package tui

import (
	"context"
	"io"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/bloom/action/internal/steer"
	"github.com/bloom/action/internal/ui/console"
)

// previewRejection finds out in the background what rejecting a task would do, and then asks for the reason.
func (m *model) previewRejection(id string) tea.Cmd {
	return func() tea.Msg {
		preview, err := console.Command(m.project, io.Discard, false).Reject(m.ctx, steer.Rejection{Task: id, DryRun: true})
		if err != nil {
			return failure(err)
		}
		return &dialog{
			title: "Reject " + id + "?", text: strings.Join(preview.Lines(), "\n"), done: "Rejected " + id,
			input: input{placeholder: "what is wrong, for its agent to read"},
			send: func(ctx context.Context, review string) error {
				_, err := console.Command(m.project, io.Discard, false).Reject(ctx, steer.Rejection{Task: id, Review: review})
				return err
			},
		}
	}
}
