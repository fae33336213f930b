package project

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
)

// catalog remembers a little about every plan, so that a command does not have to read all the plans that are finished.
type catalog struct {
	mu sync.Mutex
	// adoptions is the list for one version of the folder that holds the plans.
	version   gitstate.Hash
	adoptions []*ledger.Adoption
	// entries is keyed by the hash of a plan's folder, so an entry is never out of date.
	entries map[gitstate.Hash]*catalogEntry
}

type catalogEntry struct {
	Adoption *ledger.Adoption `json:"adoption"`
	// Outline is nil until it has been asked for.
	Outline *Outline `json:"outline,omitempty"`
}

// fewPlans is how many plans it is quicker to read than to keep a cache of, and tasksLikeAPlan how many tasks take as long to read as a plan.
const fewPlans, tasksLikeAPlan = 4, 16

// catalogFile is what the cache holds. Another build of Bloom may know other fields of an adoption.
type catalogFile struct {
	Build   string                          `json:"build"`
	Entries map[gitstate.Hash]*catalogEntry `json:"entries"`
}

const catalogCache = "catalog"

// Adoptions is [ledger.Adoptions], from the catalog. The caller may change the list, but not the adoptions in it.
func (w *Workspace) Adoptions(state *gitstate.Snapshot) ([]*ledger.Adoption, error) {
	w.catalog.mu.Lock()
	defer w.catalog.mu.Unlock()
	if err := w.updateCatalog(state); err != nil {
		return nil, err
	}
	return slices.Clone(w.catalog.adoptions), nil
}

// updateCatalog brings the catalog, which is locked, to a state.
func (w *Workspace) updateCatalog(state *gitstate.Snapshot) error {
	c := &w.catalog
	version, err := state.ID(ledger.PlansDir)
	if err != nil || version == c.version {
		return err
	}
	folders, err := state.IDs(ledger.PlansDir)
	if err != nil {
		return err
	}
	if c.entries == nil {
		c.entries = w.readCatalog()
	}
	var adoptions []*ledger.Adoption
	entries, read := map[gitstate.Hash]*catalogEntry{}, 0
	for _, dir := range slices.Sorted(maps.Keys(folders)) {
		folder := folders[dir]
		entry := c.entries[folder]
		if entry == nil {
			entry, read = &catalogEntry{}, read+1
			if entry.Adoption, err = ledger.AdoptionIn(state, dir); err != nil {
				return err
			}
		}
		if entry.Adoption != nil {
			entries[folder], adoptions = entry, append(adoptions, entry.Adoption)
		}
	}
	c.version, c.adoptions, c.entries = version, adoptions, entries
	if read > fewPlans {
		w.writeCatalog()
	}
	return nil
}

func (w *Workspace) readCatalog() map[gitstate.Hash]*catalogEntry {
	var file catalogFile
	if json.Unmarshal(w.ReadCache(catalogCache), &file) != nil || file.Build != build() {
		return nil
	}
	return file.Entries
}

// writeCatalog is called with the catalog locked.
func (w *Workspace) writeCatalog() {
	if encoded, err := json.Marshal(catalogFile{build(), w.catalog.entries}); err == nil {
		w.WriteCache(catalogCache, encoded)
	}
}

// Outline is what a list of plans needs to know of one.
type Outline struct {
	*ledger.Adoption `json:"-"`
	Title            string `json:"title,omitempty"`
	// Tasks counts all tasks, Total those that are not dropped, and Done those that are done.
	Tasks int          `json:"tasks"`
	Total int          `json:"total"`
	Done  int          `json:"done"`
	Spent ledger.Usage `json:"spent,omitzero"`
	// Open says that a runner or a person still has something to do before the plan can ship.
	Open bool `json:"open,omitempty"`
	// Unshipped has, once the plan is not open, the commits that tasks have landed on its branch and that are not known to have shipped.
	// It leaves out those that another of them was built on, since a branch with the later one has both.
	Unshipped []gitstate.Hash `json:"unshipped,omitempty"`
}

// Outlines returns every plan and job that has run and is not withdrawn, oldest first. It reads only those that have changed.
func (w *Workspace) Outlines() (outlines []*Outline, _ error) {
	state, err := w.Store().Read(gitstate.State)
	if err != nil {
		return nil, err
	}
	c := &w.catalog
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := w.updateCatalog(state); err != nil {
		return nil, err
	}
	learned := 0
	for _, entry := range c.entries {
		if entry.Adoption.Withdrawn {
			continue
		}
		if entry.Outline == nil {
			if entry.Outline, err = w.outline(state, entry.Adoption); err != nil { // Whoever opens that plan is told what is wrong with it.
				outlines, entry.Outline = append(outlines, &Outline{Adoption: entry.Adoption, Open: true}), nil
				continue
			}
			if learned++; !entry.Outline.Open { // The record of each task was read.
				learned += entry.Outline.Tasks / tasksLikeAPlan
			}
		}
		if entry.Outline.Adoption == nil {
			entry.Outline.Adoption = entry.Adoption
		}
		outlines = append(outlines, entry.Outline)
	}
	if learned > fewPlans {
		w.writeCatalog()
	}
	slices.SortFunc(outlines, func(a, b *Outline) int { return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.ID, b.ID)) })
	return outlines, nil
}

func (w *Workspace) outline(state *gitstate.Snapshot, adoption *ledger.Adoption) (*Outline, error) {
	board, err := w.BoardOf(state, adoption)
	if err != nil {
		return nil, err
	}
	round, roundErr := board.Round()
	spending, err := board.Spending()
	if err = cmp.Or(roundErr, err); err != nil {
		return nil, err
	}
	o := &Outline{Adoption: adoption, Title: board.Title, Tasks: board.Len(), Spent: spending.Usage}
	o.Done, o.Total = board.Tally()
	o.Open = o.Done < o.Total && !round.Closed || adoption.Proposals+len(round.Pulls)+len(round.Rejections)+len(round.Moves) > 0
	for i := range board.Len() {
		o.Open = o.Open || board.Unpushed(i)
	}
	builtOn := map[gitstate.Hash]bool{}
	for i := 0; i < board.Len() && !o.Open && !round.Closed; i++ {
		p, err := board.Progress(i)
		if err != nil {
			return nil, err
		}
		if p.ChangedTarget() && p.Landed.Target == plan.Branch(adoption.ID) && !round.Shipped(p) {
			o.Unshipped, builtOn[p.Landed.From] = append(o.Unshipped, p.Landed.Commit), p.Landed.From != p.Landed.Commit
		}
	}
	o.Unshipped = slices.DeleteFunc(o.Unshipped, func(commit gitstate.Hash) bool { return builtOn[commit] })
	return o, nil
}
