package view

import (
	"cmp"
	"context"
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
	for i := 0; i < s.Board.Len() && len(s.UseHolds) > 0; i++ { // UseHolds depend on a task's model and fallback, so each task's own hold is kept.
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
	holds.write(w, s.Board)
}

// FindMissingAgents notes the agents that are not installed, for each plan that names them and that no run has tried.
// It leaves shared plans alone, since another machine may run them.
func FindMissingAgents(ctx context.Context, w *project.Workspace) {
	if w.Store().Shared() {
		return
	}
	all, err := All(ctx, w, nil) // The view that follows reports a failure.
	if err != nil {
		return
	}
	for _, open := range all.Open {
		board, err := w.Plan(open.File).Board(ctx)
		if err != nil || slices.ContainsFunc(open.Tasks, func(t Task) bool { return len(t.Attempts) > 0 }) {
			continue
		}
		named := map[string]bool{}
		for i := range board.Len() {
			if name := board.Task(i).Agent; name != "" && name == w.AgentFor(name, "") {
				named[name] = true
			}
		}
		missing := slices.DeleteFunc(slices.Sorted(maps.Keys(named)), func(name string) bool { return checkAgent(w, name) == nil })
		if len(missing) > 0 {
			holds := readLocalHolds(w, board)
			holds.Missing = slices.Compact(slices.Sorted(slices.Values(append(holds.Missing, missing...))))
			holds.write(w, board)
		}
	}
}

func readLocalHolds(w *project.Workspace, board *ledger.Board) (holds localHolds) {
	_ = json.Unmarshal(w.ReadCache(holdsCache(board)), &holds) // A missing or damaged cache has no holds.
	return holds
}

func (h localHolds) write(w *project.Workspace, board *ledger.Board) {
	encoded, _ := json.Marshal(h) // Texts and times always encode.
	if known := w.ReadCache(holdsCache(board)); string(encoded) != cmp.Or(string(known), "{}") {
		w.WriteCache(holdsCache(board), []byte(w.Redact(string(encoded))))
	}
}

func addLocalHolds(w *project.Workspace, s *schedule.Snapshot) {
	holds := readLocalHolds(w, s.Board)
	if len(holds.Missing)+len(holds.Agents)+len(holds.Tasks) == 0 {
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
