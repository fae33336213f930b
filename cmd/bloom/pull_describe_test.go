package main

import "testing"

func TestAPullRequestSaysWhatWasChanged(t *testing.T) {
	s := newSite(t, `
defaults: {agent: scripted}
tasks:
  - {id: base, branch: base}
  - {id: a, title: Task, depends_on: [base], open_pr: true, auto_merge: true, land: squash, review: human}`,
		`touch $BLOOM_TASK; [ $BLOOM_TASK = base ] || git rm -q a_test.go; bloom done $BLOOM_TASK --summary "$(printf 'feat: add a\n\nIt was missing.')"`)
	s.write(".github/pull_request_template.md", "## What\r\n<!-- Say what changed -->\r\n\r\n## Checklist\r\n- [ ] Docs\r\n")
	s.sh("echo 'package a' > a_test.go; git add -A; git commit -qm Template; git push -q")
	s.exits(3, "bloom run", "waits for your review")
	s.exits(3, "bloom approve a 'Read it'; bloom run", "opened")

	s.expect(s.thread("feat: add a").Body, `\A## What\n\nfeat: add a\n\nIt was missing.\n\n## Checklist\n- \[ \] Docs`, "!Say what changed",
		`### Changed tests\n\n- .*a_test.go`, "### Also brings the work of\n\n- `base`", "Review: approved by Test: Read it")
	s.check("feat: add a", "success")
	s.sh("bloom run", "landed on main")
	s.origin("log -1 --format=%p%n%B main", `\A\w+\nfeat: add a \(#1\)\n\nIt was missing.\n\nBloom-Task: default/a`)
}

func TestSummariesAndVerdictsComeThroughMCP(t *testing.T) {
	const agent = `
call() {
	{
		echo '{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}}'
		echo '{"jsonrpc": "2.0", "method": "notifications/initialized"}'
		echo '{"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "'$1'", "arguments": '"$2"'}}'
		until grep -qs '"id":2' $OUT/$1; do sleep 0.1; done
	} | bloom mcp > $OUT/$1
}
if [ $N = 1 ]; then
	touch a; call report_progress '{"status": "done", "summary": "feat: add a"}'
else
	call review_task '{"verdict": "approve", "text": "It is there"}'
fi
exit`
	s := newSite(t, "tasks: [{id: a, agent: scripted, review: scripted, land: squash, timeout: 1m, max_attempts: 1}]", agent)
	s.sh("bloom run; git log -1 --notes=bloom bloom/plan/default", "^ +feat: add a$", "Review: approved by scripted: It is there")
}
