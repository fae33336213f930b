package teamtest

import (
	"slices"
	"strings"

	"github.com/bloom/action/prs"
)

// check fails the test if Bloom has done something wrong since the last check.
func (m *team) check() {
	m.t.Helper()
	for _, pull := range m.pulls(prs.PullMerged) {
		if m.merged[pull.Number] {
			continue
		}
		m.merged[pull.Number] = true
		if m.objected[pull.Number] || m.statuses[pull.HeadSHA] != "success" {
			m.t.Fatalf("#%d was merged; its check is %q, and a review stands: %v", pull.Number, m.statuses[pull.HeadSHA], m.objected[pull.Number])
		}
	}
	m.fetchAll()
	if slices.Contains(m.holders("unreleased"), "refs/heads/main") {
		m.t.Fatal("main has the unreleased work of next")
	}
	for file, allowed := range m.removed {
		now := m.holders(file)
		for _, ref := range now {
			if !slices.Contains(allowed, ref) {
				m.t.Fatalf("%s was removed, and has come back to %s; before, only %v had it", file, ref, allowed)
			}
		}
		m.removed[file] = now
	}
}

// noteHolders accepts the refs that hold removed files now, since people have just acted. If they have put one back, it is theirs again.
func (m *team) noteHolders() {
	m.Site.AfterPushes()
	m.fetchAll()
	for file, before := range m.removed {
		m.removed[file] = m.holders(file)
		if before != nil && slices.ContainsFunc(m.removed[file], func(ref string) bool { return !slices.Contains(before, ref) }) {
			m.tell("people have brought %s back themselves", file)
			delete(m.removed, file)
		}
	}
}

// fetchAll copies the remote's refs, but for refs/pull/*, which are the forge's own.
func (m *team) fetchAll() {
	m.sh("audit", `git fetch -q --prune "$ORIGIN" '+refs/heads/*:refs/heads/*' '+refs/bloom/*:refs/bloom/*'`)
}

// holders returns the refs that have the file anywhere in their history.
func (m *team) holders(file string) []string {
	return append([]string{}, strings.Fields(m.sh("audit", `for commit in $(git log --all --full-history --format=%H -- `+file+`); do
		git for-each-ref --format='%(refname)' --contains $commit; done | sort -u`))...)
}
