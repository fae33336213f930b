package project

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/slug"
	"github.com/bloom/action/internal/text/textfile"
)

// A clone keeps the newest cachedPlans parsed plans, and older ones for as long as all of them fit in cachedBytes.
const cachedPlans, cachedBytes = 16, 2 << 20

// leastCached is the size of the smallest plan that is worth a file in the cache. Jobs are smaller, and there may be thousands.
const leastCached = 3

// build changes with the binary, so that no cache outlives the code that wrote it.
var build = sync.OnceValue(func() string {
	self, _ := os.Executable()
	info, err := os.Stat(self)
	if err != nil {
		return "unknown"
	}
	return slug.Hash(fmt.Sprint(info.Size(), info.ModTime().UnixNano()))[:8]
})

// ReadCache returns what [Workspace.WriteCache] has kept, or nil.
func (w *Workspace) ReadCache(name string) []byte {
	data, _ := os.ReadFile(w.Home.DataDir("cache", name))
	return data
}

// WriteCache ignores failure: a cache only saves time.
func (w *Workspace) WriteCache(name string, data []byte) {
	_ = textfile.Replace(w.Home.DataDir("cache", name), data, 0o644)
}

// AdoptedPlan returns the plan that an adoption names, and parses it only if no cache has it.
func (w *Workspace) AdoptedPlan(state *gitstate.Snapshot, adoption *ledger.Adoption) (*plan.Plan, error) {
	if compiled, err := plan.Unpack(w.ReadCache(planCache(adoption.Version()))); err == nil {
		return compiled, nil
	}
	content, err := state.Blob(adoption.Source)
	if err != nil {
		return nil, err
	}
	additions, err := ledger.AdditionsOf(state, adoption)
	if err != nil {
		return nil, err
	}
	compiled, err := plan.CompileAdopted(adoption.SourceFile(), content, additions)
	if err == nil {
		w.CachePlan(adoption.Version(), compiled)
	}
	return compiled, err
}

// WrittenPlan is [Workspace.AdoptedPlan] without the tasks that were added outside the file.
func (w *Workspace) WrittenPlan(state *gitstate.Snapshot, adoption *ledger.Adoption) (*plan.Plan, error) {
	if adoption.Added == "" {
		return w.AdoptedPlan(state, adoption)
	}
	content, err := state.Blob(adoption.Source)
	if err != nil {
		return nil, err
	}
	return plan.CompileAdopted(adoption.SourceFile(), content, plan.Additions{})
}

// compileContent is [Workspace.AdoptedPlan] for a file that has not been adopted.
func (w *Workspace) compileContent(file string, content []byte) (*plan.Plan, error) {
	id := ledger.SourceID(append([]byte(w.Config.DefaultsText), content...))
	if compiled, err := plan.Unpack(w.ReadCache(planCache(id))); err == nil {
		return compiled, nil
	}
	compiled, err := plan.ParseWith(file, content, w.inherited()).Compile()
	if err == nil {
		w.CachePlan(id, compiled)
	}
	return compiled, err
}

// CachePlan keeps the parsed plan of the file with the given id.
func (w *Workspace) CachePlan(id git.Hash, compiled *plan.Plan) {
	if compiled.Len() < leastCached {
		return
	}
	w.prunePlans()
	w.WriteCache(planCache(id), compiled.Packed())
}

func planCache(id git.Hash) string { return "plan-" + string(id) + "-" + build() }

func (w *Workspace) prunePlans() {
	entries, _ := os.ReadDir(w.Home.DataDir("cache"))
	var plans []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), "plan-") {
			plans = append(plans, info)
		}
	}
	slices.SortFunc(plans, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	const blockSize = 4096
	var size int64
	for i, old := range plans {
		size += max(old.Size(), blockSize)
		if i < cachedPlans-1 || size <= cachedBytes {
			continue
		}
		_ = os.Remove(filepath.Join(w.Home.DataDir("cache"), old.Name()))
	}
}
