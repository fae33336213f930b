package proposals

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/testkit/scratch"
)

func TestAProposalIsAskedUntilItsAnswerHasTakenEffect(t *testing.T) {
	for _, variable := range scratch.Env(t, scratch.Tools(t)) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	ctx, dir := t.Context(), t.TempDir()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(exec.CommandContext(ctx, "git", "init", "-q", dir).Run())
	p, err := project.Open(ctx, project.Options{Dir: dir})
	must(err)
	defer p.Close()
	// settle applies operations, does what is then due, and returns the plan's tasks and the questions that are open.
	settle := func(ops ...gitstate.Op) (tasks string, open []string) {
		t.Helper()
		must(p.Do(ctx, ops...))
		must(Settle(ctx, p.Workspace, "default"))
		board, err := p.Board(ctx)
		must(err)
		for i := range board.Len() {
			tasks += board.TaskID(i)
		}
		questions, err := p.Questions("default")
		must(err)
		for _, q := range questions {
			if q.Status == ledger.Pending {
				open = append(open, q.ID)
			}
		}
		return tasks, open
	}
	propose := func(id string) gitstate.Op {
		return &ledger.AddTask{OnPlan: ledger.OnPlan{Plan: "default"}, Added: plan.Added{ID: id, Text: "Do " + id}, Proposer: "an agent"}
	}

	file := []byte("max_new_tasks: 1\ntasks: [{id: a}]")
	tasks, open := settle(&ledger.Adopt{Plan: "default", File: "tasks.yaml", Source: ledger.SourceID(file), Content: file}, propose("b"), propose("c"))
	if tasks != "ab" || len(open) != 1 {
		t.Fatalf("past max_new_tasks, the plan has %q and asks %v", tasks, open)
	}
	if tasks, open = settle(&ledger.Answer{ID: open[0], Text: "yes"}, &ledger.ClearAnswered{IDs: open}); tasks != "ab" || len(open) != 1 {
		t.Fatalf("after an answer that was lost, the plan has %q and asks %v", tasks, open)
	}
	if tasks, open = settle(&ledger.Answer{ID: open[0], Text: "yes"}, propose("d")); tasks != "abc" || len(open) != 1 {
		t.Fatalf("after a yes, the plan has %q and asks %v", tasks, open)
	}
	if tasks, open = settle(&ledger.Answer{ID: open[0], Text: "no"}); tasks != "abc" || len(open) != 0 {
		t.Fatalf("after a no, the plan has %q and asks %v", tasks, open)
	}
}
