package ledger

import (
	"cmp"
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
)

// rememberedSources bounds the list of a plan's earlier versions.
const rememberedSources = 20

// Adoption says which tasks.yaml a plan runs from.
type Adoption struct {
	ID string `json:"id"`
	// File is the path from the repository's root, with slashes.
	File    string          `json:"file"`
	Source  gitstate.Hash   `json:"source"`
	Earlier []gitstate.Hash `json:"earlier,omitempty"`
	// Commit is the default branch's tip at the last adoption, and OnBranch the file as it was there.
	Commit   gitstate.Hash `json:"commit,omitempty"`
	OnBranch gitstate.Hash `json:"on_branch,omitempty"`
	// Nothing that happened up to the commit After, or in other repositories before Since, finishes a task.
	After gitstate.Hash `json:"after,omitempty"`
	Since time.Time     `json:"since"`
	DefaultBranches
	// Gates are those that the plan relies on. A Bloom that lacks one refuses the plan.
	Gates []string `json:"gates,omitempty"`
	// Withdrawn says that the file was removed from the default branch.
	Withdrawn bool `json:"withdrawn,omitempty"`
	// Added is a digest of the tasks that were added outside the file, and Proposals counts those that wait for a yes.
	Added     gitstate.Hash `json:"added,omitempty"`
	Proposals int           `json:"proposals,omitempty"`
	// Inherited is what the plan gets from its repository. It counts as an addition.
	Inherited plan.Inherited `json:"inherited,omitzero"`
	// Job is set if the plan is a job. File is then only a name for it.
	Job *Job `json:"job,omitempty"`
}

// DefaultBranches are the default branches as they were when a round began. The round starts from them and ships to them.
type DefaultBranches struct {
	// Home is that of the plan's own repository, and Others has the rest by the names that tasks give them.
	Home   string            `json:"mainline,omitempty"`
	Others map[string]string `json:"mainlines,omitempty"`
}

// Of returns the branch for a repository, or "" if none is remembered.
func (d DefaultBranches) Of(repo string) string {
	if repo == "" {
		return d.Home
	}
	return d.Others[repo]
}

// remember takes over the branches of the repositories for which there is none yet.
func (d *DefaultBranches) remember(now DefaultBranches) {
	others := map[string]string{}
	maps.Copy(others, now.Others)
	maps.Copy(others, d.Others)
	d.Home, d.Others = cmp.Or(d.Home, now.Home), others
}

// AdoptionOf returns a plan's adoption, or nil if it has none.
func AdoptionOf(r gitstate.Reader, planID string) (*Adoption, error) {
	return gitstate.Load[Adoption](r, adoptionPath(planID))
}

// PlansDir has a folder for each plan.
const PlansDir = "plans"

// AdoptionIn returns the adoption in one of those folders, or nil if it has none.
func AdoptionIn(r gitstate.Reader, dir string) (*Adoption, error) {
	return gitstate.Load[Adoption](r, PlansDir+"/"+dir+"/plan.json")
}

// Adoptions returns every adopted plan.
func Adoptions(r gitstate.Reader) ([]*Adoption, error) {
	dirs, err := r.List(PlansDir)
	var adoptions []*Adoption
	for _, dir := range dirs {
		adoption, err := AdoptionIn(r, dir)
		if err != nil {
			return nil, err
		}
		if adoption != nil {
			adoptions = append(adoptions, adoption)
		}
	}
	return adoptions, err
}

// SourceID is the name that git gives a file with this content.
func SourceID(content []byte) gitstate.Hash {
	hash := sha1.New()
	fmt.Fprintf(hash, "blob %d\x00", len(content))
	hash.Write(content)
	return gitstate.Hash(hex.EncodeToString(hash.Sum(nil)))
}

// Adopt copies a tasks.yaml onto the ref. What the file says about progress
// counts only where it differs from the version adopted before.
type Adopt struct {
	Plan   string        `json:"plan"`
	File   string        `json:"file"`
	Source gitstate.Hash `json:"source"`
	// Replaces is the version that its author saw adopted. Another one refuses the operation.
	Replaces gitstate.Hash `json:"replaces,omitempty"`
	Commit   gitstate.Hash `json:"commit,omitempty"`
	OnBranch gitstate.Hash `json:"on_branch,omitempty"`
	After    gitstate.Hash `json:"after,omitempty"`
	DefaultBranches
	// Merged has, by task, the tip of its branch if that was merged before the plan had the task.
	Merged map[string]gitstate.Hash `json:"merged,omitempty"`
	// Moved says that the plan's file used to be this one, which is gone.
	Moved string `json:"moved,omitempty"`
	// Fresh drops all progress.
	Fresh bool `json:"fresh,omitempty"`

	// Content, Parsed and Previous save reading and parsing what the caller has at hand. The two plans are without added tasks.
	Content          []byte     `json:"-"`
	Parsed, Previous *plan.Plan `json:"-"`
	// Warnings is set by Apply.
	Warnings []string `json:"-"`

	// returning says that this version has been adopted before, as when an older branch is checked out.
	returning bool
}

// Log implements [gitstate.Op].
func (*Adopt) Log() gitstate.Log { return gitstate.State }

// Kind implements [gitstate.Op].
func (*Adopt) Kind() string { return "adopt" }

// Summary implements [gitstate.Op].
func (o *Adopt) Summary() string { return "Adopt " + o.File + " as plan " + o.Plan }

// Apply implements [gitstate.Op].
func (o *Adopt) Apply(tx *gitstate.Tx) error {
	o.Warnings = nil
	adoption, err := AdoptionOf(tx, o.Plan)
	switch {
	case err != nil:
		return err
	case adoption != nil && adoption.File != o.File && adoption.File != o.Moved && !adoption.Withdrawn:
		return gitstate.Refuse("the plan id %q belongs to %s; set another plan_id in %s", o.Plan, adoption.File, o.File)
	case adoption == nil || o.Fresh || adoption.Job != nil:
		if added, _ := AddedTasks(tx, o.Plan); len(added) > 0 {
			o.Warnings = append(o.Warnings, "the tasks that were added outside the file are dropped; `bloom log` lists them")
		}
		tx.Delete(planDir(o.Plan))
		adoption = &Adoption{ID: o.Plan, After: o.After, Since: tx.Time}
	case adoption.Source != o.Replaces && adoption.Source != o.Source:
		return gitstate.Refuse("someone has applied another version of %s in the meantime; pull it, and run `bloom apply` again", o.File)
	}
	if adoption.Source != o.Source {
		o.returning = slices.Contains(adoption.Earlier, o.Source)
		if err := o.replace(tx, adoption); err != nil {
			return err
		}
		if adoption.Source != "" {
			adoption.Earlier = append(adoption.Earlier[max(0, len(adoption.Earlier)-rememberedSources):], adoption.Source)
		}
	}
	if adoption.Source != o.Source || adoption.OnBranch != o.OnBranch {
		adoption.Commit, adoption.OnBranch = o.Commit, o.OnBranch
	}
	adoption.remember(o.DefaultBranches)
	adoption.File, adoption.Source, adoption.Withdrawn = o.File, o.Source, false
	return gitstate.Save(tx, adoptionPath(o.Plan), adoption)
}

func (o *Adopt) replace(tx *gitstate.Tx, adoption *Adoption) (err error) {
	previous := adoption.Source
	if o.Content == nil {
		if o.Content, err = tx.Blob(o.Source); err != nil {
			return err
		}
	}
	if o.Parsed == nil {
		if o.Parsed, err = plan.CompileAdopted(o.File, o.Content, plan.Additions{}); err != nil {
			return &gitstate.Refusal{Reason: err}
		}
	}
	old := o.Previous
	if previous == "" {
		old = nil
	} else if old == nil {
		content, err := tx.Blob(previous)
		if err != nil {
			return err
		}
		if old, err = plan.CompileAdopted(o.File, content, plan.Additions{}); err != nil {
			return err
		}
	}
	old, next, err := o.withAdditions(tx, adoption, old)
	if err != nil {
		return err
	}
	adoption.Gates = next.Gates()
	tx.Put(sourcePath(o.Plan), o.Content)
	return o.carryOver(tx, old, next)
}

func (o *Adopt) carryOver(tx *gitstate.Tx, old, next *plan.Plan) error {
	for i := range next.Len() {
		before := &plan.Task{}
		if old != nil {
			if at, found := old.Find(next.TaskID(i)); found && old.SameTask(at, next, i) {
				continue
			} else if found {
				before = old.Task(at)
			}
		}
		if err := o.update(tx, before, next.Task(i)); err != nil {
			return err
		}
	}
	for i := 0; old != nil && i < old.Len(); i++ {
		if _, kept := next.Find(old.TaskID(i)); !kept {
			if err := o.remove(tx, old.Task(i)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *Adopt) update(tx *gitstate.Tx, before, t *plan.Task) error {
	key := Key{o.Plan, t.ID}
	p, err := ProgressOf(tx, key)
	if err != nil {
		return err
	}
	if before.ID != "" && p.Status == plan.Done && !t.ReviewsPlan && !reflect.DeepEqual(before.Definition(), t.Definition()) {
		o.Warnings = append(o.Warnings, fmt.Sprintf("%s is done, so its new definition will not run; `bloom reset` runs it again", t.ID))
	}
	if err := o.restart(tx, before, t, p); err != nil {
		return err
	}
	merged := o.Merged[t.ID]
	if merged == "" && reflect.DeepEqual(startingProgress(before), startingProgress(t)) {
		return nil
	}
	if p.staysDone(before, t, o.returning) {
		o.Warnings = append(o.Warnings, fmt.Sprintf("%s stays done, whatever the file said before; `bloom reset` runs it again", t.ID))
		return nil
	}
	return key.edit(tx, func(p *Progress) error {
		if merged != "" {
			p.Counted = union(p.Counted, []gitstate.Hash{merged})
		}
		if before.ID == "" && (p.Status != plan.Todo || len(p.History) > 0) {
			return nil // The task was in the plan before, and keeps the progress that it had.
		}
		p.takeEdits(before, t, tx.Time)
		return nil
	})
}

// restart sends a task back to its agent if that is working, or has worked, on a version that the file has now replaced.
func (o *Adopt) restart(tx *gitstate.Tx, before, t *plan.Task, p *Progress) error {
	underWay := p.Status == plan.InProgress && p.Claim != nil || p.Status == plan.PendingMerge && p.LastAttempt().Outcome == Sealed
	changed := t.AsksOtherWorkThan(before) || !slices.Equal(before.AcceptanceCriteria, t.AcceptanceCriteria) || !slices.Equal(before.DependsOn, t.DependsOn)
	if before.ID == "" || !underWay || !changed {
		return nil
	}
	if p.Landing != nil {
		o.Warnings = append(o.Warnings, fmt.Sprintf("%s is landing right now, as it was written before; `bloom reset` runs it again", t.ID))
		return nil
	}
	o.Warnings = append(o.Warnings, t.ID+" was under way, so it stops and goes on with its new version")
	return Key{o.Plan, t.ID}.edit(tx, func(p *Progress) error {
		p.release(tx.Time, Superseded, "a person has edited it")
		p.moveTo(tx.Time, p.Waiting(), "")
		p.Attempts, p.Review = max(0, p.Attempts-1), nil
		return nil
	})
}

func (o *Adopt) remove(tx *gitstate.Tx, t *plan.Task) error {
	key := Key{o.Plan, t.ID}
	p, err := ProgressOf(tx, key)
	if err != nil || p.Status == plan.Done || p.Claim == nil && p.Branch == "" {
		return err
	}
	o.Warnings = append(o.Warnings, fmt.Sprintf("%s was removed, so it stops; its work stays on %s", t.ID, cmp.Or(p.Branch, "its branch")))
	if err := branchResource(t).leave(tx, key); err != nil {
		return err
	}
	return key.edit(tx, func(p *Progress) error {
		if p.Claim != nil && p.Landing == nil {
			p.moveTo(tx.Time, p.Waiting(), "")
		}
		return nil
	})
}

// Withdraw records that a plan's file has been removed. Its progress stays.
type Withdraw struct {
	Plan   string        `json:"plan"`
	Commit gitstate.Hash `json:"commit"`
}

// Log implements [gitstate.Op].
func (*Withdraw) Log() gitstate.Log { return gitstate.State }

// Kind implements [gitstate.Op].
func (*Withdraw) Kind() string { return "withdraw" }

// Summary implements [gitstate.Op].
func (o *Withdraw) Summary() string { return "Withdraw plan " + o.Plan }

// Apply implements [gitstate.Op].
func (o *Withdraw) Apply(tx *gitstate.Tx) error {
	adoption, err := AdoptionOf(tx, o.Plan)
	if adoption == nil || adoption.Withdrawn {
		return err
	}
	adoption.Withdrawn, adoption.Commit, adoption.OnBranch = true, o.Commit, ""
	return gitstate.Save(tx, adoptionPath(o.Plan), adoption)
}
