package ship

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/review/target"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/worktree"
)

// catchUpTrailer marks a merge of the default branch into the plan's, and names the default branch.
const catchUpTrailer = "Bloom-Catch-Up"

const resolvePrompt = `A merge of the branch %[1]s into %[2]s has stopped in this folder, with conflicts in:

%[3]s

%[2]s has the work of these tasks:

%[4]s

Resolve each conflict so that what both sides meant to do still holds. git log and git diff show what that was.
Edit only the files above, and leave no conflict markers. Do not commit, and do not abort the merge: Bloom commits and verifies it when you exit.
`

// CatchUp merges the default branch into the plan's, in each repository where that has work of its own.
func CatchUp(ctx context.Context, p *project.Project, trust bool, log io.Writer) ([]Result, error) {
	session := target.Open(p, log)
	defer session.Close(ctx)
	s, err := begin(ctx, session, "catch-up", Request{Trust: trust})
	if err != nil {
		return nil, err
	}
	for _, c := range s.cargo {
		if err := s.catchUp(ctx, c); err != nil {
			return nil, err
		}
		if c.caughtUp == c.own.Tip {
			continue
		}
		if err := session.Verify(ctx, s.board, s.defaults, c.own.Repo, c.caughtUp, c.Branch+" together with "+c.Default); err != nil {
			return nil, err
		}
	}
	for _, c := range s.cargo {
		if c.caughtUp == c.own.Tip {
			continue
		}
		if err := c.own.Move(ctx, c.caughtUp, gitstate.Change{}); err != nil {
			return nil, err
		}
		c.Commit = c.caughtUp
	}
	return s.results(), nil
}

// catchUp makes a commit that has both branches, and moves neither.
func (s *shipping) catchUp(ctx context.Context, c *cargo) error {
	repo := c.own.Repo
	c.caughtUp = c.own.Tip
	if err := s.checkNothingRevived(ctx, c); err != nil {
		return err
	}
	if has, err := repo.Contains(ctx, c.own.Tip, c.main); has || err != nil {
		return err
	}
	tree, conflicts, err := repo.MergeTree(ctx, c.own.Tip, c.main)
	if err != nil {
		return err
	}
	message := "Merge " + c.Default + " into " + c.Branch
	if len(conflicts) > 0 {
		if tree, err = s.resolve(ctx, c, tree, conflicts); err != nil {
			return fmt.Errorf("nothing has changed: %s conflicts with %s in %s, and %w; merge %[2]s into %[1]s yourself, or try again", c.Branch, c.Default, words.Some(conflicts), err)
		}
		c.Resolved = conflicts
		message += "\n\nAn agent resolved the conflicts in " + words.Some(conflicts) + "."
	}
	c.caughtUp, err = repo.Commit(ctx, git.Commit{Tree: tree, Parents: []git.Hash{c.own.Tip, c.main}, Message: git.WithTrailer(message, catchUpTrailer+": "+c.Default)})
	return err
}

// resolve has an agent resolve a merge's conflicts, and returns the merged tree with its version of those files.
func (s *shipping) resolve(ctx context.Context, c *cargo, merged git.Hash, conflicts []string) (git.Hash, error) {
	repo, pool := c.own.Repo, s.session.Pool
	shell, err := s.session.Shell(s.board, s.defaults, repo)
	if err != nil {
		return "", err
	}
	tree, err := pool.New(ctx, repo, worktree.Checkout{Commit: c.own.Tip, Sandbox: shell.Sandbox})
	if err != nil {
		return "", err
	}
	defer tree.Remove() //nolint:errcheck // `bloom gc` removes what is left.
	if err := tree.StartMerge(ctx, c.main, "Merge "+c.Default); err != nil {
		return "", err
	}
	if err := s.runAgent(ctx, c, tree, shell, conflicts); err != nil {
		return "", err
	}
	draft, err := tree.Draft(ctx)
	if err != nil {
		return "", err
	}
	defer draft.Close()
	if len(draft.Untouched) > 0 {
		return "", fmt.Errorf("the agent left %s unresolved", words.Some(draft.Untouched))
	}
	// An agent that has aborted the merge has only one side's files.
	if merging, err := repo.Beyond(ctx, []git.Hash{c.main}, draft.Parents); len(merging) > 0 || err != nil {
		return "", cmp.Or(err, errors.New("the agent gave up the merge"))
	}
	snapshot, err := draft.Snapshot(ctx, "Resolve conflicts")
	if err != nil {
		return "", err
	}
	resolved, err := repo.TakePaths(ctx, merged, snapshot, conflicts)
	if err != nil {
		return "", err
	}
	for _, file := range conflicts {
		content, err := repo.FileAt(ctx, snapshot, file)
		if err != nil {
			return "", err
		}
		if bytes.Contains(append([]byte("\n"), content...), []byte("\n<<<<<<< ")) {
			return "", fmt.Errorf("the agent left conflict markers in %s", file)
		}
	}
	return resolved, nil
}

func (s *shipping) runAgent(ctx context.Context, c *cargo, tree *worktree.Tree, shell worktree.Shell, conflicts []string) error {
	p := s.session.Project
	definition, model, err := s.resolver()
	if err != nil {
		return err
	}
	spending, err := s.board.Spending()
	if err != nil {
		return err
	}
	if limit := spending.Usage.Exhausts(s.board.Budget); limit != "" {
		return fmt.Errorf("the plan's budget is spent (%s)", limit)
	}
	var tasks []string
	for _, i := range c.branch.Tasks {
		tasks = append(tasks, "- "+words.Line(s.board.Task(i).Label(), 200))
	}
	box, err := tree.Box(ctx)
	if err != nil {
		return err
	}
	turn := agent.Turn{
		Dir: tree.Top, GitDirs: []string{tree.GitDir}, Model: model, Env: shell.Env, Tag: shell.Tag, Log: shell.Log, Launcher: tree.Launcher(), Sandbox: box,
		Prompt: fmt.Sprintf(resolvePrompt, c.Default, c.Branch, "- "+strings.Join(conflicts, "\n- "), strings.Join(tasks[:min(len(tasks), 100)], "\n")),
	}
	if limit := s.board.Budget.USD; limit != nil {
		turn.MaxUSD = *limit - spending.Usage.USD
	}
	s.session.Sayf("%s resolves the conflicts in %s", definition.Name, words.Some(conflicts))
	running, cancel := context.WithTimeout(ctx, s.defaults.TimeLimit())
	defer cancel()
	began := time.Now()
	result := definition.Run(running, turn)
	spent := ledger.Usage{USD: result.Usage.USD, Tokens: result.Usage.Tokens, Seconds: time.Since(began).Seconds()}
	err = p.Do(context.WithoutCancel(ctx), &ledger.SpendOnPlan{OnPlan: ledger.OnPlan{Plan: s.board.Adoption.ID}, Usage: spent})
	if result.Outcome != agent.Finished {
		err = errors.Join(fmt.Errorf("%s did not resolve that: %s", definition.Name, cmp.Or(result.Detail, string(result.Outcome))), err)
	}
	return err
}

// resolver returns the agent of the plan's defaults, or the configured one if that only runs scripts.
func (s *shipping) resolver() (_ *agent.Definition, model string, _ error) {
	p := s.session.Project
	agents, err := p.Agents()
	if err != nil {
		return nil, "", err
	}
	definition, err := agents.Get(p.AgentFor(s.defaults.Agent, ""))
	if err != nil || !definition.ExitIsDone {
		return definition, s.defaults.Model, err
	}
	definition, err = agents.Get(p.AgentFor("", ""))
	if err == nil && definition.ExitIsDone {
		err = errors.New("no agent is set up that could resolve that")
	}
	return definition, "", err
}

// checkNothingRevived refuses a branch that has commits which people have since taken off the default branch.
func (s *shipping) checkNothingRevived(ctx context.Context, c *cargo) error {
	removed, err := work.RemovedFrom(ctx, c.own.Repo, c.Default, c.main)
	if err != nil {
		return err
	}
	u := work.Upstream{Git: c.own.Repo, Onto: work.Piece{Work: work.Work{Tip: c.main}}, Removed: removed}
	revived, err := u.Revives(ctx, c.own.Tip)
	if revived != nil {
		return fmt.Errorf("%s has commit %s (%s), which was taken off %s and must not come back; rebase %[1]s onto %[4]s without it",
			c.Branch, revived.Hash.Short(), words.Line(revived.Subject(), 100), c.Default)
	}
	return err
}
