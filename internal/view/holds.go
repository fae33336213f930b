package view

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/state/schedule"
	"github.com/bloom/action/internal/text/slug"
)

// localHolds are what a runner has found that it cannot do on this machine. Other machines may be able to, so the state does not have them.
type localHolds struct {
	// Missing names the agents that could not be started, which is quick to check again.
	Missing []string                 `json:"missing,omitempty"`
	Agents  map[string]schedule.Hold `json:"agents,omitempty"`
	Tasks   map[string]schedule.Hold `json:"tasks,omitempty"`
}

func holdsCache(board *ledger.Board) string { return "holds-" + slug.Of(board.Adoption.ID) }

// KeepLocalHolds keeps what is broken for a runner that starts agents, so that views can say so after it has ended.
func KeepLocalHolds(w *project.Workspace, s *schedule.Snapshot) {
	broken := func(holds map[string]schedule.Hold) map[string]schedule.Hold {
		kept := map[string]schedule.Hold{}
		maps.Copy(kept, holds)
		maps.DeleteFunc(kept, func(_ string, hold schedule.Hold) bool { return hold.Kind != schedule.Broken })
		return kept
	}
	holds := localHolds{Agents: broken(s.AgentHolds), Tasks: broken(s.TaskHolds)}
	for i := 0; i < s.Board.Len() && len(s.UseHolds) > 0; i++ { // Those holds depend on a task's model and fallback, so each task's own is kept.
		if hold, err := s.Explain(i); err == nil && hold.Kind == schedule.Broken && s.Board.Status(i).Runnable() {
			hold.Next = cmp.Or(hold.Next, "bloom doctor; bloom run")
			holds.Tasks[s.Board.TaskID(i)] = hold
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Machine.Agents)) {
		if s.Machine.Agents[name].Problem != "" {
			holds.Missing = append(holds.Missing, name)
		}
	}
	encoded, _ := json.Marshal(holds) // Texts and times always encode.
	if known := w.ReadCache(holdsCache(s.Board)); string(encoded) != cmp.Or(string(known), "{}") {
		w.WriteCache(holdsCache(s.Board), []byte(w.Redact(string(encoded))))
	}
}

func addLocalHolds(w *project.Workspace, s *schedule.Snapshot) {
	var holds localHolds
	if json.Unmarshal(w.ReadCache(holdsCache(s.Board)), &holds) != nil {
		return
	}
	s.Machine.Choice.Default, s.TaskHolds, s.AgentHolds = w.AgentFor("", ""), holds.Tasks, map[string]schedule.Hold{}
	for name, hold := range holds.Agents {
		hold.Next = cmp.Or(hold.Next, "bloom doctor; bloom run")
		s.AgentHolds[name] = hold
	}
	for _, name := range holds.Missing {
		if err := checkAgent(w, name); err != nil {
			s.AgentHolds[name] = schedule.Hold{Kind: schedule.Broken, Reason: err.Error(), Next: "bloom doctor"}
		}
	}
}

func checkAgent(w *project.Workspace, name string) error {
	agents, err := w.Agents()
	if err != nil {
		return err
	}
	definition, err := agents.Get(name)
	if err != nil {
		return err
	}
	return definition.Check()
}
