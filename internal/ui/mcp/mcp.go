// Package mcp offers agents Bloom's prompts, tasks and questions as tools of the Model Context Protocol.
package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bloom/action/internal/project"
)

const instructions = "Bloom runs a plan of tasks. Store a dynamic prompt with memory_context to instruct the agents of later tasks; " +
	"list_tasks gives the index by which step_indices names a task."

// Options describe a server.
type Options struct {
	Version string
	// ForAgent keeps the client to its own plan and workspace. ForSandbox also leaves out the tool that writes files.
	ForAgent, ForSandbox bool
}

// Serve answers one client until it hangs up or ctx ends.
func Serve(ctx context.Context, p *project.Project, options Options, in io.ReadCloser, out io.Writer) error {
	server := sdk.NewServer(&sdk.Implementation{Name: "bloom", Version: options.Version}, &sdk.ServerOptions{Instructions: instructions})
	t := tools{p, options.ForAgent, options.ForSandbox}
	t.addPromptTools(server)
	t.addTaskTools(server)
	err := server.Run(ctx, &sdk.IOTransport{Reader: in, Writer: neverClosed{out}})
	if ctx.Err() != nil || errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

type neverClosed struct{ io.Writer }

func (neverClosed) Close() error { return nil }

type tools struct {
	project              *project.Project
	forAgent, forSandbox bool
}

// add registers a tool whose result is text. An error reaches the model as a failed call, which it can correct.
func add[In any](server *sdk.Server, tool *sdk.Tool, run func(context.Context, In) (string, error)) {
	sdk.AddTool(server, tool, func(ctx context.Context, _ *sdk.CallToolRequest, input In) (*sdk.CallToolResult, any, error) {
		text, err := run(ctx, input)
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil, err
	})
}

func asJSON[T any](value T, err error) (string, error) {
	if err != nil {
		return "", err
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(value)
	return strings.TrimSpace(text.String()), err
}

func readOnly() *sdk.ToolAnnotations { return &sdk.ToolAnnotations{ReadOnlyHint: true} }

// additive marks a tool that destroys nothing and reaches only the repository, which some clients need to run it unasked.
func additive() *sdk.ToolAnnotations {
	return &sdk.ToolAnnotations{DestructiveHint: new(false), OpenWorldHint: new(false)}
}
