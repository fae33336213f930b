package ledger

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
)

// Board is a plan with its progress at one moment. It holds a byte for each task
// and reads records on demand, so that most questions about a large plan cost no
// more than about a small one. It is safe for concurrent use.
type Board struct {
	*plan.Plan
	// Adoption has an empty Source if the plan has yet to be adopted.
	Adoption Adoption
	// Records, if it is set, is shared with the plan's other boards.
	Records *Records

	state   *gitstate.Snapshot
	tree    gitstate.Hash
	marks   []byte
	records sync.Map // position → *Progress
	// supporting has, by position, whether work can be stacked on a task.
	supporting sync.Map
	// droppedWith has, for each task that is dropped, the position of the one that a person named.
	droppedWith map[int]int
	findDropped sync.Once
}

// A mark is a task's position in plan.Statuses, and these flags.
const (
	statusBits byte = 0x07
	dropped    byte = 0x08
	recorded   byte = 0x10
	claimed    byte = 0x20
	unpushed   byte = 0x40
	local      byte = 0x80
)

func markOf(p *Progress) byte {
	mark := byte(max(0, slices.Index(plan.Statuses, p.Status))) | recorded
	if p.Dropped && p.Status == plan.Blocked {
		mark |= dropped
	}
	if p.Claim != nil {
		mark |= claimed
	}
	if p.Landed != nil && p.Landed.Unpushed {
		mark |= unpushed
	}
	if p.Landed != nil && p.Landed.Local {
		mark |= local
	}
	return mark
}

// DraftBoard shows a plan that has not been adopted, with its starting progress.
func DraftBoard(p *plan.Plan, id, file string) *Board {
	b := &Board{Plan: p, Adoption: Adoption{ID: id, File: file}, marks: make([]byte, p.Len())}
	for i := range p.Len() {
		progress := startingProgress(p.Task(i))
		progress.ID = p.TaskID(i)
		b.marks[i] = markOf(progress)
		b.records.Store(i, progress)
	}
	return b
}

// Edited shows another version of the board's plan, with the progress that adopting it would leave.
func (b *Board) Edited(p *plan.Plan, source gitstate.Hash) (*Board, error) {
	edited := DraftBoard(p, b.Adoption.ID, b.Adoption.File)
	for i := range p.Len() {
		at, found := b.Find(p.TaskID(i))
		if !found {
			continue
		}
		known, err := b.Progress(at)
		if err != nil {
			return nil, err
		}
		progress := *known
		progress.Steps = maps.Clone(known.Steps)
		progress.History, progress.Reviews = slices.Clone(known.History), slices.Clone(known.Reviews)
		if !progress.staysDone(b.Task(at), p.Task(i), slices.Contains(b.Adoption.Earlier, source)) {
			progress.takeEdits(b.Task(at), p.Task(i), time.Time{})
		}
		edited.marks[i] = markOf(&progress)
		edited.records.Store(i, &progress)
	}
	return edited, nil
}

// NewBoard reads an adopted plan's progress. Given the [Board.Summary] of an
// earlier board, it reads only the records that have changed since.
func NewBoard(state *gitstate.Snapshot, p *plan.Plan, adoption Adoption, earlier []byte) (*Board, error) {
	if missing := plan.MissingGates(adoption.Gates); len(missing) > 0 {
		return nil, fmt.Errorf("the plan in %s relies on %s, which this Bloom does not have; upgrade Bloom", adoption.File, strings.Join(missing, " and "))
	}
	b := &Board{Plan: p, Adoption: adoption, state: state}
	var err error
	if b.tree, err = state.ID(tasksDir(adoption.ID)); err != nil {
		return nil, err
	}
	if tree, marks, ok := b.unpack(earlier); ok && b.catchUp(tree, marks) == nil {
		return b, nil
	}
	return b, b.catchUp("", make([]byte, p.Len()))
}

func (b *Board) catchUp(tree gitstate.Hash, marks []byte) error {
	b.marks = marks
	return b.state.Changes(tasksDir(b.Adoption.ID), tree, func(path string) error {
		p, err := loadProgress(b.state, path)
		if err != nil {
			return err
		}
		if p == nil || p.ID == "" {
			return fmt.Errorf("the record %s is missing or empty; `git log --glob=refs/bloom -- %[1]s` finds its last good version", path)
		}
		if i, found := b.Find(p.ID); found {
			marks[i] = markOf(p)
		}
		return nil
	})
}

// Summary is a disposable digest of the board, for [NewBoard].
func (b *Board) Summary() []byte {
	summary := slices.Concat([]byte(b.Adoption.Version()+"\n"+b.tree+"\n"), b.marks)
	return binary.LittleEndian.AppendUint32(summary, crc32.ChecksumIEEE(summary))
}

func (b *Board) unpack(summary []byte) (tree gitstate.Hash, marks []byte, ok bool) {
	end := len(summary) - 4
	if end < 0 || crc32.ChecksumIEEE(summary[:end]) != binary.LittleEndian.Uint32(summary[end:]) {
		return "", nil, false
	}
	rest, samePlan := bytes.CutPrefix(summary[:end], []byte(b.Adoption.Version()+"\n"))
	hash, marks, _ := bytes.Cut(rest, []byte("\n"))
	return gitstate.Hash(hash), slices.Clone(marks), samePlan && len(marks) == b.Len()
}

// Adopted reports whether the plan is on the state ref.
func (b *Board) Adopted() bool { return b.state != nil }

// Key names the i-th task.
func (b *Board) Key(i int) Key { return Key{b.Adoption.ID, b.TaskID(i)} }

// PathLengths returns, for each task, how many unfinished tasks are on the longest path that begins with it.
func (b *Board) PathLengths() []int {
	return b.Plan.PathLengths(func(i int) bool { return b.Status(i) == plan.Done })
}

// Status is the i-th task's.
func (b *Board) Status(i int) plan.Status { return plan.Statuses[b.marks[i]&statusBits] }

// Recorded reports whether anything has ever happened to the i-th task.
func (b *Board) Recorded(i int) bool { return b.marks[i]&recorded != 0 }

// Claimed reports whether a runner holds the i-th task.
func (b *Board) Claimed(i int) bool { return b.marks[i]&claimed != 0 }

// Unpushed reports whether the i-th task has landed in a clone and has yet to be pushed.
func (b *Board) Unpushed(i int) bool { return b.marks[i]&unpushed != 0 }

// Local reports whether the i-th task landed while the plan was not shared, and has not been pushed since.
func (b *Board) Local(i int) bool { return b.marks[i]&local != 0 }

// ProgressOf returns the record of a task of any plan.
func (b *Board) ProgressOf(key Key) (*Progress, error) { return ProgressOf(b.state, key) }

// Progress returns the i-th task's record, which callers must not change.
func (b *Board) Progress(i int) (*Progress, error) {
	if b.marks[i]&recorded == 0 {
		return &Progress{ID: b.TaskID(i), Status: plan.Todo}, nil
	}
	if known, ok := b.records.Load(i); ok {
		return known.(*Progress), nil
	}
	if b.Records != nil {
		return b.Records.progress(b, b.Key(i))
	}
	p, err := ProgressOf(b.state, b.Key(i))
	if err == nil {
		b.records.Store(i, p)
	}
	return p, err
}

// Unmet yields the tasks that the i-th still waits for.
func (b *Board) Unmet(i int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for need := range b.Needs(i) {
			met := b.Status(need) == plan.Done || b.Status(need) == plan.PendingMerge && b.Task(i).StacksOn(b.Task(need)) && b.Stacks(i) && b.supports(need)
			if !met && !yield(need) {
				return
			}
		}
	}
}

// Unblocked reports whether everything that the i-th task depends on is done, or can have it stacked on top.
func (b *Board) Unblocked(i int) bool {
	for range b.Unmet(i) {
		return false
	}
	return true
}

// Counts returns the number of tasks in each status.
func (b *Board) Counts() map[plan.Status]int {
	var byMark [statusBits + 1]int
	for _, mark := range b.marks {
		byMark[mark&statusBits]++
	}
	counts := map[plan.Status]int{}
	for i, status := range plan.Statuses {
		counts[status] = byMark[i]
	}
	return counts
}

// Spending is what the plan has cost so far.
func (b *Board) Spending() (Spending, error) {
	if !b.Adopted() {
		return Spending{}, nil
	}
	return spendingOf(b.state, b.Adoption.ID)
}

// HolderOf returns a resource that the i-th task needs and another task holds, and that task. It is nil if there is none.
func (b *Board) HolderOf(i int, p *Progress) (Resource, *Key, error) {
	if !b.Adopted() {
		return Resource{}, nil, nil
	}
	for _, resource := range ResourcesOf(b.Task(i), p) {
		if holder, err := resource.holder(b.state, b.Key(i)); holder != nil || err != nil {
			return resource, holder, err
		}
	}
	return Resource{}, nil, nil
}
