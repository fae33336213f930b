package importer

import (
	"fmt"
	"slices"

	"github.com/bloom/action/internal/files/plan"
)

// family is the entries of a list, with their parents and children.
type family struct {
	byKey    map[string]*entry
	children map[*entry][]*entry
	// lines has each entry, followed by its parent, and so on.
	lines map[*entry][]*entry
	// visits counts the dependencies that have been looked at. A wait for a container is one for each child, so it can grow fast.
	visits int
}

func newFamily(entries []*entry) (*family, error) {
	f := &family{byKey: map[string]*entry{}, children: map[*entry][]*entry{}, lines: map[*entry][]*entry{}}
	for _, e := range slices.Backward(entries) {
		f.byKey[e.key] = e
	}
	delete(f.byKey, "")
	for _, e := range entries {
		line, next := []*entry{e}, f.byKey[e.parent]
		for ; next != nil && !slices.Contains(line, next); next = f.byKey[next.parent] {
			if line = append(line, next); len(line) > maxDepth {
				return nil, fmt.Errorf("%.60s is nested more than %d deep", e.key, maxDepth)
			}
		}
		f.lines[e] = line
		if len(line) > 1 && next != e { // An entry that is its own ancestor is nobody's child.
			f.children[line[1]] = append(f.children[line[1]], e)
		}
	}
	return f, nil
}

// onlyGroups reports whether an entry's children stand in for it.
func (f *family) onlyGroups(e *entry) bool { return e.container && len(f.children[e]) > 0 }

// needsOf returns what an entry waits for: its children, and what it and its ancestors name.
func (f *family) needsOf(e *entry) (needs []*entry) {
	seen := map[*entry]bool{e: true}
	var add func(entries ...*entry)
	add = func(entries ...*entry) {
		for _, need := range entries {
			if f.visits++; seen[need] {
				continue
			}
			seen[need] = true
			if f.onlyGroups(need) {
				add(f.children[need]...)
			} else {
				needs = append(needs, need)
			}
		}
	}
	add(f.children[e]...)
	for _, holder := range f.lines[e] {
		f.visits += len(holder.needs)
		for _, key := range holder.needs {
			// Nobody waits for a parent, nor takes over a parent's wait for one of its children.
			if need := f.byKey[key]; need != nil && !slices.Contains(f.lines[e], need) && (holder == e || !slices.Contains(f.lines[need], holder)) {
				add(need)
			}
		}
	}
	return needs
}

// resolveNeeds returns what each entry waits for. It takes containers out of the list, and blocks the open children of a blocked parent.
func (l *list) resolveNeeds() (map[*entry][]*entry, error) {
	f, err := newFamily(l.entries)
	if err != nil {
		return nil, err
	}
	needs := map[*entry][]*entry{}
	for _, e := range l.entries {
		for _, key := range e.needs {
			if f.byKey[key] == nil && e.status != plan.Done {
				l.leaveOut("the dependency of %.60s on %.60s, which is not among the tasks", e.key, key)
			}
		}
		if e.status == "" && slices.ContainsFunc(f.lines[e], func(holder *entry) bool { return holder.status == plan.Blocked }) {
			e.status = plan.Blocked
		}
		if f.onlyGroups(e) {
			l.leaveOut("%s (%s), which only groups other tasks", e.key, e.title)
			continue
		}
		if needs[e] = f.needsOf(e); f.visits > 2*maxDependencies {
			return nil, fmt.Errorf("its tasks have more than %d dependencies", maxDependencies)
		}
	}
	l.entries = slices.DeleteFunc(l.entries, f.onlyGroups)
	return needs, nil
}

// breakCycles drops each dependency that closes a cycle.
func (l *list) breakCycles(needs map[*entry][]*entry) {
	onPath, seen := map[*entry]bool{}, map[*entry]bool{}
	var visit func(e *entry)
	visit = func(e *entry) {
		if seen[e] {
			return
		}
		seen[e], onPath[e] = true, true
		var kept []*entry
		for _, need := range needs[e] {
			if onPath[need] {
				l.leaveOut("the dependency of %.60s on %.60s, which would make a cycle", e.key, need.key)
				continue
			}
			visit(need)
			kept = append(kept, need)
		}
		needs[e], onPath[e] = kept, false
	}
	// From the end, so that the dependency that goes is one on a later task.
	for _, e := range slices.Backward(l.entries) {
		visit(e)
	}
}
