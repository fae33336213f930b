package teamtest

import (
	"fmt"
	"strings"

	"github.com/bloom/action/internal/testkit/forgetest"
	"github.com/bloom/action/prs"
)

// act has a person do one thing.
func (m *team) act() {
	m.check()
	defer m.noteHolders()
	m.sh("person", "git fetch -q --prune")
	open, closed := m.pulls(prs.PullOpen), m.pulls(prs.PullClosed)
	switch {
	case len(closed) > 0 && m.random.IntN(2) == 0:
		m.reopen(pick(m, closed...))
	case len(open) == 0 || m.random.IntN(4) == 0:
		m.leakOrPurge()
	default:
		pick(m, m.dropKey, m.dropKey, m.dropKey, m.push, m.update, m.update, m.retarget, m.close, m.merge,
			m.object, m.object, m.approve, m.interject, m.interject, m.fail, m.pass, m.pass, m.pass)(pick(m, open...))
	}
}

// leakOrPurge commits a key to main or, if main ends with one, takes that out again.
func (m *team) leakOrPurge() {
	file, leaked := strings.CutPrefix(m.sh("person", "git log -1 --format=%s origin/main"), "Leak ")
	if leaked {
		m.tell("%s is force-pushed out of main", file)
		m.sh("person", "git push -qf origin origin/main~:refs/heads/main")
		m.removed[file] = nil
		return
	}
	m.keys++
	file = fmt.Sprint("key-main-", m.keys)
	m.tell("%s is pushed to main", file)
	m.commit("main", file, "Leak "+file)
}

func (m *team) commit(branch, file, message string) {
	m.sh("person", fmt.Sprintf("git checkout -q --detach origin/%s; echo %s > %[2]s; git add -A; git commit -qm '%s'; git push -q origin HEAD:%[1]s", branch, file, message))
}

// dropKey force-pushes the agent's latest key out of a pull request: by dropping the last commit if that is it, and else by squashing the branch without it.
func (m *team) dropKey(pull prs.PullRequest) {
	own := "origin/" + pull.Base + "..origin/" + pull.Head
	keys := strings.Fields(m.sh("person", "git log --format= --name-only --diff-filter=A "+own+" -- 'key-"+pull.Head[len(pull.Head)-1:]+"-*'"))
	if len(keys) == 0 {
		return
	}
	m.tell("%s is force-pushed out of #%d", keys[0], pull.Number)
	m.sh("person", fmt.Sprintf(`git checkout -q --detach origin/%s
		if [ "$(git log -1 --format=%%s)" = "Add %s" ] && [ "$(git rev-list --count %s)" -gt 1 ]; then git reset -q --hard HEAD~
		else git reset -q --soft $(git merge-base HEAD origin/%s); git rm -qf --ignore-unmatch %[2]s; git commit -q --allow-empty -m Tidy; fi
		git push -qf origin HEAD:%[1]s`, pull.Head, keys[0], own, pull.Base))
	m.removed[keys[0]] = nil
}

func (m *team) push(pull prs.PullRequest) {
	m.keys++
	m.tell("a commit is pushed to #%d", pull.Number)
	m.commit(pull.Head, fmt.Sprint("by-hand-", m.keys), "Help out")
}

func (m *team) update(pull prs.PullRequest) {
	method := pick(m, "merge", "rebase")
	m.tell("#%d is updated by %s: %v", pull.Number, method, m.Site.UpdateBranch(pull.Number, method))
}

func (m *team) retarget(pull prs.PullRequest) {
	if pull.Base != "next" {
		m.tell("#%d is retargeted to next", pull.Number)
		m.Site.Retarget(pull.Number, "next")
	}
}

func (m *team) close(pull prs.PullRequest) {
	m.tell("#%d is closed", pull.Number)
	m.Site.Close(pull.Number)
}

func (m *team) reopen(pull prs.PullRequest) {
	m.tell("#%d is reopened: %v", pull.Number, m.Site.Reopen(pull.Number))
}

// merge presses the button, and sometimes rewords the commit that it made.
func (m *team) merge(pull prs.PullRequest) {
	method := pick(m, "merge", "squash", "rebase")
	err := m.Site.Merge(pull.Number, method)
	m.tell("#%d is merged by %s: %v", pull.Number, method, err)
	m.merged[pull.Number] = err == nil
	if err == nil && m.random.IntN(2) == 0 {
		m.tell("and reworded")
		m.sh("person", "git fetch -q; git checkout -q --detach origin/"+pull.Base+"; git commit -q --amend --allow-empty -m Reworded; git push -qf origin HEAD:"+pull.Base)
	}
}

func (m *team) object(pull prs.PullRequest) {
	m.tell("changes are requested in #%d", pull.Number)
	m.Site.Review(pull.Number, forgetest.Writer, false, "", "Not yet.")
	m.objected[pull.Number] = true
}

func (m *team) approve(pull prs.PullRequest) {
	m.tell("#%d is approved", pull.Number)
	m.Site.Review(pull.Number, forgetest.Writer, true, "", "Good.")
	m.objected[pull.Number] = false
}

func (m *team) interject(pull prs.PullRequest) {
	m.tell("a message is left in #%d", pull.Number)
	m.Site.Comment(pull.Number, forgetest.Writer, "/bloom interject Add more.")
}

func (m *team) pass(pull prs.PullRequest) { m.setStatus(pull, "success") }
func (m *team) fail(pull prs.PullRequest) { m.setStatus(pull, "failure") }

func (m *team) setStatus(pull prs.PullRequest, state string) {
	m.tell("the check of #%d at %.8s ends in %s", pull.Number, pull.HeadSHA, state)
	m.Site.SetStatus(pull.HeadSHA, "test", state, "")
	m.statuses[pull.HeadSHA] = state
}
