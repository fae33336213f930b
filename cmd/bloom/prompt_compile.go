package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/bloom/action/compiler"
	"github.com/bloom/action/dynprompt"
	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/adoption"
	"github.com/bloom/action/internal/project/brief"
	"github.com/bloom/action/internal/project/exchange"
	"github.com/bloom/action/internal/project/library"
	"github.com/bloom/action/internal/project/promptstore"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/suggest"
	"github.com/bloom/action/internal/text/textfile"
	"github.com/bloom/action/prompts"
)

type promptCompileCmd struct {
	Agent    string   `arg:"" help:"The agent, such as claude."`
	Task     string   `placeholder:"ID" help:"Print what would start a conversation on this task now."`
	Template string   `placeholder:"NAME|FILE" help:"Compile one core template, prompt or file, and nothing more."`
	Var      []string `sep:"none" placeholder:"NAME=VALUE" help:"Set a variable."`
	Cap      []string `placeholder:"NAME=BOOL" help:"Add or remove a capability."`
	Verbose  bool     `short:"v" help:"First list the sections that were included and excluded."`
	Diff     string   `placeholder:"AGENT" help:"Compare with another agent's prompt."`
}

func (*promptCompileCmd) Help() string {
	return "Without --task, it checks every template and prints what each prompt begins and ends with.\n\n" +
		example("bloom prompt compile claude --task login", "bloom prompt compile claude --diff opencode")
}

func (c *promptCompileCmd) Run(ctx context.Context, a *app) error {
	p, err := a.open(ctx)
	if errors.Is(err, git.ErrNoRepository) && c.Task == "" {
		err = nil // The built-in agents and templates need none.
	} else if err == nil {
		for _, warning := range promptstore.Misplaced(p.Workspace) {
			a.warn(warning)
		}
		err = exchange.Pull(ctx, p)
	}
	if err != nil {
		return err
	}
	compiled, err := c.compile(ctx, a, c.Agent)
	if err != nil {
		return err
	}
	c.warnOfUnset(a, compiled.Unset)
	text := compiled.Text
	if c.Verbose {
		text = compiled.Explain()
	}
	if c.Diff != "" {
		other, err := c.compile(ctx, a, c.Diff)
		if err != nil {
			return err
		}
		if !c.Verbose {
			text = ""
		}
		text = joinSome("\n", text, compiled.Compare(other))
	}
	if a.JSON {
		return printJSON(a, struct {
			Agent string   `json:"agent"`
			Text  string   `json:"text"`
			Unset []string `json:"unset"`
		}{c.Agent, text, append([]string{}, compiled.Unset...)})
	}
	return a.document(text)
}

func (c *promptCompileCmd) warnOfUnset(a *app, unset []string) {
	if c.Task == "" && c.Template == "" {
		// The outline is expected to lack its task.
		unset = slices.DeleteFunc(slices.Clone(unset), func(name string) bool { return strings.HasPrefix(name, "TASK") })
	}
	if len(unset) > 0 {
		a.warn("no value for {{" + strings.Join(unset, "}}, {{") + "}}")
	}
}

func (c *promptCompileCmd) compile(ctx context.Context, a *app, name string) (compiled briefing.Compilation, err error) {
	brief, err := c.brief(ctx, a.project, name)
	if err != nil {
		return compiled, err
	}
	if err := c.applyFlags(&brief.Request); err != nil {
		return compiled, usageError{err}
	}
	compiled.Agent, compiled.Capabilities = name, brief.Capabilities
	if c.Task != "" && c.Template == "" {
		compiled.Prompt, err = brief.Preview()
		return compiled, err
	}
	if c.Template == "" {
		compiled.Prompt, err = briefing.Outline(brief.Request)
		return compiled, err
	}
	template, err := c.template(ctx, a, &brief.Request)
	if err == nil {
		compiled.Prompt, err = briefing.Render(template, brief.Request)
	}
	return compiled, err
}

// brief is, for a task, the very one that a run would send. Outside a repository p is nil.
func (c *promptCompileCmd) brief(ctx context.Context, p *project.Project, name string) (*brief.Brief, error) {
	request := briefing.Request{AgentName: name, CLI: "bloom"}
	load := func() (*agent.Registry, error) { return agent.Load() }
	if p != nil {
		load, request.Overrides = p.Agents, os.DirFS(p.Path(briefing.OverridesDir))
	}
	agents, err := load()
	if err != nil {
		return nil, err
	}
	definition, err := agents.Get(name)
	if err != nil {
		return nil, err
	}
	if request.Capabilities = definition.Capabilities(); c.Task == "" {
		return &brief.Brief{Request: request}, nil
	}
	board, err := p.Board(ctx)
	if err != nil {
		return nil, err
	}
	adoption.WarnOfEdits(ctx, p.Workspace, board)
	i, err := board.Lookup(c.Task)
	if err != nil {
		return nil, err
	}
	return brief.Next(ctx, p.Workspace, board, i, definition)
}

func (c *promptCompileCmd) applyFlags(request *briefing.Request) error {
	for _, flag := range c.Var {
		name, value, ok := strings.Cut(flag, "=")
		if !ok || name == "" {
			return fmt.Errorf("--var %s: write it as NAME=VALUE", flag)
		}
		request.SetVariable(name, value)
	}
	for _, flag := range c.Cap {
		name, value, hasValue := strings.Cut(flag, "=")
		capability, err := compiler.ParseCapability(name)
		if err != nil {
			return err
		}
		wanted, err := strconv.ParseBool(value)
		if err != nil && hasValue {
			return fmt.Errorf("--cap %s: the value is true or false", flag)
		}
		supports := slices.DeleteFunc(request.Capabilities.Supports, func(c compiler.Capability) bool { return c == capability })
		if wanted || !hasValue {
			supports = append(supports, capability)
		}
		request.Capabilities.Supports = supports
	}
	return nil
}

// template looks among files, then core templates, then prompts. A prompt brings its scope and its plan's context.
func (c *promptCompileCmd) template(ctx context.Context, a *app, request *briefing.Request) (compiler.Template, error) {
	if info, err := os.Stat(a.path(c.Template)); err == nil && !info.IsDir() || strings.Contains(c.Template, "/") {
		return templateInFile(c.Template, a.path(c.Template), request)
	}
	template, err := briefing.Load(request.Overrides, strings.TrimSuffix(c.Template, ".md"))
	if !errors.Is(err, briefing.ErrNoTemplate) {
		return template, err
	}
	l := library.BuiltIns()
	if a.project != nil {
		if l, err = promptstore.Library(ctx, a.project, ""); err != nil {
			return template, err
		}
	}
	prompt, err := l.Find(c.Template, 0)
	if errors.Is(err, dynprompt.ErrNotFound) {
		known := prompts.CoreNames()
		entries, _ := l.All()
		for _, entry := range entries {
			known = append(known, entry.ID)
		}
		err = fmt.Errorf("no template, prompt or file %q%s", c.Template, suggest.Hint(c.Template, known))
	}
	if err != nil {
		return template, err
	}
	if len(prompt.Scope) > 0 {
		request.Task.Scope = prompt.Scope
	}
	request.Context, err = l.Context()
	return prompt.File.Body, err
}

func templateInFile(name, path string, request *briefing.Request) (compiler.Template, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return compiler.Template{}, err
	}
	if !strings.HasSuffix(strings.ToLower(name), dynprompt.Extension) {
		if content, err = textfile.Decode(content); err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
		return compiler.Template{Name: name, Text: string(content)}, err
	}
	file, err := dynprompt.Parse(name, content)
	if err != nil {
		return compiler.Template{}, err
	}
	if len(file.Scope) > 0 {
		request.Task.Scope = file.Scope
	}
	return file.Body, nil
}
