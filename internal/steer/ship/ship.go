// Package ship brings a plan's branch up to date with the default branch, and lands it there.
package ship

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/land"
	"github.com/bloom/action/internal/project/shipment"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/remedy"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/prs"
)

// Request says how to ship.
type Request struct {
	// Pull opens a pull request, and leaves the default branch alone.
	Pull bool
	// Land is by default the style of the plan's defaults.
	Land plan.LandStyle
	// Partial ships what has landed, although some tasks are not done.
	Partial bool
	// Message is that of the merge or squash commit, or the pull request's title and lead.
	Message string
	// Previewed, unless it is nil, is the [Preview.Landed] that a person has agreed to. Work that has landed since is refused.
	Previewed map[string]git.Hash
}

// Result is what became of the plan's branch in one repository.
type Result struct {
	Repo    string `json:"repo,omitempty"`
	Branch  string `json:"branch"`
	Default string `json:"default"`
	// Commit is the new tip of the branch that has moved, if one has.
	Commit git.Hash `json:"commit,omitempty"`
	// Resolved names the files in which an agent has resolved conflicts.
	Resolved []string `json:"resolved,omitempty"`
	Tasks    []string `json:"tasks,omitempty"`
	// ChangedTests says, for each task that the old tests fail on, which tests it changed and who agreed. Unchecked has the tasks that had no verify.
	ChangedTests []string `json:"changed_tests,omitempty"`
	Unchecked    []string `json:"unchecked,omitempty"`
	URL          string   `json:"url,omitempty"`
	// Unreviewed says that the plan asks for a review of the whole, and that this has not approved the work.
	Unreviewed bool `json:"unreviewed,omitempty"`
	// proposal is the pull request that [Offer] is to open. Its description starts with lead and the checks that passed, in the repository's template.
	proposal prs.Proposal
	lead     string
	passed   []string
}

// Lines words a result of [Ship].
func (r Result) Lines() []string {
	tasks, where := words.Count(len(r.Tasks), "task", "tasks"), strings.TrimSuffix(r.Default+" in "+r.Repo, " in ")
	lines := []string{fmt.Sprintf("Shipped %s to %s at %s", tasks, where, r.Commit.Short())}
	if r.URL != "" {
		lines[0] = fmt.Sprintf("Offered %s to %s in %s", tasks, where, r.URL)
	}
	return append(lines, r.remarks()...)
}

// remarks are what a person should know about the work that is shipped.
func (r Result) remarks() (lines []string) {
	if len(r.Resolved) > 0 {
		lines = append(lines, "An agent resolved the conflicts in "+words.Some(r.Resolved))
	}
	for _, changed := range r.ChangedTests {
		lines = append(lines, "Changed tests in "+changed)
	}
	if len(r.Unchecked) > 0 {
		lines = append(lines, "No verify has checked "+words.Some(r.Unchecked))
	}
	if r.Unreviewed {
		lines = append(lines, "The review of the whole plan has not approved this work")
	}
	return lines
}

// shipping is one transaction's view of a plan.
type shipping struct {
	*land.Engine
	Request
	board *ledger.Board
	round *ledger.Round
	// branches has the plan's branch in each repository where the default branch lacks some of it.
	branches []*planBranch
}

// planBranch is the plan's branch in one repository.
type planBranch struct {
	land.Branch
	Result
	// tasks are the positions of those that land on it.
	tasks []int
	// own and main are the tips of the two branches, and merged is a commit that has both.
	own, main, merged git.Hash
	// standIn is nil unless people have rewritten the default branch under the plan's.
	standIn *land.StandIn
}

// upstream is the commit that the branch has to merge to be up to date.
func (b *planBranch) upstream() git.Hash {
	if b.standIn != nil {
		return b.standIn.Commit
	}
	return b.main
}

// transact calls prepare with the plan's branches locked, and the default branches too if they are to move.
func transact(ctx context.Context, e *land.Engine, request Request, lockDefault bool, prepare func(*shipping, context.Context) ([]land.Move, error)) ([]Result, error) {
	s, err := read(ctx, e, request)
	if err != nil {
		return nil, err
	}
	var locks []land.Branch
	for _, b := range s.branches {
		if locks = append(locks, b.Branch); lockDefault {
			locks = append(locks, land.Branch{Repo: b.Branch.Repo, Name: b.Default})
		}
	}
	err = e.Transact(ctx, locks, func(ctx context.Context) ([]land.Move, error) {
		if s, err = read(ctx, e, request); err != nil { // Tasks may have landed while the locks were taken.
			return nil, err
		}
		if len(s.round.Rejections) > 0 {
			return nil, gitstate.Refuse("the rejection of %s is not finished; `bloom run` goes on with it", s.round.Rejections[0].Task)
		}
		return prepare(s, ctx)
	})
	if err != nil {
		return nil, err
	}
	results := []Result{}
	for _, b := range s.branches {
		results = append(results, b.Result)
	}
	return results, nil
}

func read(ctx context.Context, e *land.Engine, request Request) (s *shipping, err error) {
	s = &shipping{Engine: e, Request: request}
	if s.board, s.round, err = e.Read(ctx); err != nil {
		return nil, err
	}
	targets, err := e.Targets(ctx, s.board)
	if err != nil {
		return nil, err
	}
	var seen []land.Branch
	for _, target := range targets {
		// A branch that the plan names is its author's to merge.
		if target.Name != plan.Branch(s.board.Adoption.ID) || slices.ContainsFunc(seen, target.Is) {
			continue
		}
		seen = append(seen, target)
		b := &planBranch{Branch: target, tasks: targets.On(target), Result: Result{Repo: target.Repo.Name, Branch: target.Name, Default: target.Repo.Default}}
		ahead, err := b.readTips(ctx)
		if err == nil && ahead {
			b.standIn, err = e.Host.StandIn(ctx, s.board, b.Branch, b.own, b.main)
			s.branches = append(s.branches, b)
		} else if err == nil {
			err = s.checkSent(b)
		}
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

// checkSent refuses a branch that seems to have nothing to ship only because the remote has not been sent its work.
func (s *shipping) checkSent(b *planBranch) error {
	for _, i := range b.tasks {
		if !s.board.Local(i) || !b.Branch.Repo.Store.Shared() {
			continue
		}
		if p, err := s.board.Progress(i); err != nil || p.ChangedTarget() && !s.round.Shipped(p) {
			return cmp.Or(err, gitstate.Refuse("%s landed before the plan was shared, so the remote lacks its work; run `bloom advance` in the clone that landed it", s.board.TaskID(i)))
		}
	}
	return nil
}

// readTips reports whether the branch has commits that the default branch lacks.
func (b *planBranch) readTips(ctx context.Context) (ahead bool, err error) {
	if b.own, err = b.Tip(); b.own == "" {
		return false, err
	}
	if b.main, err = b.Branch.Repo.Store.Branch(b.Default); b.main == "" {
		return false, cmp.Or(err, fmt.Errorf("there is no branch %s to ship %s to", b.Default, b.Branch))
	}
	has, err := b.Branch.Repo.Git.Contains(ctx, b.main, b.own)
	return !has, err
}

// Ship lands the plan on the default branch of each repository. All are verified before any moves. With Pull it only
// brings the plan's branches up to date, for [Offer]. The error is a [*land.AwaitsTasks] if an agent has to catch up first.
func Ship(ctx context.Context, e *land.Engine, request Request) ([]Result, error) {
	return transact(ctx, e, request, !request.Pull, (*shipping).ship)
}

func (s *shipping) ship(ctx context.Context) (moves []land.Move, _ error) {
	if unfinished := Unfinished(s.board); len(unfinished) > 0 && !s.Partial {
		return nil, fmt.Errorf("%s not done yet (%s); %w", words.Count(len(unfinished), "task is", "tasks are"), words.Some(unfinished),
			remedy.Flag{Name: "--partial", Advice: "`bloom status` says why, and --partial ships what has landed"})
	}
	for _, b := range s.branches {
		if s.Pull && b.standIn != nil { // A pull request offers the branch's whole history.
			return nil, b.standIn.Refusal()
		}
		if err := s.catchUp(ctx, b, true); err != nil {
			return nil, err
		}
		shipped, err := s.shipment(ctx, b, b.merged)
		if err != nil {
			return nil, err
		}
		if unseen := slices.DeleteFunc(slices.Clone(b.Tasks), func(id string) bool { return s.Previewed == nil || s.Previewed[id] == shipped.Tasks[id] }); len(unseen) > 0 {
			return nil, fmt.Errorf("new work of %s has landed since you were asked; read that, and ship again", words.Some(unseen))
		}
		var more []land.Move
		if s.Pull {
			more, err = s.propose(ctx, b)
		} else {
			more, err = s.land(ctx, b, shipped)
		}
		if err != nil {
			return nil, err
		}
		moves = append(moves, more...)
	}
	return moves, nil
}

// Unfinished returns the ids of the tasks that are not done, other than those that Bloom has added for a merge which has yet to land.
func Unfinished(board *ledger.Board) (ids []string) {
	for i := range board.Len() {
		if board.Open(i) && !awaitsFirstMerge(board, i) {
			ids = append(ids, board.TaskID(i))
		}
	}
	return ids
}

// awaitsFirstMerge reports whether the i-th task is a merge that has never landed. One that a person has sent back is open work like any other.
func awaitsFirstMerge(board *ledger.Board, i int) bool {
	if board.Task(i).Merge == nil || board.Status(i) == plan.Done {
		return false
	}
	p, err := board.Progress(i) // Whatever runs the task says why its record cannot be read.
	return err == nil && !p.IsAmending()
}

// shipment returns the record of shipping a branch at tip, and notes its tasks in the branch's result.
func (s *shipping) shipment(ctx context.Context, b *planBranch, tip git.Hash) (ledger.Shipment, error) {
	history := b.Branch.Repo.Git
	shipped, ofErr := shipment.Of(ctx, history, s.board, s.round, b.tasks, ledger.Shipment{Repo: b.Result.Repo, Branch: b.Name, Tip: tip, From: b.main})
	pending, err := shipment.PendingOn(s.board, s.round, &shipment.Branch{Name: b.Name, Tasks: b.tasks})
	if err = cmp.Or(ofErr, err); err != nil {
		return shipped, err
	}
	for _, id := range pending { // If a person has rebased the branch, it has a task's work in other commits than those on record.
		if shipped.Tasks[id] != "" {
			continue
		}
		i, _ := s.board.Find(id)
		p, _ := s.board.Progress(i) // The record has been read to tell that the task is pending.
		if has, err := history.Has(ctx, p.Landed.Commit); err != nil {
			return shipped, err
		} else if !has {
			continue
		}
		if lacks, err := work.Lacks(ctx, history, tip, work.Work{Base: p.Landed.From, Tip: p.Landed.Commit}); err != nil {
			return shipped, err
		} else if !lacks {
			shipped.Tasks[id] = p.Landed.Commit
		}
	}
	return shipped, s.noteTasks(b, shipped)
}

// noteTasks fills in which tasks are shipped, and the conflicts that an agent has resolved for that.
func (s *shipping) noteTasks(b *planBranch, shipped ledger.Shipment) error {
	b.Resolved = nil
	for _, i := range b.tasks {
		t := s.board.Task(i)
		switch _, listed := shipped.Tasks[t.ID]; {
		case t.ReviewsPlan:
			b.Unreviewed = s.board.Status(i) != plan.Done
		case !listed:
		case t.Merge == nil:
			b.Tasks = append(b.Tasks, t.ID)
		case t.Merge.Rejection == "":
			b.Resolved = append(b.Resolved, t.Merge.Conflicts...)
		}
	}
	slices.Sort(b.Tasks)
	return s.eachTask(b, func(t *plan.Task, p *ledger.Progress) {
		if changed := p.Shown().Agreement(); changed != "" {
			b.ChangedTests = append(b.ChangedTests, t.ID+": "+changed)
		}
		if evidence := p.Shown(); evidence != nil && evidence.Level == ledger.Unchecked && p.LastAttempt().Agent != "shell" {
			b.Unchecked = append(b.Unchecked, t.ID)
		}
	})
}

// land returns the move of the default branch, and that of the plan's branch after it.
func (s *shipping) land(ctx context.Context, b *planBranch, shipped ledger.Shipment) ([]land.Move, error) {
	repo := b.Branch.Repo
	notes, err := s.build(ctx, b, &shipped)
	if err != nil {
		return nil, err
	}
	b.Commit = shipped.Commit
	has, err := repo.Git.Contains(ctx, shipped.Commit, shipped.Tip)
	if !has && err == nil && (b.standIn == nil || !repo.Store.Shared()) { // No lasting ref on a remote may hold a commit that was taken back.
		err = repo.Store.SaveWork(ctx, shipment.WorkName(s.board, shipped.Tip), shipped.Tip)
	}
	if err != nil {
		return nil, err
	}
	main, mainErr := s.Move(ctx, s.board, repo, ledger.Move{Branch: b.Default, From: b.main, To: shipped.Commit, Shipment: &shipped})
	own, err := s.Move(ctx, s.board, repo, ledger.Move{Branch: b.Name, From: b.own, To: shipped.Commit})
	if main.Change.Ops = notes; own.By != nil { // A person has the plan's branch checked out.
		return []land.Move{main}, mainErr
	}
	return []land.Move{main, own}, cmp.Or(mainErr, err)
}

// build makes the commits that the default branch gets. They end with the files of the commit that is verified.
func (s *shipping) build(ctx context.Context, b *planBranch, shipped *ledger.Shipment) (notes []gitstate.Op, err error) {
	history := b.Branch.Repo.Git
	tree, treeErr := history.TreeOf(ctx, b.merged)
	before, beforeErr := history.TreeOf(ctx, b.main)
	defaults, defaultsErr := s.board.Defaults()
	message, messageErr := s.message(b)
	if err := cmp.Or(treeErr, beforeErr, defaultsErr, messageErr); err != nil {
		return nil, err
	}
	style := cmp.Or(s.Land, defaults.Land, plan.Merge)
	if style == plan.Merge && b.standIn != nil {
		s.Runner.Events.Warn("", b.standIn.String()+", so the plan ships as one commit, without that one")
		style = plan.Squash
	}
	switch {
	case style == plan.Merge:
		shipped.Commit, err = history.Commit(ctx, git.Commit{Tree: tree, Parents: []git.Hash{b.main, b.merged}, Message: message})
	case tree == before:
		shipped.Commit = b.main
	case style == plan.Squash:
		if message, err = s.Host.CheckMessage(ctx, s.board, b.Branch.Repo, b.merged, message); err != nil {
			return nil, err
		}
		shipped.Commit, err = history.Commit(ctx, git.Commit{Tree: tree, Parents: []git.Hash{b.main}, Message: message})
	default:
		return s.rebase(ctx, b, tree, shipped)
	}
	return nil, err
}

// message describes what is shipped: the plan's title, and a line for each task. A job has its agent's summary in place of the title.
func (s *shipping) message(b *planBranch) (string, error) {
	if s.Message != "" {
		return s.Message, nil
	}
	lines := []string{words.Line(cmp.Or(s.board.Title, "Ship the plan "+s.board.Adoption.ID), 100), ""}
	err := s.eachTask(b, func(t *plan.Task, p *ledger.Progress) {
		if s.board.Adoption.Job != nil && t.ID == s.board.Adoption.ID {
			lines[0] = cmp.Or(p.Summary, lines[0])
			return
		}
		lines = append(lines, "- "+words.Line(git.Commit{Message: cmp.Or(p.Summary, t.Label())}.Subject(), 200))
	})
	return strings.TrimSpace(strings.Join(lines, "\n")), err
}

// eachTask visits the tasks that are being shipped, in the plan's order.
func (s *shipping) eachTask(b *planBranch, visit func(*plan.Task, *ledger.Progress)) error {
	for _, i := range b.tasks {
		p, err := s.board.Progress(i)
		if err != nil {
			return err
		}
		if slices.Contains(b.Tasks, p.ID) && (p.ChangedTarget() || p.Landed == nil) {
			visit(s.board.Task(i), p)
		}
	}
	return nil
}
