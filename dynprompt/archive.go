package dynprompt

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/bloom/action/gitstate"
)

const archiveMarker = "### ARCHIVED PROMPT: "

// Archive is the operation that retires a prompt. Its versions stay readable,
// and storing another makes the prompt current again.
type Archive struct {
	PlanID string `json:"plan_id"`
	ID     string `json:"id"`
	// Through is the latest version that was judged; one stored since then stays current.
	Through   int    `json:"through"`
	Reason    string `json:"reason"`
	PlanTitle string `json:"plan_title"`
	Stale     bool   `json:"stale"`
}

// NewArchive returns the operation that archives v and the versions before it.
func NewArchive(v Version, plan Plan, now time.Time) *Archive {
	reason := v.Staleness(plan, now)
	return &Archive{
		PlanID: v.PlanID, ID: v.ID, Through: v.Version, PlanTitle: cmp.Or(plan.Title, v.PlanID),
		Reason: cmp.Or(reason, "archived on request"), Stale: reason != "",
	}
}

// Log implements [gitstate.Op].
func (*Archive) Log() gitstate.Log { return gitstate.Prompts }

// Kind implements [gitstate.Op].
func (*Archive) Kind() string { return "prompt-archive" }

// Summary implements [gitstate.Op].
func (a *Archive) Summary() string { return fmt.Sprintf("Archive prompt %s v%d", a.ID, a.Through) }

// Apply implements [gitstate.Op].
func (a *Archive) Apply(tx *gitstate.Tx) error {
	versions, err := history(tx, historyPath(a.PlanID, a.ID))
	if err != nil {
		return err
	}
	if a.Through < 1 || a.Through > len(versions) {
		return gitstate.Refuse("%w %q with version %d", ErrNotFound, a.ID, a.Through)
	}
	for i := range versions[:a.Through] {
		v := &versions[i]
		if v.Archived {
			continue
		}
		v.Archived, v.Archival = true, &Archival{At: tx.Time, Reason: a.Reason, PlanTitle: a.PlanTitle, Stale: a.Stale}
		marked, err := v.Marked(tx)
		if err != nil {
			return err
		}
		tx.Put(planDir(a.PlanID)+"/archive/"+v.Name(), marked)
	}
	return gitstate.Save(tx, historyPath(a.PlanID, a.ID), versions)
}

// Marked is [Version.Content], with the archive's keys and marker if v is archived.
func (v Version) Marked(r gitstate.Reader) ([]byte, error) {
	if v.Archival == nil {
		return v.Content(r)
	}
	file, err := v.File(r)
	if err != nil {
		return nil, err
	}
	file.set("archived", plainNode("true"))
	file.set("archived_at", textNode(v.Archival.At.UTC().Format(time.RFC3339)))
	steps := make([]string, len(v.StepIndices))
	for i, index := range v.StepIndices {
		steps[i] = strconv.Itoa(index)
	}
	file.Body.Text = fmt.Sprintf("\n%sUsed for plan %q, Related Steps %q\n\n%s",
		archiveMarker, v.Archival.PlanTitle, strings.Join(steps, ", "), strings.TrimLeft(file.Body.Text, "\n"))
	return file.encode()
}

// unarchive lets the text of an archived prompt be stored as a current version.
func (f *File) unarchive() {
	if !f.Archived {
		return
	}
	f.Archived = false
	f.remove("archived", "archived_at")
	if body := strings.TrimLeft(f.Body.Text, "\n"); strings.HasPrefix(body, archiveMarker) {
		_, f.Body.Text, _ = strings.Cut(body, "\n")
	}
}
