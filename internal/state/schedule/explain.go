package schedule

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/proc"
	"github.com/bloom/action/internal/text/shellquote"
	"github.com/bloom/action/internal/text/words"
)

// Hold is why a task does not move. The zero value means that nothing holds it.
type Hold struct {
	Kind   HoldKind
	Reason string
	// Next is the command that a person can type about it.
	Next string
	// Yours says that nothing is wrong, and yet only a person can end the wait.
	Yours bool
	// Until is when it ends by itself, if it does.
	Until time.Time
}

// HoldKind says who can end a hold.
type HoldKind int

// The kinds of hold.
const (
	Free      HoldKind = iota
	Waiting            // for a person, another task or the clock
	Broken             // something is wrong, and a person must mend it
	ForWorker          // a CI job that has the project's tools is to take the task
)

// at returns the hold unless it has ended by now.
func (h Hold) at(now time.Time) Hold {
	if !h.Until.IsZero() && !h.Until.After(now) {
		return Hold{}
	}
	return h
}

// Recheck is how often a runner looks at what nothing announces, such as the death of another runner.
const Recheck = time.Second

// Explain says why the i-th task, which is not done, does not move. If nothing holds
// it, it can start or land now. This is the one answer that every command and view gives.
func (s *Snapshot) Explain(i int) (Hold, error) {
	p, err := s.Board.Progress(i)
	if err != nil {
		return Hold{}, err
	}
	switch root, dropped := s.Board.DroppedWith(i); {
	case dropped:
		reason := cmp.Or(p.Reason, ledger.TaskDropped)
		if root != i {
			reason = "it builds on " + s.Board.TaskID(root) + ", which was dropped"
		}
		return Hold{Kind: Waiting, Reason: reason, Next: shellquote.Command("reset", s.Board.TaskID(root))}, nil
	case p.Status == plan.Blocked:
		return s.explainBlocked(p), nil
	case s.Board.Adoption.Withdrawn:
		return Hold{Kind: Waiting, Reason: s.Board.Adoption.File + " has been removed", Next: "bloom apply"}, nil
	case p.Claim != nil && p.Claim.Runner.ID == s.Self:
		return Hold{Kind: Waiting, Reason: "its work is sealed and kept, and lands on the next run", Next: "bloom run"}, nil
	case p.Claim != nil:
		return Hold{Kind: Waiting, Reason: "a runner on " + proc.ID{Host: p.Claim.Runner.Host}.Hostname() + " has it"}, nil
	case p.Status == plan.InProgress:
		return Hold{Kind: Waiting, Reason: "a person has taken it", Next: shellquote.Command("done --land", p.ID) + ", or " + shellquote.Command("reset", p.ID)}, nil
	}
	if hold := s.roundHold(i); hold.Kind != Free {
		return hold, nil
	}
	if p.Status == plan.PendingMerge {
		return s.explainSealed(i, p), nil
	}
	var needs []string
	for need := range s.Board.Unmet(i) {
		needs = append(needs, s.Board.TaskID(need))
	}
	for _, id := range p.WaitsFor {
		if sentBack, found := s.Board.Find(id); found && s.Board.Status(sentBack) != plan.Done && !slices.Contains(needs, id) {
			needs = append(needs, id)
		}
	}
	if len(needs) > 0 {
		return Hold{Kind: Waiting, Reason: "needs " + words.Some(needs), Next: "bloom run"}, nil
	}
	return s.explainRunnable(i, p)
}

// roundHold is the hold of a task whose round is closed, or that is being rejected or builds on one that is.
func (s *Snapshot) roundHold(i int) Hold {
	if s.Round.Closed && s.Board.Task(i).Merge == nil {
		return Hold{Kind: Waiting, Reason: "its round is closed; the next version of " + s.Board.Adoption.SourceFile() + " begins a new one"}
	}
	if rejection := s.Round.Hold(s.Board, i); rejection != nil {
		return Hold{Kind: Waiting, Reason: "it waits until " + rejection.Task + " has been rejected", Next: "bloom run"}
	}
	return Hold{}
}

// ExplainLater is [Snapshot.Explain] for the time when the task's dependencies are done.
func (s *Snapshot) ExplainLater(i int) (Hold, error) {
	p, err := s.Board.Progress(i)
	if err != nil || !p.Status.Runnable() {
		return s.Explain(i)
	}
	return s.explainRunnable(i, p)
}

// Startable returns the tasks that can start now, in file order.
func (s *Snapshot) Startable() ([]int, error) {
	return s.unblocked(func(h Hold) bool { return h.Kind == Free })
}

// Upcoming is [Snapshot.Startable] with the tasks that wait only for the clock.
func (s *Snapshot) Upcoming() ([]int, error) {
	return s.unblocked(func(h Hold) bool { return h.Kind == Free || !h.Until.IsZero() })
}

// unblocked returns the tasks whose dependencies are done, and whose hold passes a test.
func (s *Snapshot) unblocked(keep func(Hold) bool) ([]int, error) {
	var tasks []int
	for i := range s.Board.Len() {
		if !s.Board.Status(i).Runnable() || !s.Board.Unblocked(i) {
			continue
		}
		hold, err := s.Explain(i)
		if err != nil {
			return nil, err
		}
		if keep(hold) {
			tasks = append(tasks, i)
		}
	}
	return tasks, nil
}

// OpenQuestion returns a question about a task whose answer has yet to come or to take effect, or nil.
func OpenQuestion(questions []*ledger.Question, p *ledger.Progress) *ledger.Question {
	for _, q := range questions {
		if q.Task == p.ID && !p.HasUsed(q.ID) {
			return q
		}
	}
	return nil
}

// QuestionHold is the hold of a task that waits for an answer.
func QuestionHold(q *ledger.Question) Hold {
	return Hold{Kind: Waiting, Reason: "asks: " + words.Line(q.Text, 200), Next: "bloom answer " + q.ID + " " + q.Form()}
}

func (s *Snapshot) explainBlocked(p *ledger.Progress) Hold {
	if q := OpenQuestion(s.Questions, p); q != nil {
		return QuestionHold(q)
	}
	hold := Hold{Kind: Broken, Reason: cmp.Or(p.Reason, "it is blocked"), Next: shellquote.Command("reset", p.ID)}
	if len(p.History) > 0 {
		hold.Next = shellquote.Command("logs", p.ID) + "; " + hold.Next
	}
	return hold
}

func (s *Snapshot) explainSealed(i int, p *ledger.Progress) Hold {
	t := s.Board.Task(i)
	if q := OpenQuestion(s.Questions, p); q != nil {
		return QuestionHold(q)
	}
	if p.Reviewer(t) != nil && p.AwaitsReview() {
		return s.explainReview(t, p)
	}
	if reason := s.Board.StackHold(i, p); reason != "" {
		return Hold{Kind: Waiting, Reason: reason}
	}
	if pull := s.PullOf(p); p.Offered() && t.OpenPR && pull.Approved == "" && !s.Board.NeedsRestack(i, p) {
		return Hold{Kind: Waiting, Reason: cmp.Or(pull.Awaits, p.Reason, p.PullRequest.Awaited())}
	}
	if hold := s.machineHold(t); hold.Kind != Free {
		return hold
	}
	if s.Machine.LacksTools && len(t.Verify) > 0 {
		return Hold{Kind: ForWorker}
	}
	return Hold{}
}

func (s *Snapshot) explainRunnable(i int, p *ledger.Progress) (Hold, error) {
	t := s.Board.Task(i)
	if q := OpenQuestion(s.Questions, p); q != nil {
		return QuestionHold(q), nil
	}
	if t.Checkpoint { // A checkpoint only asks a question, which takes no agent, money or repository.
		return Hold{}, nil
	}
	choice, agentHold := s.NextAgent(t, p)
	if hold := cmp.Or(s.budgetHold(t, p), s.machineHold(t), agentHold, s.promptHold(i, choice.Agent)); hold.Kind != Free {
		return hold, nil
	}
	if hold, err := s.resourceHold(i, p); hold.Kind != Free || err != nil {
		return hold, err
	}
	if p.NotBefore.After(s.Now) && p.LastAttempt().Outcome != ledger.RateLimited { // A limit holds the agent, and not the task.
		return Hold{Kind: Waiting, Reason: fmt.Sprintf("%s is tried again at %s", p.ID, Clock(p.NotBefore, s.Now)), Until: p.NotBefore}, nil
	}
	return Hold{}, nil
}

// promptHold is the hold of a task whose prompt has a variable that nothing sets yet.
func (s *Snapshot) promptHold(i int, agent string) Hold {
	if s.Unfilled == nil {
		return Hold{}
	}
	if unset := s.Unfilled(i, agent); unset != nil {
		return Hold{Kind: Waiting, Reason: unset.Error(), Next: "bloom prompt context set " + unset.Variables[0] + " VALUE", Yours: true}
	}
	return Hold{}
}

func (s *Snapshot) budgetHold(t *plan.Task, p *ledger.Progress) Hold {
	if reason := SpentBudget(s.Board.Budget, s.Spending, t, p); reason != "" {
		return Hold{Kind: Waiting, Reason: reason + "; raise it in " + s.Board.Adoption.SourceFile(), Next: "bloom apply", Yours: true}
	}
	if limit, unknown := s.Board.Budget.USD, s.Spending.UnknownUSD(); limit != nil && unknown > 0 && s.Spending.Usage.USD+unknown >= *limit-rounding {
		reason := "the last " + ledger.Dollars(unknown) + " of the budget is promised to agents whose runners went silent; raise it in " + s.Board.Adoption.SourceFile()
		return Hold{Kind: Waiting, Reason: reason, Next: "bloom apply", Yours: true}
	}
	return Hold{}
}

// machineHold is what keeps this runner from both starting and landing a task.
func (s *Snapshot) machineHold(t *plan.Task) Hold {
	if hold := s.Machine.Trust.Hold(t, s.Board.Adoption.SourceFile()); hold.Kind != Free {
		return hold
	}
	if problem := s.Machine.Repos[t.Repo]; problem != "" {
		return Hold{Kind: Broken, Reason: problem}
	}
	return s.TaskHolds[t.ID].at(s.Now)
}

// Hold returns why a task of the plan in file may not run, unless a trusted version defines it just so.
func (trust *Trust) Hold(t *plan.Task, file string) Hold {
	if trust == nil {
		return Hold{}
	}
	if trust.TypedElsewhere && t.ID != "" {
		return Hold{Kind: Waiting, Reason: "its --verify was typed in another clone, so it runs only there"}
	}
	if t.ID == "" && slices.ContainsFunc(trust.Defaults, func(defaults *plan.Task) bool { return reflect.DeepEqual(defaults, t) }) {
		return Hold{}
	}
	for _, version := range trust.Versions {
		if at, found := version.Find(t.ID); found && reflect.DeepEqual(version.Task(at).Definition(), t.Definition()) {
			return Hold{}
		}
	}
	if trust.BranchOnly {
		return Hold{Kind: Waiting, Reason: "its definition is not the one on " + trust.Branch + "; commit " + file + " there"}
	}
	return Hold{
		Kind: Waiting, Next: "bloom run --trust",
		Reason: "its definition is neither in your work tree nor on " + trust.Branch + "; read it with `" + shellquote.Command("show", t.ID) + "`",
	}
}

// resourceHold is the hold of a task whose branch, or agent name, another task has.
func (s *Snapshot) resourceHold(i int, p *ledger.Progress) (Hold, error) {
	resource, holder, err := s.Board.HolderOf(i, p)
	if holder == nil {
		return Hold{}, err
	}
	if holder.Plan == s.Board.Adoption.ID {
		return Hold{Kind: Waiting, Reason: fmt.Sprintf("%s has %s", holder.Task, resource), Next: shellquote.Command("show", holder.Task)}, nil
	}
	// A task of another plan is worth waiting for only while a runner is working on it.
	hold := Hold{Kind: Waiting, Reason: fmt.Sprintf("%s of the plan %s has %s", holder.Task, holder.Plan, resource)}
	other, err := s.Board.ProgressOf(*holder)
	if err == nil && other.Claim != nil && s.Leases.Expiry(other.Claim).After(s.Now) {
		hold.Until = s.Now.Add(Recheck)
	} else {
		hold.Next = shellquote.Command("done -f "+shellquote.Quote(holder.Plan), holder.Task)
	}
	return hold, err
}

// Clock words a time for people, with its date unless it is today.
func Clock(t, now time.Time) string {
	if t.Local().Format(time.DateOnly) == now.Local().Format(time.DateOnly) {
		return t.Local().Format(time.TimeOnly)
	}
	return t.Local().Format(time.DateTime)
}
