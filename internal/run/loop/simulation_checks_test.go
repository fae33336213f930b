package loop_test

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/testkit/simworld"
	"github.com/bloom/action/internal/work"
)

// checkPush holds each move of a branch by a runner or a command to the rules of a transaction.
func (s *simulation) checkPush(by *simworld.Process, updates []git.RefUpdate) {
	for _, u := range updates {
		branch, isBranch := strings.CutPrefix(u.Name, git.Heads)
		if !isBranch || by == nil || u.Old == u.New {
			continue
		}
		if lock, _ := peek(s.code).Lock(branch); lock == nil || lock.Holder.ID != by.Name {
			s.fail("%s moved %s without holding its lock", by.Name, branch)
		}
		s.locked(func() {
			if !s.verified[s.history.Read(u.New).Tree] {
				s.fail("%s put files on %s that have not passed verify", by.Name, branch)
			}
		})
		kept, _ := s.history.Contains(s.t.Context(), u.New, u.Old)
		shipped, _ := s.history.Contains(s.t.Context(), s.code.Ref(git.Heads+simDefault), u.New)
		if branch == simTarget && !shipped {
			line, _ := work.ReadFirstParents(s.t.Context(), s.history, u.New, u.Old)
			s.checkLandings(by, line)
		}
		if !kept && !shipped {
			s.fail("%s took commits off %s", by.Name, branch)
		}
		if branch == simDefault {
			s.checkShipped(s.history.Files(u.Old), s.history.Files(u.New))
		}
	}
}

// checkShipped checks that the default branch gains no work that a rejection has taken off the plan's branch.
func (s *simulation) checkShipped(before, after simworld.Files) {
	standing := s.history.Files(s.code.Ref(git.Heads + simTarget))
	for i := range s.plan.Len() {
		if task := s.plan.TaskID(i); after[task] != before[task] && after[task] != standing[task] {
			s.fail("%s was shipped after it had been rejected", task)
		}
	}
}

// checkLandings checks the commits that the plan's branch gains, and counts the landings that stand.
func (s *simulation) checkLandings(by *simworld.Process, line work.FirstParents) {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := ""
	for _, c := range slices.Backward(line) {
		for _, rejected := range c.Trailers(ledger.RejectedTrailer) {
			if s.standing[path.Base(rejected)] = 0; s.history.Files(line[0].Hash)[path.Base(rejected)] != "" {
				s.fail("the rejection of %s has left its file", rejected)
			}
		}
		key := c.Trailer(ledger.TaskTrailer)
		if task := path.Base(key); key != "" && key != last {
			// Where the state is checked in the same push, a runner may land what another has sealed and still holds.
			if p := s.progress(task); p.Claim == nil || p.Claim.Runner.ID != by.Name && (s.code != s.home || p.Status != plan.PendingMerge) {
				s.fail("%s landed %s without holding its claim", by.Name, task)
			}
			s.standing[task]++
		}
		if last = key; s.standing["c"] > min(s.standing["a"], s.standing["b"]) {
			s.fail("c is on the target without the work that it builds on: %v", s.standing)
		}
	}
}

// checkFinished ships the plan, and checks what the default branch and the state then have.
func (s *simulation) checkFinished() {
	for tries := 0; !s.t.Failed() && !s.command(s.t.Context(), s.ship); tries++ {
		if s.run(simworld.Faults{}); tries == 3 {
			s.fail("the plan cannot be shipped")
		}
	}
	s.run(simworld.Faults{})
	s.checkAnnouncements()
	s.checkRejections()
	tip := s.code.Ref(git.Heads + simDefault)
	_, round := s.current()
	for _, task := range []string{"a", "b", "c", "d"} {
		if s.standing[task] != 1 {
			s.fail("each task must land once, unless it is rejected in between; these landings stand: %v", s.standing)
		}
		if !s.progress(task).ChangedTarget() {
			s.fail("%s is recorded as having changed nothing", task)
		}
		if !round.Shipped(s.progress(task)) {
			s.fail("%s is not recorded as shipped", task)
		}
	}
	var notes []string
	for i := range s.plan.Len() {
		p := s.progress(s.plan.TaskID(i))
		if p.Status != plan.Done || s.history.Files(tip)[p.ID] != s.history.Files(p.Commit)[p.ID] {
			s.fail("%s is %s (%s), and the target has %q of it", p.ID, p.Status, p.Reason, s.history.Files(tip)[p.ID])
		}
		for _, note := range p.Notes {
			notes = append(notes, note.Text)
		}
	}
	for _, note := range s.notes {
		if !slices.Contains(notes, note) {
			s.fail("%s was acknowledged and is lost", note)
		}
	}
	if slices.Sort(notes); len(slices.Compact(slices.Clone(notes))) != len(notes) {
		s.fail("a note was kept twice: %v", notes)
	}
	safe := []git.Hash{tip}
	for _, shipped := range round.Shipments {
		safe = append(safe, shipped.Tip)
	}
	for _, commit := range s.pushes {
		if lost, _ := s.history.Beyond(s.t.Context(), []git.Hash{commit}, safe); len(lost) > 0 {
			s.fail("a person's push is lost")
		}
	}
}

// checkAnnouncements checks that a task begins to land only once under a lock, since recovery could not tell two such landings apart.
func (s *simulation) checkAnnouncements() {
	announced := map[[2]string]bool{}
	for _, begin := range logged(s, new(ledger.BeginLanding)) {
		key := [2]string{begin.Task, begin.Lock}
		if announced[key] {
			s.fail("%s began to land twice under one lock", begin.Task)
		}
		announced[key] = true
	}
}

// checkRejections checks that each recorded rejection was carried out, or refused for a good reason.
// The refusals come from the log, since a later reopening clears a task's warnings.
func (s *simulation) checkRejections() {
	refused := map[string]bool{}
	for _, warn := range logged(s, new(ledger.Warn)) {
		text := fmt.Sprint(warn.Warnings)
		refused[warn.Task] = refused[warn.Task] || strings.Contains(text, "done again since") || s.shipsEarly() && strings.Contains(text, "has been shipped")
	}
	for reason, task := range s.rejections {
		carriedOut := slices.ContainsFunc(s.progress(task).Notes, func(note ledger.Note) bool { return strings.HasSuffix(note.Text, reason) })
		if !carriedOut && !refused[task] {
			s.fail("the rejection of %s (%s) was recorded, and was never carried out", task, reason)
		}
	}
}

// logged returns the operations of one kind that the remote's state has, newest first.
func logged[Op gitstate.Op](s *simulation, kind Op) (ops []Op) {
	for entry := range peek(s.home).History(gitstate.State) {
		if entry.Kind != kind.Kind() {
			continue
		}
		var op Op
		if err := json.Unmarshal(entry.Data, &op); err != nil {
			s.t.Fatal(err)
		}
		ops = append(ops, op)
	}
	return ops
}

// describe returns the branches, the records and the state's log, since a schedule that has failed may not run the same way again.
func (s *simulation) describe() string {
	var text strings.Builder
	target, main := s.code.Ref(git.Heads+simTarget), s.code.Ref(git.Heads+simDefault)
	fmt.Fprintf(&text, "%s is at %s, and %s at %s\n", simTarget, target, simDefault, main)
	commits, _ := s.history.Log(s.t.Context(), []git.Hash{target, main}, nil)
	for _, c := range commits {
		fmt.Fprintf(&text, "%s %s %q %v\n", c.Hash, c.Parents, c.Message, s.history.Files(c.Hash))
	}
	board, round := s.current()
	records := json.NewEncoder(&text)
	_ = records.Encode(round)
	for i := range board.Len() {
		p := *s.progress(board.TaskID(i))
		p.History, p.Evidence = nil, nil
		_ = records.Encode(p)
	}
	for entry := range peek(s.home).History(gitstate.State) {
		fmt.Fprintln(&text, entry.Time.Format("05.000"), entry.Summary, entry.Refused)
	}
	return strings.ReplaceAll(text.String(), strings.Repeat("0", 37), "#") // A commit's name is its number.
}
