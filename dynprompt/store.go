package dynprompt

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/text/slug"
)

// Operations has one value of each kind of operation, for [gitstate.Options].
func Operations() []gitstate.Op { return []gitstate.Op{&Store{}, &Archive{}, &SetContext{}} }

// A Draft is a prompt that is yet to be stored.
type Draft struct {
	ID string
	// File is changed by [NewStore].
	File    *File
	Changes string
	// These take the place of the file's own keys, where they are set.
	Agent, Phase, ExpiresAfter, CreatedBy string
	StepIndices                           []int
	// Version is the number that the writer has given it, if any. Bloom numbers versions itself, and uses this to recognise a repeat.
	Version int
}

// Store is the operation that adds a version. It numbers the version when it is
// applied, so that two writers at once get two versions.
//
// A revision keeps each key of the version before it that it does not set. If it
// names neither phase nor step_indices, it covers the same tasks.
type Store struct {
	PlanID  string   `json:"plan_id"`
	ID      string   `json:"id"`
	Content string   `json:"content"`
	Changes string   `json:"changes,omitempty"`
	Tasks   []string `json:"tasks,omitempty"`
	// ByTask and Draft become [Version.StoredByTask] and [Version.Draft].
	ByTask string `json:"by_task,omitempty"`
	Draft  string `json:"draft,omitempty"`

	stored Version
}

// NewStore checks a draft, and pins its step_indices to the plan's tasks as they are now.
func NewStore(draft Draft, plan Plan) (*Store, error) {
	if err := checkID(draft.ID); err != nil {
		return nil, err
	}
	file := draft.File
	if strings.TrimSpace(file.Body.Text) == "" {
		return nil, errors.New("the prompt is empty; write its instructions below the frontmatter")
	}
	for _, key := range [][2]string{
		{"agent", draft.Agent}, {"created_by", draft.CreatedBy}, {"plan_id", plan.ID},
		{"phase", draft.Phase}, {"expires_after", draft.ExpiresAfter},
	} {
		if key[1] != "" {
			file.set(key[0], textNode(key[1]))
		}
	}
	if draft.StepIndices != nil {
		file.set("step_indices", numbersNode(draft.StepIndices))
	}
	content, err := file.encode()
	if err != nil {
		return nil, err
	}
	if file, err = Parse(file.Body.Name, content); err != nil {
		return nil, err
	}
	op := &Store{PlanID: plan.ID, ID: draft.ID, Content: string(content), Changes: draft.Changes}
	if number := cmp.Or(draft.Version, file.Version); number > 0 {
		op.Draft = slug.Hash(strconv.Itoa(number) + "\n" + op.Content)
	}
	for _, index := range file.StepIndices {
		op.Tasks = append(op.Tasks, plan.taskAt(index))
	}
	return op, nil
}

// Stored returns the version that the operation made when it was last applied.
func (s *Store) Stored() Version { return s.stored }

// Log implements [gitstate.Op].
func (*Store) Log() gitstate.Log { return gitstate.Prompts }

// Kind implements [gitstate.Op].
func (*Store) Kind() string { return "prompt-store" }

// Summary implements [gitstate.Op].
func (s *Store) Summary() string { return fmt.Sprintf("Store prompt %s v%d", s.ID, s.stored.Version) }

// Apply implements [gitstate.Op].
func (s *Store) Apply(tx *gitstate.Tx) error {
	versions, err := history(tx, historyPath(s.PlanID, s.ID))
	if err != nil {
		return err
	}
	for _, v := range versions {
		if s.Draft != "" && v.Draft == s.Draft && !v.Retired() {
			s.stored = v
			return nil
		}
	}
	version, content, err := s.next(tx, versions)
	if err != nil {
		return err
	}
	version.StoredAt, version.StoredBy = tx.Time, tx.Actor
	s.stored = version
	tx.Put(version.path(), content)
	return gitstate.Save(tx, historyPath(s.PlanID, s.ID), append(versions, version))
}

// Preview returns the version that the operation would make now, with the keys that it inherits.
func (s *Store) Preview(r gitstate.Reader) (Version, error) {
	versions, err := history(r, historyPath(s.PlanID, s.ID))
	if err != nil {
		return Version{}, err
	}
	version, _, err := s.next(r, versions)
	return version, err
}

// next returns the version that follows those given, and its file.
func (s *Store) next(r gitstate.Reader, versions []Version) (Version, []byte, error) {
	file, err := Parse(s.ID, []byte(s.Content))
	if err = cmp.Or(checkID(s.ID), err); err != nil {
		return Version{}, nil, gitstate.Refuse("%w", err)
	}
	version := Version{ID: s.ID, Changes: s.Changes, Tasks: s.Tasks, StoredByTask: s.ByTask, Draft: s.Draft}
	if len(versions) > 0 {
		previous := versions[len(versions)-1]
		if file.Phase == "" && file.StepIndices == nil {
			version.Tasks = previous.Tasks
		}
		if err := file.inherit(r, previous); err != nil {
			return Version{}, nil, err
		}
	}
	file.PlanID, file.Version = s.PlanID, len(versions)+1
	file.set("version", plainNode(strconv.Itoa(file.Version)))
	file.unarchive()
	file.remove(checksumKey)
	content, err := file.encode()
	if err != nil {
		return Version{}, nil, err
	}
	if _, err := Parse(s.ID, content); err != nil { // An inherited value may use an anchor that the revision has dropped.
		return Version{}, nil, gitstate.Refuse("%w", err)
	}
	version.Frontmatter = file.Frontmatter
	return version, content, nil
}

// inherit fills in the keys that a revision leaves out.
func (f *File) inherit(records gitstate.Reader, previous Version) error {
	earlier, err := previous.File(records)
	if err != nil {
		return err
	}
	own := []string{"version", "created_by", "archived", "archived_at"}
	if f.Phase != "" || f.StepIndices != nil { // The two say together which tasks it covers.
		own = append(own, "phase", "step_indices")
	}
	for pair := range slices.Chunk(f.keys.Content, 2) {
		own = append(own, pair[0].Value)
	}
	for pair := range slices.Chunk(earlier.keys.Content, 2) {
		key, value := pair[0].Value, cmp.Or(pair[1].Alias, pair[1])
		if slices.Contains(own, key) {
			continue
		}
		f.set(key, value)
		if err := f.read(key, value); err != nil {
			return err
		}
	}
	return nil
}
