package main

import (
	"context"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project/promptstore"
	"github.com/bloom/action/internal/state/ledger"
)

// values returns what an argument or a flag can be, going by its name and its command's.
// Whatever goes wrong, there is only nothing to offer.
func (a *app) values(ctx context.Context, node *kong.Node, value *kong.Value) (names []string) {
	command, _, _ := strings.Cut(node.Path(), " ")
	switch name := value.Name; {
	case value.Enum != "":
		return value.EnumSlice()
	case name == "status", name == "on-yes", name == "on-no":
		for _, status := range plan.Statuses {
			names = append(names, string(status))
		}
	case name == "key" && command == "config":
		if files, err := a.settings(); err == nil {
			for _, setting := range files.All() {
				names = append(names, setting.Key)
			}
		}
	case name == "agent" && (value.Flag != nil || command == "agent" || command == "prompt"):
		if files, err := a.settings(); err == nil {
			return files.Agents.Names()
		}
	case name == "repo":
		if p, err := a.open(ctx); err == nil {
			for _, repo := range p.Config.Repos {
				names = append(names, repo.Name)
			}
		}
	case name == "job":
		if p, err := a.open(ctx); err == nil {
			outlines, _ := p.Outlines()
			for _, outline := range outlines {
				names = append(names, outline.ID)
			}
		}
	case name == "task", name == "after":
		return a.ids(ctx, "")
	case name == "id":
		return a.ids(ctx, command)
	}
	return names
}

// ids returns those of the things that a command is about, which for most are tasks.
func (a *app) ids(ctx context.Context, command string) (ids []string) {
	board, err := a.board(ctx)
	if err != nil {
		return nil
	}
	switch command {
	case "answer", "wait-answer":
		questions, _ := a.project.Questions(board.Adoption.ID)
		for _, q := range questions {
			if q.Status == ledger.Pending {
				ids = append(ids, q.ID)
			}
		}
	case "prompt":
		if library, err := promptstore.Library(ctx, a.project, ""); err == nil {
			dynamic, _ := library.Dynamic()
			for _, entry := range append(dynamic, library.Static()...) {
				ids = append(ids, entry.ID)
			}
		}
	case "step":
		for i := range board.Len() {
			for _, step := range board.Task(i).Steps {
				ids = append(ids, step.ID)
			}
		}
	default:
		for i := range board.Len() {
			ids = append(ids, board.TaskID(i))
		}
	}
	return ids
}
