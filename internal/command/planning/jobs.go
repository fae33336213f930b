package planning

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bloom/action/internal/agent"
	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/files/yamlfile"
	"github.com/bloom/action/internal/project/adoption"
	"github.com/bloom/action/internal/project/brief"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/textfile"
	"github.com/bloom/action/internal/text/words"
)

// Outcome is what came of a session.
type Outcome struct {
	Dir string `json:"dir"`
	// Changed names the project's files that differ from before.
	Changed []string `json:"changed"`
	// Previous is a folder with what those files held before, if any had been written.
	Previous string `json:"previous,omitempty"`
	// Tasks is the size of a generated plan.
	Tasks int `json:"tasks,omitempty"`
	// Message is the last thing that an agent working alone said.
	Message string      `json:"message,omitempty"`
	Usage   agent.Usage `json:"usage"`
}

// Draft has the agent write the requirements.
func (s *Session) Draft(ctx context.Context) (Outcome, error) {
	return s.track(func() error { return s.write(ctx, "create", prdFile) })
}

// Refine has the agent improve the documents.
func (s *Session) Refine(ctx context.Context) (Outcome, error) {
	if !slices.ContainsFunc(brief.DocumentNames(), func(name string) bool { return exists(s.file(name)) }) {
		return Outcome{}, fmt.Errorf("%s has no documents to refine; start a project with `bloom create NAME`", s.Dir())
	}
	return s.track(func() error { return s.tell(ctx, "refine", "") })
}

// Plan has the agent write plan.md.
func (s *Session) Plan(ctx context.Context) (Outcome, error) {
	if s.Terminal == nil && s.Request == "" && !s.filledIn(prdFile) {
		return Outcome{}, fmt.Errorf("there is nothing to plan from: fill in %s, or say what you want, as in `bloom plan \"Add dark mode\"`", s.file(prdFile))
	}
	return s.track(func() error { return s.write(ctx, "plan", planFile) })
}

// Enter starts the agent with the project's context and no job of its own.
func (s *Session) Enter(ctx context.Context) (Outcome, error) {
	return s.track(func() error { return s.tell(ctx, "enter", "") })
}

// write fails if an agent that works alone ends without writing the document. A person may leave when they like.
func (s *Session) write(ctx context.Context, job, document string) error {
	before := versionOf(s.file(document))
	if err := s.tell(ctx, job, ""); err != nil || s.Terminal != nil {
		return err
	}
	if !before.rewritten(s.file(document)) || !s.filledIn(document) {
		return s.notWritten(document)
	}
	return nil
}

func (s *Session) notWritten(name string) error {
	if s.lastMessage == "" {
		return fmt.Errorf("the agent ended without writing %s", name)
	}
	return fmt.Errorf("the agent ended without writing %s; it said: %s", name, words.Line(s.lastMessage, 500))
}

// Generate has the agent write the tasks, and hands back what is wrong with them, in at most so many attempts.
// If it fails, a plan that was there before is put back.
func (s *Session) Generate(ctx context.Context, attempts int) (Outcome, error) {
	if s.Terminal == nil && s.Request == "" && !s.filledIn(planFile) && !s.filledIn(prdFile) {
		return Outcome{}, fmt.Errorf("there is nothing to generate from: %s is not written; run `bloom plan`, or say what you want, as in `bloom generate \"Add dark mode\"`", s.file(planFile))
	}
	last := s.Workspace.Plan(s.Tasks)
	board, err := last.Board(ctx) // There may be no plan, or one with mistakes.
	if err == nil && board.Adopted() && board.Len() > 0 {
		if s.shipped, err = adoption.Shipped(ctx, last, board, adoption.Asked); err != nil {
			return Outcome{}, err
		}
	}
	file, tasks := s.Path(s.Tasks), 0
	before := versionOf(file)
	outcome, err := s.track(func() (err error) {
		if tasks, err = s.generate(ctx, attempts, before); err == nil {
			return s.keepGoal(file)
		} else if before.content == nil || !before.differs(file) {
			return err
		}
		if os.Rename(file, file+".rejected") == nil {
			err = fmt.Errorf("%w\nThe agent's version is in %s.rejected, and yours is as it was", err, file)
		}
		return errors.Join(err, textfile.Replace(file, before.content, 0o644))
	})
	if outcome.Tasks = tasks; err == nil && s.shipped {
		err = last.Do(ctx, &ledger.CloseRound{OnPlan: ledger.OnPlan{Plan: board.Adoption.ID}})
	}
	return outcome, err
}

func (s *Session) generate(ctx context.Context, attempts int, before version) (tasks int, err error) {
	followUp := ""
	for attempt := 1; ; attempt++ {
		handedBack := versionOf(s.Path(s.Tasks))
		if err := s.tell(ctx, "generate", followUp); err != nil {
			return 0, err
		}
		// A person who leaves without a change does not want to be sent back in.
		last := attempt >= attempts || s.Terminal != nil && !handedBack.differs(s.Path(s.Tasks))
		var objection string
		if !before.rewritten(s.Path(s.Tasks)) {
			if last {
				return 0, s.notWritten(path.Base(s.Tasks))
			}
			objection = "You have not written it."
		} else {
			tasks, problems, err := s.check()
			switch {
			case err != nil:
				return 0, err
			case last && problems.Err() != nil:
				return 0, fmt.Errorf("the plan is still not valid after %s:\n%w", words.Count(attempt, "attempt", "attempts"), problems)
			case last || len(problems) == 0:
				for _, p := range problems {
					s.Warnf("%s:%d: %s", p.File, p.Line, p.Message)
				}
				return tasks, nil
			}
			// Warnings go back too: a mistyped depends_on is only a warning, and loses the order of the work.
			objection = problems.Error()
		}
		s.Warnf("attempt %d of %d goes back to the agent: %s", attempt, attempts, objection)
		if followUp, err = s.compile(objection, "repair"); err != nil {
			return 0, err
		}
	}
}

func (s *Session) check() (tasks int, problems yamlfile.Problems, err error) {
	content, err := os.ReadFile(s.Path(s.Tasks))
	if err != nil {
		return 0, nil, err
	}
	document, err := s.Check(s.Tasks, content)
	if problems = document.Problems(); len(document.Tasks) == 0 && problems.Err() == nil {
		problems = append(problems, yamlfile.Problem{File: path.Base(s.Tasks), Line: 1, Severity: yamlfile.Error, Message: "the plan has no tasks"})
	}
	return len(document.Tasks), problems, err
}

// track runs a job and says which files it changed. These are often not committed
// yet, so what they held is saved first.
func (s *Session) track(job func() error) (Outcome, error) {
	names := append(brief.DocumentNames(), path.Base(s.Tasks))
	saved := s.Home.DataDir("before-planning", time.Now().Format("20060102-150405.000000"))
	before := map[string]version{}
	for _, name := range names {
		if before[name] = versionOf(s.file(name)); before[name].content != nil && (name == path.Base(s.Tasks) || s.filledIn(name)) {
			if err := textfile.Replace(path.Join(saved, name), before[name].content, 0o644); err != nil {
				return Outcome{}, err
			}
		}
	}
	err := job()
	outcome := Outcome{Dir: s.Dir(), Changed: []string{}, Message: s.lastMessage, Usage: s.usage}
	for _, name := range names {
		if before[name].differs(s.file(name)) {
			outcome.Changed = append(outcome.Changed, name)
		} else {
			_ = os.Remove(path.Join(saved, name))
		}
	}
	if _ = os.Remove(saved); exists(saved) { // Remove deletes the folder only if it is empty.
		outcome.Previous = saved
	}
	return outcome, err
}

// version is a file as it was at one time. Its content is nil if there was none.
type version struct {
	content  []byte
	modified time.Time
}

func versionOf(file string) version {
	info, statErr := os.Stat(file)
	content, err := os.ReadFile(file)
	if cmp.Or(statErr, err) != nil {
		return version{}
	}
	return version{content, info.ModTime()}
}

func (v version) differs(file string) bool { return !bytes.Equal(v.content, versionOf(file).content) }

// rewritten counts a file that was written again with the same content.
func (v version) rewritten(file string) bool {
	now := versionOf(file)
	return now.content != nil && (!now.modified.Equal(v.modified) || !bytes.Equal(now.content, v.content))
}

// keepGoal writes the user's request to a plan as its goal, unless the planner has given it one.
func (s *Session) keepGoal(file string) error {
	content, err := os.ReadFile(file)
	goal := strings.TrimSpace(s.Request)
	if err != nil || goal == "" || plan.Parse(file, content).Goal != "" {
		return err
	}
	err = config.Put(file, []string{"goal"}, []string{s.Redact(goal)}, false, func(data []byte) error { return plan.Parse(file, data).Problems().Err() })
	if err != nil {
		s.Warnf("the plan has no goal: %v", err)
	}
	return nil
}
