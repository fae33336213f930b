package orchestrator

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/proc"
	"github.com/bloom/action/internal/text/redact"
	"github.com/bloom/action/internal/text/words"
)

// maxOutput is how much of a failed command's output is handed to an agent: its end.
const maxOutput = 32 << 10

// shell runs a task's setup and verify commands.
type shell struct {
	env []string
	tag string
	log io.Writer
}

func (a *attempt) shell() shell {
	return shell{env: a.environ(a.board, a.repo, a.holder), tag: a.holder.Attempt, log: a.log}
}

// taskVariables tell `bloom` that it is called for an attempt.
func (r *runner) taskVariables(board *ledger.Board, holder ledger.Holder) []string {
	return []string{
		"BLOOM_TASK=" + holder.Task, "BLOOM_PLAN=" + holder.Plan, "BLOOM_ATTEMPT=" + holder.Attempt,
		"BLOOM_DIR=" + filepath.Dir(r.project.Path(board.Adoption.File)),
	}
}

// environ is the environment of a task's processes, before the secrets that they may not have are taken out.
func (r *runner) environ(board *ledger.Board, repo *repos.Repo, holder ledger.Holder) []string {
	path := os.Getenv("PATH")
	if bin, err := r.project.BinDir(); err == nil {
		path = bin + string(os.PathListSeparator) + path
	}
	return slices.Concat(os.Environ(), repo.IdentityEnv(), r.taskVariables(board, holder), []string{"PATH=" + path})
}

// runAll runs commands in turn, and stops at the first that fails. purpose is their key in the plan.
func (sh shell) runAll(ctx context.Context, dir, purpose string, commands []string) error {
	for _, line := range commands {
		var output tail
		masked := redact.FromEnv(sh.env).Writer(io.MultiWriter(sh.log, &output))
		fmt.Fprintf(masked, "[bloom] %s: %s\n", purpose, line)
		code, err := proc.Run(ctx, proc.Spec{
			Argv: []string{"sh", "-e", "-c", line}, Dir: dir, Env: agent.Environ(sh.env, nil), Stdout: masked, Stderr: masked, Tag: sh.tag,
		})
		masked.Close()
		if err != nil {
			return err
		}
		if code != 0 {
			return commandFailure(purpose, line, code, output.String())
		}
	}
	return nil
}

func commandFailure(purpose, line string, code int, output string) *verdict {
	summary := fmt.Sprintf("%s failed: `%s` exited with %d", purpose, words.Line(line, 120), code)
	v := &verdict{outcome: ledger.Failed, reason: summary}
	if lines := strings.Split(strings.TrimSpace(output), "\n"); len(lines) > 1 {
		v.reason += ": " + lines[len(lines)-1]
	}
	if purpose == "verify" {
		v.feedback = &ledger.Feedback{Kind: string(briefing.VerifyFailed), Summary: summary, Detail: output}
	}
	return v
}

// tail keeps the end of what is written to it.
type tail struct{ kept []byte }

func (t *tail) Write(p []byte) (int, error) {
	if t.kept = append(t.kept, p...); len(t.kept) > 2*maxOutput {
		t.kept = append(t.kept[:0], t.kept[len(t.kept)-maxOutput:]...)
	}
	return len(p), nil
}

func (t *tail) String() string {
	return strings.ReplaceAll(strings.ToValidUTF8(string(t.kept[max(0, len(t.kept)-maxOutput):]), "\uFFFD"), "\x00", "")
}
