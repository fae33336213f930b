package view

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/system/git"
)

// HistoryEntry is one operation of the audit trail.
type HistoryEntry struct {
	Commit  git.Hash     `json:"commit"`
	Ref     gitstate.Log `json:"ref"`
	Time    time.Time    `json:"time"`
	Actor   string       `json:"actor"`
	Kind    string       `json:"kind"`
	Task    string       `json:"task,omitempty"`
	Summary string       `json:"summary"`
	// Refused is why a queued operation no longer applied, and Data is then what it held.
	Refused string          `json:"refused,omitempty"`
	Data    json.RawMessage `json:"data,omitempty"`
}

// History returns the newest operations on a plan, or on one of its tasks, newest first. A limit of 0 is none.
func History(w *project.Workspace, planID, taskID string, limit int) ([]HistoryEntry, error) {
	entries := []HistoryEntry{}
	for _, log := range []gitstate.Log{gitstate.State, gitstate.Questions, gitstate.Prompts} {
		start := len(entries)
		for e, err := range w.Store().History(log) {
			if err != nil {
				return nil, err
			}
			var about struct {
				Plan   string `json:"plan"`
				PlanID string `json:"plan_id"`
				Task   string `json:"task"`
			}
			_ = json.Unmarshal(e.Data, &about) // A commit made by hand is about nothing.
			if id := about.Plan + about.PlanID; id != "" && id != planID || taskID != "" && about.Task != taskID {
				continue
			}
			if e.Refused == "" {
				e.Data = nil
			}
			entries = append(entries, HistoryEntry{e.Commit, log, e.Time, e.Actor, e.Kind, about.Task, e.Summary, e.Refused, e.Data})
			if len(entries)-start == limit {
				break
			}
		}
	}
	slices.SortStableFunc(entries, func(a, b HistoryEntry) int { return b.Time.Compare(a.Time) })
	if limit > 0 {
		entries = entries[:min(limit, len(entries))]
	}
	return entries, nil
}
