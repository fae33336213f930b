package project

import (
	"encoding/json"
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
	// Finished is set once all the plan's tasks have been seen to be done.
	Finished bool `json:"finished,omitempty"`
}

// fewPlans is how many plans it is quicker to read than to keep a cache of.
const fewPlans = 4

// catalogFile is what the cache holds. Another build of Bloom may know other fields of an adoption.
type catalogFile struct {
	Build   string                          `json:"build"`
	Entries map[gitstate.Hash]*catalogEntry `json:"entries"`
}

const catalogCache = "catalog"

// adoptions is [ledger.Adoptions]. The caller may change the list, but not the adoptions in it.
func (w *Workspace) adoptions(state *gitstate.Snapshot) ([]*ledger.Adoption, error) {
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
	dirs, err := state.List(ledger.PlansDir)
	if err != nil {
		return err
	}
	if c.entries == nil && len(dirs) > fewPlans {
		c.entries = w.readCatalog()
	}
	var adoptions []*ledger.Adoption
	entries, read := map[gitstate.Hash]*catalogEntry{}, 0
	for _, dir := range dirs {
		folder, err := state.ID(ledger.PlansDir + "/" + dir)
		if err != nil {
			return err
		}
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

// FinishedPlans returns, by file, the plans whose tasks are all done. A plan that cannot be read is not among them.
func (w *Workspace) FinishedPlans() (map[string]*ledger.Adoption, error) {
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
	finished, learned := map[string]*ledger.Adoption{}, 0
	for _, entry := range c.entries {
		if entry.Adoption.Withdrawn {
			continue
		}
		if !entry.Finished {
			board, err := w.BoardOf(state, entry.Adoption)
			if err == nil && board.Counts()[plan.Done] == board.Len() {
				entry.Finished, learned = true, learned+1
			}
		}
		if entry.Finished {
			finished[entry.Adoption.File] = entry.Adoption
		}
	}
	if learned > fewPlans {
		w.writeCatalog()
	}
	return finished, nil
}
