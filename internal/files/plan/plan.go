package plan

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"iter"
	"maps"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/bloom/action/internal/text/suggest"
)

// Plan is a valid plan in a packed form that is saved and loaded without parsing,
// so that reading one task costs about the same at ten tasks and at ten thousand.
// Tasks are addressed by their position in the file. It is safe for concurrent use.
type Plan struct {
	Settings

	packed            []byte
	ids, tasks, needs column
	byID              []byte // positions, in the order of their ids
	decoded           sync.Map
}

// Compile packs a document, or returns its problems if it has errors.
func (d *Document) Compile() (*Plan, error) {
	if err := d.file.Problems.Err(); err != nil {
		return nil, err
	}
	settings, err := json.Marshal(d.Settings)
	if err != nil {
		return nil, err
	}
	n := len(d.Tasks)
	ids, tasks, needs, order := make([][]byte, n), make([][]byte, n), make([][]byte, n), make([]int, n)
	for i, t := range d.Tasks {
		ids[i], needs[i], order[i] = []byte(t.ID), packInts(d.needs[i]), i
		if tasks[i], err = json.Marshal(t); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(order, func(a, b int) int { return bytes.Compare(ids[a], ids[b]) })
	packed := packColumn(settings, packInts(order), packColumn(ids...), packColumn(tasks...), packColumn(needs...))
	return Unpack(binary.LittleEndian.AppendUint32(packed, crc32.ChecksumIEEE(packed)))
}

// Unpack loads what [Plan.Packed] returned.
func Unpack(packed []byte) (*Plan, error) {
	end := len(packed) - 4
	if end <= 0 || crc32.ChecksumIEEE(packed[:end]) != binary.LittleEndian.Uint32(packed[end:]) {
		return nil, errors.New("the packed plan is damaged")
	}
	parts := column(packed)
	p := &Plan{packed: packed, byID: parts.at(1), ids: parts.at(2), tasks: parts.at(3), needs: parts.at(4)}
	return p, json.Unmarshal(parts.at(0), &p.Settings)
}

// Packed returns the plan's bytes, which only this build of Bloom can read.
func (p *Plan) Packed() []byte { return p.packed }

// Len is the number of tasks, subtasks included.
func (p *Plan) Len() int { return intAt(p.ids, 0) }

// TaskID is the id of the i-th task.
func (p *Plan) TaskID(i int) string { return string(p.ids.at(i)) }

// Task returns the i-th task, which callers must not change.
func (p *Plan) Task(i int) *Task {
	if known, ok := p.decoded.Load(i); ok {
		return known.(*Task)
	}
	var t Task
	if err := json.Unmarshal(p.tasks.at(i), &t); err != nil {
		panic(fmt.Sprintf("plan: task %d passed its checksum and does not decode: %v", i, err))
	}
	p.decoded.Store(i, &t)
	return &t
}

// TaskTitle returns the i-th task's title. Unlike [Plan.Task] it keeps nothing, which spares a long list most of its memory.
func (p *Plan) TaskTitle(i int) string {
	var t struct {
		Title string `json:"title"`
	}
	_ = json.Unmarshal(p.tasks.at(i), &t) // The plan has passed its checksum.
	return t.Title
}

// SameTask reports whether the i-th task is, in every key, the j-th of another plan.
func (p *Plan) SameTask(i int, other *Plan, j int) bool {
	return bytes.Equal(p.tasks.at(i), other.tasks.at(j))
}

// Needs yields the tasks that must be done before the i-th, implied ones included.
func (p *Plan) Needs(i int) iter.Seq[int] {
	return func(yield func(int) bool) {
		needs := p.needs.at(i)
		for n := 0; n < len(needs)/4 && yield(intAt(needs, n)); {
			n++
		}
	}
}

// Find returns the position of the task with an id.
func (p *Plan) Find(id string) (int, bool) {
	n, found := sort.Find(p.Len(), func(n int) int { return strings.Compare(id, p.TaskID(intAt(p.byID, n))) })
	if !found {
		return 0, false
	}
	return intAt(p.byID, n), true
}

// Repos returns the repositories that tasks name, each once; "" is the plan's own.
func (p *Plan) Repos() []string {
	names := map[string]bool{}
	for i := range p.Len() {
		names[p.Task(i).Repo] = true
	}
	return slices.Sorted(maps.Keys(names))
}

// Branches returns the branches that the tasks of one repository name, each once.
func (p *Plan) Branches(repo string) []string {
	var names []string
	for i := range p.Len() {
		if t := p.Task(i); t.Repo == repo {
			names = append(names, t.Branch, t.BaseBranch, t.MergeInto)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// ErrNoTask marks an id that the plan does not have.
var ErrNoTask = errors.New("no task")

// Lookup is [Plan.Find] for an id that a person typed.
func (p *Plan) Lookup(id string) (int, error) {
	if i, found := p.Find(id); found {
		return i, nil
	}
	ids := make([]string, p.Len())
	for i := range ids {
		ids[i] = p.TaskID(i)
	}
	return 0, fmt.Errorf("%w %q%s", ErrNoTask, id, suggest.Hint(id, ids))
}

// LookupStep returns the position of the task that has a step, and of the step in it.
func (p *Plan) LookupStep(id string) (task, step int, err error) {
	var ids []string
	for i := range p.Len() {
		if !bytes.Contains(p.tasks.at(i), []byte(`"steps":`)) {
			continue
		}
		for n, s := range p.Task(i).Steps {
			if s.ID == id {
				return i, n, nil
			}
			ids = append(ids, s.ID)
		}
	}
	return 0, 0, fmt.Errorf("no step %q%s", id, suggest.Hint(id, ids))
}
