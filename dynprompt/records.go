// Package dynprompt keeps the prompts that are written for a plan while it runs.
//
// A prompt is a .prompt.md [File]. Storing it adds an immutable [Version] to
// refs/bloom/prompts, where each plan has a folder:
//
//	plans/<plan>/prompts/<id>-v<n>.prompt.md   every version
//	plans/<plan>/history/<id>.json             who stored each, why, and for which tasks
//	plans/<plan>/archive/<id>-v<n>.prompt.md   an archived prompt, with its marker
//	plans/<plan>/context.json                  values for the prompts' variables
//
// Changes are [gitstate.Op] values for the caller to apply, and reads take any
// [gitstate.Reader] of that ref.
package dynprompt

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/text/slug"
	"github.com/bloom/action/internal/text/suggest"
)

// ErrNotFound is returned for a prompt or version that was never stored.
var ErrNotFound = errors.New("no prompt")

// A Version describes one stored text of a prompt.
type Version struct {
	ID string `json:"id"`
	// Frontmatter always has PlanID and Version.
	Frontmatter
	// Changes says how this version differs from the one before.
	Changes  string    `json:"changes,omitempty"`
	StoredAt time.Time `json:"stored_at,omitzero"`
	StoredBy string    `json:"stored_by,omitempty"`
	// StoredByTask is the task whose agent stored it, if one did.
	StoredByTask string `json:"stored_by_task,omitempty"`
	// Draft identifies a draft that gave its own version number, so that storing it twice makes one version.
	Draft string `json:"draft,omitempty"`
	// Tasks holds the id that each of StepIndices had when the version was
	// stored, or "" if the plan had no such task.
	Tasks    []string  `json:"tasks,omitempty"`
	Archival *Archival `json:"archival,omitempty"`
}

// An Archival says when and why a version was archived.
type Archival struct {
	At        time.Time `json:"at"`
	Reason    string    `json:"reason"`
	PlanTitle string    `json:"plan_title"`
	// Stale is false if someone archived a prompt that was still current.
	Stale bool `json:"stale"`
}

// checkID returns the reason why id cannot name a prompt. An id is part of a file name.
func checkID(id string) error {
	if !fitsFileName(id) {
		return fmt.Errorf("%q cannot be a prompt's id: use up to 100 letters, digits, dots, dashes and underscores, beginning with a letter or digit", id)
	}
	return nil
}

func fitsFileName(text string) bool {
	const alphanumerics = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	return text != "" && len(text) <= 100 && strings.Contains(alphanumerics, text[:1]) &&
		strings.Trim(text, alphanumerics+"._-") == "" && !strings.Contains(text, "..")
}

func planDir(planID string) string { return "plans/" + slug.Of(planID) }

func historyPath(planID, id string) string { return planDir(planID) + "/history/" + id + ".json" }

// Name is the version's file name on the ref, such as auth-v2.prompt.md.
func (v Version) Name() string { return fmt.Sprintf("%s-v%d%s", v.ID, v.Version, Extension) }

func (v Version) path() string { return planDir(v.PlanID) + "/prompts/" + v.Name() }

func history(r gitstate.Reader, path string) ([]Version, error) {
	versions, err := gitstate.Load[[]Version](r, path)
	if versions == nil {
		return nil, err
	}
	// Ids become paths, and anyone who can push can write a record.
	for _, v := range *versions {
		if err := checkID(v.ID); err != nil {
			return nil, fmt.Errorf("the record %s is damaged: %w", path, err)
		}
	}
	return *versions, nil
}

// History returns every version of a prompt, oldest first, or [ErrNotFound].
func History(r gitstate.Reader, planID, id string) ([]Version, error) {
	if fitsFileName(id) {
		if versions, err := history(r, historyPath(planID, id)); err != nil || len(versions) > 0 {
			return versions, err
		}
	}
	known, err := r.List(planDir(planID) + "/history")
	if err != nil {
		return nil, err
	}
	for i, name := range known {
		known[i] = strings.TrimSuffix(name, ".json")
	}
	return nil, fmt.Errorf("%w %q in plan %q%s", ErrNotFound, id, planID, suggest.Hint(id, known))
}

// Get returns one version of a prompt, or the latest if version is 0.
func Get(r gitstate.Reader, planID, id string, version int) (Version, error) {
	versions, err := History(r, planID, id)
	if err != nil {
		return Version{}, err
	}
	if version < 0 || version > len(versions) {
		return Version{}, fmt.Errorf("%w %q with version %d; the latest is %d", ErrNotFound, id, version, len(versions))
	}
	return versions[cmp.Or(version, len(versions))-1], nil
}

// List returns the latest version of each of a plan's prompts, ordered by id.
func List(r gitstate.Reader, planID string) ([]Version, error) {
	dir := planDir(planID)
	names, err := r.List(dir + "/history")
	if err != nil {
		return nil, err
	}
	var latest []Version
	for _, name := range names {
		versions, err := history(r, dir+"/history/"+name)
		if err != nil {
			return nil, err
		}
		latest = append(latest, versions[max(len(versions)-1, 0):]...)
	}
	slices.SortFunc(latest, func(a, b Version) int { return cmp.Compare(a.ID, b.ID) })
	return latest, nil
}

// Content returns the version's file as it was stored.
func (v Version) Content(r gitstate.Reader) ([]byte, error) {
	content, err := r.Get(v.path())
	if err == nil && content == nil {
		err = fmt.Errorf("%s is missing from refs/bloom/prompts", v.path())
	}
	return content, err
}

// File returns the version's file, parsed.
func (v Version) File(r gitstate.Reader) (*File, error) {
	content, err := v.Content(r)
	if err != nil {
		return nil, err
	}
	return Parse(v.Name(), content)
}
