package seal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bloom/action/dynprompt"
	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work"
	"github.com/bloom/action/internal/work/gate"
	"github.com/bloom/action/internal/work/job"
	"github.com/bloom/action/internal/work/secrets"
	"github.com/bloom/action/internal/work/worktree"
)

// inspect puts the proposal on what is upstream, passes it through the gates, and gathers the warnings.
func (s *Sealer) inspect(ctx context.Context, d *worktree.Draft, c *proposal) (*Result, []git.Change, error) {
	w := c.Work
	if s.Progress.PullRequest != nil {
		w.Base = s.Tree.State.Base
	}
	update, err := s.Work.Refresh(ctx, s.Upstream, s.Progress, w)
	if err != nil {
		return nil, nil, err
	}
	if update.Conflict != nil {
		return nil, nil, s.Work.Conflicted(update.Conflict)
	}
	if err := s.checkRemoved(ctx, c, update.Tip); err != nil {
		return nil, nil, err
	}
	gates, err := s.exceptPeoplesPushes(ctx, update)
	if err != nil {
		return nil, nil, err
	}
	changes, warnings, err := Judge(ctx, s.Work, update.Work, gates)
	if err != nil {
		return nil, nil, err
	}
	result := &Result{Update: update, Inspection: ledger.Inspection{Warnings: warnings}}
	s.warnOfLeftOut(ctx, d, result)
	return result, changes, s.checkSideWork(ctx, c.Tip, changes, result)
}

// Judge passes work through the gates, and through those that no work is excused from. It returns the work's changes and warnings.
func Judge(ctx context.Context, task *work.Task, w work.Work, gates []gate.Gate) ([]git.Change, []ledger.Warning, error) {
	if w.Base == "" {
		return nil, nil, nil
	}
	candidate, err := gate.Open(ctx, task.Repo.Repo, task.Def, w)
	if err != nil {
		return nil, nil, err
	}
	defer candidate.Close()
	if err := gate.Check(ctx, candidate, append([]gate.Gate{gate.Always}, gates...)...); err != nil {
		if refusal, refused := errors.AsType[*job.Ending](err); refused && refusal.Feedback != nil {
			refusal.Feedback.Summary += "; the task began at commit " + w.Base.Short()
		}
		return nil, nil, err
	}
	if err := checkSecrets(ctx, task, w); err != nil {
		return nil, nil, err
	}
	warnings, err := gate.Warnings(candidate)
	return candidate.Changes, warnings, err
}

// checkSecrets refuses work whose change must not be pushed.
func checkSecrets(ctx context.Context, task *work.Task, w work.Work) error {
	check, err := task.SecretsCheck(ctx, w.Base)
	if err != nil {
		return err
	}
	found, err := check.Change(ctx, w.Base, w.Tip)
	if len(found) == 0 {
		return err
	}
	places := describe(found)
	const advice = "\n\nTake that out of the work; Bloom leaves it out of the history for you. Read a real secret from the environment. In test data, use an obvious " +
		"placeholder or build the value at run time, unless a person has listed the path under `secrets: {allow: [...]}`."
	return job.FailWith(briefing.AttemptFailed, "its work must not be pushed: "+words.Some(places), job.Clip(strings.Join(places, "\n")+advice))
}

func describe(found []secrets.Finding) (places []string) {
	for _, f := range found {
		places = append(places, f.String())
	}
	return slices.Compact(places)
}

// checkRemoved is the last check, for the commits that the agent has made too.
func (s *Sealer) checkRemoved(ctx context.Context, c *proposal, tip git.Hash) error {
	if err := s.Upstream.LastCheck(ctx, tip); err != nil || len(s.Upstream.Removed) == 0 {
		return err
	}
	made, err := s.Work.Repo.Beyond(ctx, []git.Hash{c.Tip}, []git.Hash{s.Begun})
	if err != nil {
		return err
	}
	repeated, err := s.Work.Repeats(ctx, s.Upstream, slices.DeleteFunc(slices.Clone(c.own), func(own git.Commit) bool { return !made[own.Hash] }))
	if repeated != nil {
		return job.Fail("it makes the change of the commit %q again, which a person has removed; leave that change out", words.Line(repeated.Subject(), 80))
	}
	return err
}

// exceptPeoplesPushes returns the gates, made to pass over the files that are just as people have pushed them to the pull request.
func (s *Sealer) exceptPeoplesPushes(ctx context.Context, update work.Update) ([]gate.Gate, error) {
	pull := s.Progress.PullRequest
	if pull == nil {
		return s.Gates, nil
	}
	reviewed := cmp.Or(update.Pushed, pull.Pushed)
	if reviewed == "" || reviewed == pull.Draft { // A draft is the agent's own work, which no gate has seen.
		return s.Gates, nil
	}
	since, err := s.Work.Repo.ChangedPaths(ctx, reviewed, update.Tip)
	if err != nil {
		return nil, err
	}
	return []gate.Gate{func(ctx context.Context, c *gate.Candidate) error {
		agents := *c
		agents.Changes = slices.DeleteFunc(slices.Clone(c.Changes), func(change git.Change) bool {
			return !slices.ContainsFunc(since, func(other git.Change) bool { return other.Path == change.Path })
		})
		return gate.Check(ctx, &agents, s.Gates...)
	}}, nil
}

func (s *Sealer) warnOfLeftOut(ctx context.Context, d *worktree.Draft, result *Result) {
	ignored := slices.DeleteFunc(slices.Clone(d.Ignored), func(path string) bool {
		return strings.HasPrefix(path, dynprompt.DeployPrefix(s.Work.Key.Plan))
	})
	files := gate.IgnoredFiles{Dir: s.Tree.Top, Named: s.Named, Tracked: sync.OnceValue(func() []string {
		out, _ := s.Work.Repo.Run(ctx, "ls-tree", "-r", "-z", "--name-only", string(result.Tip)) // Without the list, more is kept.
		return git.Fields(out)
	})}
	ignored = append(files.Written(ignored, time.Time{}), files.Written(d.Prepared, s.Tree.State.PreparedAt)...)
	kept := "; find it in " + s.Tree.LeftOutDir()
	for _, left := range []struct {
		kind, why string
		paths     []string
	}{
		{"nested_repository", "is a git repository of its own", d.Repositories},
		{"outside_link", "is a link that leaves the repository", d.Links},
		{"ignored", "is ignored by git", ignored},
		{"leftover", "looks like a leftover", d.Leftovers},
	} {
		if len(left.paths) > 0 {
			text := fmt.Sprintf("%s %s, so it is left out%s", words.Some(left.paths), left.why, kept)
			result.Warnings = append(result.Warnings, ledger.Warning{Kind: left.kind, Text: text, OfWork: true})
			result.LeftOut = append(result.LeftOut, left.paths...)
		}
	}
}

// checkSideWork looks for work in the stash or on other branches. If that is all the work there is, it goes back to the agent.
func (s *Sealer) checkSideWork(ctx context.Context, tip git.Hash, changes []git.Change, result *Result) error {
	places, err := s.sidePlaces(ctx)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(places)) {
		files, err := s.filesOnlyIn(ctx, places[name], tip, changes)
		switch {
		case err != nil:
			return err
		case len(files) == 0:
			continue
		case len(changes) == 0:
			return job.Fail("its work is only in %s (%s); bring it onto %s, or drop it if it is not wanted", name, words.Some(files), s.Work.Branch)
		}
		ref, err := s.Work.KeepPrivately(ctx, places[name])
		if err != nil {
			return err
		}
		text := fmt.Sprintf("it left changes to %s in %s, and they do not land; they are kept as %s", words.Some(files), name, ref)
		result.Warnings = append(result.Warnings, ledger.Warning{Kind: "side_work", Text: text, OfWork: true})
	}
	return nil
}

// sidePlaces returns the tips of the stash entries and of the branches that the agent has made, by a name for people.
func (s *Sealer) sidePlaces(ctx context.Context) (map[string]git.Hash, error) {
	places := map[string]git.Hash{}
	stash, err := s.Tree.Ref("refs/stash")
	if stash != "" {
		var entries []git.Hash
		entries, err = s.Tree.Commits(ctx, "--walk-reflogs", "refs/stash")
		for n, entry := range entries {
			places[fmt.Sprintf("stash@{%d}", n)] = entry
		}
	}
	if err != nil || s.Script { // A script's branches are copied to the user's repository.
		return places, err
	}
	refs, err := s.Tree.ChangedRefs()
	for _, ref := range refs {
		if branch, isBranch := strings.CutPrefix(ref.Name, git.Heads); isBranch {
			places["the branch "+branch] = ref.New
		}
	}
	return places, err
}

// filesOnlyIn lists the files that the commits of side change and the task's work does not.
func (s *Sealer) filesOnlyIn(ctx context.Context, side, tip git.Hash, changes []git.Change) ([]string, error) {
	excluded := append([]git.Hash{tip, s.Upstream.Onto.Tip}, s.Upstream.Others...)
	commits, err := s.Work.Repo.Log(ctx, []git.Hash{side}, excluded)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, commit := range commits {
		from := git.EmptyTree // The untracked files of a stash are in a commit with no parent.
		if len(commit.Parents) > 0 {
			from = commit.Parents[0]
		}
		changed, err := s.Work.Repo.ChangedPaths(ctx, from, commit.Hash)
		if err != nil {
			return nil, err
		}
		for _, change := range changed {
			_, prepared := s.Tree.State.Baseline[change.Path]
			if !prepared && !slices.Contains(files, change.Path) && !slices.ContainsFunc(changes, func(c git.Change) bool { return c.Path == change.Path }) {
				files = append(files, change.Path)
			}
		}
	}
	return files, nil
}
