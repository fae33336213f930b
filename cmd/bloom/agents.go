package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/text/words"
)

type agentsCmd struct{}

func (*agentsCmd) Help() string {
	return "Tasks with one agent_name run in turn. For the CLIs that Bloom can start, see `bloom agent list`.\n\n" + example("bloom agents")
}

type namedAgent struct {
	Name  string   `json:"name"`
	Tasks []string `json:"tasks"`
	Done  int      `json:"done"`
}

func (*agentsCmd) Run(ctx context.Context, a *app) error {
	board, err := a.board(ctx)
	if err != nil {
		return err
	}
	tasks, err := board.Views()
	if err != nil {
		return err
	}
	agents := []namedAgent{}
	for _, t := range tasks {
		name := cmp.Or(t.AgentName, "floating")
		i, found := slices.BinarySearchFunc(agents, name, func(a namedAgent, name string) int { return cmp.Compare(a.Name, name) })
		if !found {
			agents = slices.Insert(agents, i, namedAgent{Name: name})
		}
		if agents[i].Tasks = append(agents[i].Tasks, t.ID); t.Status == plan.Done {
			agents[i].Done++
		}
	}
	if a.JSON {
		return printJSON(a, agents)
	}
	var rows [][]string
	for _, agent := range agents {
		rows = append(rows, []string{agent.Name, fmt.Sprintf("%d of %d done", agent.Done, len(agent.Tasks)), words.Some(agent.Tasks)})
	}
	return a.table(rows)
}
