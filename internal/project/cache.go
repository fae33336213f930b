package project

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/slug"
	"github.com/bloom/action/internal/text/textfile"
)

// cachedPlans is how many parsed plans a clone keeps.
const cachedPlans = 16

// build changes with the binary, so that no cache outlives the code that wrote it.
var build = sync.OnceValue(func() string {
	self, _ := os.Executable()
	info, err := os.Stat(self)
	if err != nil {
		return "unknown"
	}
	return slug.Hash(fmt.Sprint(info.Size(), info.ModTime().UnixNano()))[:8]
})

func (w *Workspace) ReadCache(name string) []byte {
	data, _ := os.ReadFile(w.Home.DataDir("cache", name))
	return data
}

// WriteCache ignores failure: a cache only saves time.
func (w *Workspace) WriteCache(name string, data []byte) {
	_ = textfile.Replace(w.Home.DataDir("cache", name), data, 0o644)
}

// CompilePlan returns the plan whose file has the given id, and parses it only if no cache has it.
func (w *Workspace) CompilePlan(file string, id git.Hash, content func() ([]byte, error)) (*plan.Plan, error) {
	if compiled, err := plan.Unpack(w.ReadCache(planCache(id))); err == nil {
		return compiled, nil
	}
	data, err := content()
	if err != nil {
		return nil, err
	}
	return w.CachePlan(id, plan.Parse(file, data))
}

func (w *Workspace) CachePlan(id git.Hash, document *plan.Document) (*plan.Plan, error) {
	compiled, err := document.Compile()
	if err == nil {
		w.prunePlans()
		w.WriteCache(planCache(id), compiled.Packed())
	}
	return compiled, err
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
	for _, old := range plans[min(len(plans), cachedPlans-1):] {
		_ = os.Remove(filepath.Join(w.Home.DataDir("cache"), old.Name()))
	}
}
