package gitstate

import (
	"bytes"
	"strings"

	"github.com/bloom/action/internal/system/git"
)

// AddNote adds text to the git note of a commit, which `git log --notes=bloom` shows.
type AddNote struct {
	Commit Hash   `json:"commit"`
	Text   string `json:"text"`
}

// Log implements [Op].
func (*AddNote) Log() Log { return Notes }

// Kind implements [Op].
func (*AddNote) Kind() string { return "git-note" }

// Summary implements [Op].
func (n *AddNote) Summary() string { return "Annotate " + n.Commit.Short() }

// Apply implements [Op].
func (n *AddNote) Apply(tx *Tx) error {
	if !git.IsHash(string(n.Commit)) {
		return Refuse("%q is not a commit id", n.Commit)
	}
	path := string(n.Commit[:2] + "/" + n.Commit[2:])
	note, err := tx.Get(path)
	text := []byte(strings.TrimSpace(n.Text) + "\n")
	if err != nil || bytes.Contains(note, text) {
		return err
	}
	tx.Put(path, bytes.TrimLeft(bytes.Join([][]byte{note, text}, []byte("\n")), "\n"))
	return nil
}
