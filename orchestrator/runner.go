package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/project/adoption"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/proc"
	"github.com/bloom/action/internal/text/words"
)

// runner is one process at work on a plan. Attempts and landings run in goroutines
// of their own, and reach the fields below the first group only through results.
type runner struct {
	*emitter
	project *project.Project
	options Options
	self    gitstate.Runner
	clone   string
	lease   time.Duration
	spares  spares
	// holding counts the tasks that need this runner's heartbeat.
	holding atomic.Int32
	results chan func()
	// background has the notifications that are still being delivered.
	background sync.WaitGroup

	began    time.Time
	wanted   map[string]bool
	attempts map[string]*attempt
	lanes    map[destination]*lane
	// parked and paused are what this runner has found it cannot land, by task, and cannot start, by agent.
	parked map[string]parking
	paused map[string]hold
	// checked remembers whether each agent can work here.
	checked  map[string]error
	rotation int
	link     link
	trust    trust
	hands    hands
	prompts  promptReview
	forge    forgeWatch
	patience patience
	// announced has the questions that have been told of, and idle what was last said to be awaited.
	announced map[string]bool
	idle      string
	// landed has the tasks that this runner has finished, and worked says that it has started any.
	landed []string
	worked bool
	// seen is where the logs stood when they were last observed, and questions and messages what was read from one.
	seen      map[gitstate.Log]gitstate.Hash
	questions []*ledger.Question
	messages  []*ledger.Interjection
}

func newRunner(p *project.Project, options Options, events *emitter) *runner {
	id := proc.Self()
	r := &runner{
		emitter: events, project: p, options: options, lease: time.Duration(p.Config.Lease),
		self:    gitstate.Runner{ID: ledger.NewID("r-"), Host: id.Host, PID: id.PID, Started: id.Started, Job: options.Job},
		results: make(chan func()), began: time.Now(),
		attempts: map[string]*attempt{}, lanes: map[destination]*lane{}, parked: map[string]parking{},
		paused: map[string]hold{}, checked: map[string]error{}, announced: map[string]bool{},
		seen: map[gitstate.Log]gitstate.Hash{gitstate.State: "", gitstate.Questions: ""},
	}
	r.spares.owner = r.self.ID
	return r
}

// prepare brings this clone up to date and makes sure that the plan is adopted.
func (r *runner) prepare(ctx context.Context) error {
	p := r.project
	if err := p.ForPeople("run"); err != nil {
		return err
	}
	r.clone = p.CloneID()
	if p.Store().Shared() {
		r.emit(Event{Type: GitPulling, Message: p.Home.Remote})
		p.Home.DefaultBranch(ctx)
		if err := p.Store().Fetch(ctx); err != nil {
			return err
		}
		r.emit(Event{Type: GitPulled, Message: p.Home.Remote})
	}
	board, err := r.adopt(ctx)
	if err != nil {
		return err
	}
	r.plan = board.Adoption.ID
	if err := r.choose(board); err != nil {
		return err
	}
	if r.options.Jobs > 0 {
		r.warnOfUncountedSpend(board)
		r.emit(Event{Type: AgentStarted, Title: board.Title, Message: fmt.Sprintf("%d of %s done, up to %d at once",
			board.Counts()[plan.Done], words.Count(board.Len(), "task", "tasks"), r.options.Jobs)})
	}
	return nil
}

// followsBranch reports whether commits on the default branch change the plan.
func (r *runner) followsBranch() bool { return r.project.Store().Shared() || r.project.Root == "" }

// appliesFile reports whether starting this runner adopts the file in the work tree.
// A linked worktree may hold an old version, which must not wind the plan back.
func (r *runner) appliesFile(board *ledger.Board) bool {
	edits, home := adoption.Compare(r.project.Workspace, board), r.project.Home
	return r.options.Jobs > 0 && !r.followsBranch() && (edits == adoption.Unapplied || edits == adoption.Outdated && home.Top == home.MainTop())
}

func (r *runner) adopt(ctx context.Context) (*ledger.Board, error) {
	p := r.project
	if r.followsBranch() {
		if err := adoption.Follow(ctx, p); err != nil {
			return nil, err
		}
	}
	board, err := adoption.Adopted(ctx, p)
	if err == nil && r.options.Jobs > 0 && !r.followsBranch() {
		if content, _ := p.ReadFile(ctx, board.Adoption.File); content == nil {
			return nil, fmt.Errorf("%s is not in the work tree, so its plan may have been given up; put it back to run it", board.Adoption.File)
		}
	}
	if err == nil && r.appliesFile(board) {
		if _, err = adoption.Apply(ctx, p, false); err == nil {
			board, err = p.Board(ctx)
		}
	}
	if err == nil {
		adoption.WarnOfEdits(p.Workspace, board)
	}
	return board, err
}

// choose checks the options that name tasks and agents.
func (r *runner) choose(board *ledger.Board) error {
	if len(r.options.Tasks) > 0 {
		r.wanted = map[string]bool{}
	}
	for _, id := range r.options.Tasks {
		if _, err := board.Lookup(id); err != nil {
			return err
		}
		r.wanted[id] = true
	}
	agents, err := r.project.Agents()
	if err == nil && r.options.Agent != "" {
		_, err = agents.Get(r.options.Agent)
	}
	return err
}

// observe reads what is true now.
func (r *runner) observe(ctx context.Context) (*situation, error) {
	state, err := r.project.Store().Read(gitstate.State)
	if err != nil {
		return nil, err
	}
	r.seen[gitstate.State] = state.Commit()
	board, err := r.project.Board(ctx)
	if err != nil {
		return nil, err
	}
	s := &situation{
		now: time.Now(), board: board, self: r.self.ID, busy: r.busy(), wanted: r.wanted,
		slots: r.options.Jobs - len(r.attempts), rotation: r.rotation,
		obstacle: func(i int) hold { return r.obstacle(ctx, board, i) },
		paysInDollars: func(i int) bool {
			def, err := r.agentOf(board.Task(i))
			return err == nil && def.ReportsCost()
		},
	}
	var spendingErr, leasesErr error
	s.spending, spendingErr = board.Spending()
	s.leases, leasesErr = r.project.Leases()
	err = cmp.Or(spendingErr, leasesErr, r.readQuestions(board.Adoption.ID))
	s.questions = r.questions
	r.forge.inform(s)
	return s, err
}

func (r *runner) busy() map[string]string {
	busy := map[string]string{}
	for id, a := range r.attempts {
		busy[id] = a.holder.Attempt
	}
	for _, l := range r.lanes {
		for _, parcels := range [][]*parcel{l.queued, l.landing} {
			for _, p := range parcels {
				busy[p.holder.Task] = p.holder.Attempt
			}
		}
	}
	r.holding.Store(int32(len(busy)))
	return busy
}

func (r *runner) readQuestions(planID string) error {
	records, err := r.project.Store().Read(gitstate.Questions)
	if err != nil || records.Commit() == r.seen[gitstate.Questions] {
		return err
	}
	var messagesErr error
	r.questions, err = r.project.Questions(planID)
	r.messages, messagesErr = r.project.Interjections(planID)
	if err = errors.Join(err, messagesErr); err == nil {
		r.seen[gitstate.Questions] = records.Commit()
	}
	return err
}

// spawn does work in the background, and then has the loop run the function that it returns.
func (r *runner) spawn(work func() func()) {
	go func() { r.results <- work() }()
}

func (r *runner) fail(task string, err error) {
	r.emit(Event{Type: Error, Task: task, Message: err.Error()})
}
