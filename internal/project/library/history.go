package library

import (
	"fmt"

	"github.com/aymanbagabas/go-udiff"

	"github.com/bloom/action/dynprompt"
)

// All lists the plan's dynamic prompts, and then the static ones.
func (l Library) All() ([]Entry, error) {
	entries, err := l.Dynamic()
	return append(entries, l.Static()...), err
}

// History returns every version of a dynamic prompt, oldest first.
func (l Library) History(id string) ([]dynprompt.Version, error) {
	prompt, err := l.Find(id, 0)
	if err != nil {
		return nil, err
	}
	if prompt.Source != Dynamic {
		return nil, fmt.Errorf("%s is a static prompt, and has no versions", id)
	}
	return dynprompt.History(l.Records, l.Plan.ID, id)
}

// A Diff is what changed between two versions of a prompt.
type Diff struct {
	From    int    `json:"from"`
	To      int    `json:"to"`
	Unified string `json:"diff"`
}

// Diff compares two versions. A to of 0 is the latest, and a from of 0 the one before to.
func (l Library) Diff(id string, from, to int) (Diff, error) {
	versions, err := l.History(id)
	if err != nil {
		return Diff{}, err
	}
	if to == 0 {
		to = versions[len(versions)-1].Version
	}
	if from == 0 {
		if from = to - 1; from == 0 {
			return Diff{}, fmt.Errorf("%s has no version before v1 to compare it with", id)
		}
	}
	var names, texts [2]string
	for i, number := range []int{from, to} {
		v, err := dynprompt.Get(l.Records, l.Plan.ID, id, number)
		if err != nil {
			return Diff{}, err
		}
		content, err := v.Content(l.Records)
		if err != nil {
			return Diff{}, err
		}
		names[i], texts[i] = v.Name(), string(content)
	}
	return Diff{from, to, udiff.Unified(names[0], names[1], texts[0], texts[1])}, nil
}
