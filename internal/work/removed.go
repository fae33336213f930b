package work

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/slug"
	"github.com/bloom/action/internal/text/textfile"
)

// People force-push to take secrets out. So Bloom remembers the last tip that it has seen on
// each branch that matters, and keeps in this clone alone whatever a branch has lost since.

// PrivateRefs holds commits that are kept in this clone and never pushed.
const PrivateRefs = "refs/bloom-private/"

func removedRefs(branch string) string { return PrivateRefs + "removed/" + slug.Of(branch) + "/" }

// Observe notes where a branch is now, and keeps its last tip if the branch has lost that.
func Observe(ctx context.Context, repo *repos.Repo, branch string, tip git.Hash) error {
	// A plan that comes to be shared looks at other branches from then on: the remote's.
	file := repo.DataDir("seen", slug.Of(repo.Remote), slug.Of(branch))
	if local := repo.DataDir("seen", slug.Of(""), slug.Of(branch)); local != file {
		if err := observeLastTime(ctx, repo, branch, local); err != nil {
			return err
		}
	}
	content, err := os.ReadFile(file)
	if err != nil && !os.IsNotExist(err) {
		return err
	}
	seen := git.Hash(content)
	if seen == tip {
		return nil
	}
	if git.IsHash(string(seen)) && !repo.MovedByBloom(branch, seen, tip) {
		if err := KeepIfLost(ctx, repo, branch, seen, tip); err != nil {
			return err
		}
	}
	return textfile.Replace(file, []byte(tip), 0o644)
}

// observeLastTime keeps what this clone's own copy of a branch has lost since the plan was last run unshared.
func observeLastTime(ctx context.Context, repo *repos.Repo, branch, file string) error {
	seen, _ := os.ReadFile(file) // The file is there only until the first look at the remote's copy.
	if !git.IsHash(string(seen)) {
		return nil
	}
	tip, err := repo.Ref(git.Heads + branch)
	if tip != "" && !repo.MovedByBloom(branch, git.Hash(seen), tip) {
		err = KeepIfLost(ctx, repo, branch, git.Hash(seen), tip)
	}
	return cmp.Or(err, os.RemoveAll(file))
}

// KeepIfLost counts as removed whatever a branch had at an earlier commit, and lacks at tip.
func KeepIfLost(ctx context.Context, repo *repos.Repo, branch string, earlier, tip git.Hash) error {
	if kept, err := repo.Contains(ctx, tip, earlier); kept || err != nil {
		return err
	}
	if has, err := repo.Has(ctx, earlier); !has {
		return err
	}
	return keepPrivately(ctx, repo, removedRefs(branch)+string(earlier), earlier)
}

func keepPrivately(ctx context.Context, repo *repos.Repo, ref string, commit git.Hash) error {
	if kept, err := repo.Ref(ref); kept != "" || err != nil {
		return err
	}
	err := repo.UpdateRefs(ctx, nil, git.RefUpdate{Name: ref, New: commit})
	if kept, _ := repo.Ref(ref); kept == commit { // Another job may have been first.
		return nil
	}
	return err
}

// LostCommits reports whether Bloom has seen a branch lose commits.
func LostCommits(repo *repos.Repo, branch string) (bool, error) {
	lost, err := repo.Refs(removedRefs(branch))
	return len(lost) > 0, err
}

// RemovedFrom observes a branch, which is now at tip, and returns the commits that people have taken off it.
func RemovedFrom(ctx context.Context, repo *repos.Repo, branch string, tip git.Hash) (map[git.Hash]bool, error) {
	if err := Observe(ctx, repo, branch, tip); err != nil {
		return nil, err
	}
	lost, err := repo.Refs(removedRefs(branch))
	if len(lost) == 0 {
		return nil, err
	}
	main, err := repo.DefaultTip(ctx)
	if err != nil {
		return nil, err
	}
	kept := []git.Hash{tip, main}
	if tip == "" { // A branch that has been renamed or merged has not lost its commits.
		others, err := peoplesBranches(repo)
		if err != nil {
			return nil, err
		}
		kept = append(kept, others...)
	}
	return repo.Beyond(ctx, slices.Collect(maps.Values(lost)), kept)
}

// peoplesBranches returns the tips of the branches that are not Bloom's, here and on the remotes.
func peoplesBranches(repo *repos.Repo) ([]git.Hash, error) {
	local, localErr := repo.Refs(git.Heads)
	remote, remoteErr := repo.Refs("refs/remotes/")
	var tips []git.Hash
	for _, refs := range []map[string]git.Hash{local, remote} {
		for name, tip := range refs {
			if !strings.Contains(name, "/bloom/") && !strings.Contains(name, "/bloom-refs/") {
				tips = append(tips, tip)
			}
		}
	}
	return tips, errors.Join(localErr, remoteErr)
}

// removed returns the commits that people have taken off the branches that the task's work could come from.
func (t *Task) removed(ctx context.Context, p *ledger.Progress, dependencies []dependency) (map[git.Hash]bool, error) {
	branches := append([]string{t.Target, t.Default}, t.bases...)
	for _, d := range dependencies {
		if t.landedForAll(d.Progress) {
			branches = append(branches, d.Landed.Target)
		}
	}
	slices.Sort(branches)
	removed := map[git.Hash]bool{}
	for _, branch := range slices.Compact(branches) {
		if branch == t.Branch && !t.Repo.Store.Shared() { // Bloom moves that one back and forth as the task works.
			continue
		}
		tip, err := t.Repo.Store.Branch(branch)
		if err != nil {
			return nil, err
		}
		lost, err := RemovedFrom(ctx, t.Repo, branch, tip)
		if err != nil {
			return nil, err
		}
		maps.Copy(removed, lost)
	}
	if err := t.addRemovedFromPull(ctx, p, removed); err != nil || len(removed) == 0 {
		return nil, err
	}
	return removed, t.forgiveEarlierWork(ctx, p, removed)
}

func (t *Task) addRemovedFromPull(ctx context.Context, p *ledger.Progress, removed map[git.Hash]bool) error {
	if p.PullRequest == nil {
		return nil
	}
	tip, err := t.RemoteTip(t.Branch)
	if tip == "" { // Deleting a pull request's branch closes it, and takes nothing out.
		return err
	}
	// The record knows of a tip that another clone has seen.
	if err := KeepIfLost(ctx, t.Repo, t.Branch, p.PullRequest.Pushed, tip); err != nil {
		return err
	}
	lost, lostErr := RemovedFrom(ctx, t.Repo, t.Branch, tip)
	merged, err := t.removedAfterUpdate(ctx, p, tip)
	maps.Copy(removed, lost)
	maps.Copy(removed, merged)
	return cmp.Or(lostErr, err)
}

// mergeSubject matches what git and the forges call a merge of a branch, and finds that branch's name.
var mergeSubject = regexp.MustCompile(`^Merge (?:remote-tracking )?branch '([^']+)'`)

// removedAfterUpdate returns the commits that "update branch" has brought from the target to a pull request, and
// that the target has lost since. No runner need ever have seen them there, so the merge is the only sign.
func (t *Task) removedAfterUpdate(ctx context.Context, p *ledger.Progress, tip git.Hash) (map[git.Hash]bool, error) {
	if untouched := tip == p.PullRequest.Pushed; untouched && tip == p.Commit {
		return nil, nil
	}
	target, err := t.RemoteTip(t.Target)
	if target == "" {
		return nil, err
	}
	commits, err := t.Repo.Log(ctx, []git.Hash{tip}, []git.Hash{target})
	var updates []git.Hash
	for _, c := range commits {
		name := mergeSubject.FindStringSubmatch(c.Subject())
		if c.IsMerge() && name != nil && strings.HasSuffix("/"+name[1], "/"+t.Target) && setOf(commits)[c.Parents[1]] {
			updates = append(updates, c.Parents[1])
		}
	}
	if len(updates) == 0 {
		return nil, err
	}
	if target, err = t.FetchTip(ctx, t.Target); err != nil { // This clone's copy may only be behind.
		return nil, err
	}
	local, err := t.Repo.Store.Branch(t.Target)
	if err != nil {
		return nil, err
	}
	return t.Repo.Beyond(ctx, updates, []git.Hash{target, local})
}

// forgiveEarlierWork takes out of removed what the task itself landed before: whoever reset it has asked for its change again.
func (t *Task) forgiveEarlierWork(ctx context.Context, p *ledger.Progress, removed map[git.Hash]bool) error {
	for _, earlier := range p.Earlier {
		if !removed[earlier.Tip] {
			continue
		}
		own, err := t.Repo.Beyond(ctx, []git.Hash{earlier.Tip}, []git.Hash{earlier.Base})
		if err != nil {
			return err
		}
		maps.DeleteFunc(removed, func(commit git.Hash, _ bool) bool { return own[commit] })
	}
	return nil
}

// Repeats returns a removed commit whose change one of the given commits makes again, as a cherry-pick does, or nil.
func (t *Task) Repeats(ctx context.Context, u *Upstream, commits []git.Commit) (*git.Commit, error) {
	if len(u.Removed) == 0 || len(commits) == 0 {
		return nil, nil
	}
	removed, err := t.Repo.Log(ctx, slices.Collect(maps.Keys(u.Removed)), []git.Hash{u.Onto.Tip})
	if err != nil {
		return nil, err
	}
	removed = slices.DeleteFunc(removed, func(c git.Commit) bool { return !u.Removed[c.Hash] || IsSnapshot(c) })
	ids, err := t.Repo.PatchIDs(ctx, hashesOf(slices.Concat(commits, removed), func(c git.Commit) bool { return !c.IsMerge() }))
	for _, c := range commits {
		if i := slices.IndexFunc(removed, func(r git.Commit) bool { return ids[c.Hash] != "" && ids[r.Hash] == ids[c.Hash] }); i >= 0 {
			return &removed[i], nil
		}
	}
	return nil, err
}

// RemovedFromRemote is [RemovedFrom] for the remote's copy of a branch, which is at tip. Only a shared plan watches that.
func RemovedFromRemote(ctx context.Context, repo *repos.Repo, branch string, tip git.Hash) (map[git.Hash]bool, error) {
	if !repo.Store.Shared() {
		return nil, nil
	}
	return RemovedFrom(ctx, repo, branch, tip)
}
