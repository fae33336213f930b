package adoption

import (
	"bytes"
	"slices"

	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
)

// Edits says how the file in the work tree stands to the adopted plan.
type Edits int

// The states of a plan's file.
const (
	Applied   Edits = iota // or there is no file, or no adopted plan
	Unapplied              // it has edits of the user's
	Outdated               // it is a version that the plan has moved on from
)

// Compare compares the file in the work tree with the board's plan.
func Compare(w *project.Workspace, board *ledger.Board) Edits {
	if !board.Adopted() {
		return Applied
	}
	return CompareAdopted(w, &board.Adoption)
}

// CompareAdopted is [Compare] for a plan whose board has not been read.
func CompareAdopted(w *project.Workspace, adopted *ledger.Adoption) Edits {
	if w.FollowsBranch() || w.Attempt.Attempt != "" {
		return Applied
	}
	content, err := config.ReadOptional(w.Path(adopted.File))
	if content == nil || err != nil {
		return Applied
	}
	if ledger.SourceID(content) == adopted.Source {
		return Applied
	}
	// This checkout, or the one that applied it, may have turned line ends into CRLF.
	plain := bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
	if ledger.SourceID(plain) == adopted.Source || ledger.SourceID(bytes.ReplaceAll(plain, []byte("\n"), []byte("\r\n"))) == adopted.Source {
		return Applied
	}
	if id := ledger.SourceID(content); id == adopted.OnBranch || slices.Contains(adopted.Earlier, id) {
		return Outdated
	}
	return Unapplied
}

// WarnOfEdits says if the file in the work tree is not the plan that the board shows.
func WarnOfEdits(w *project.Workspace, board *ledger.Board) {
	switch file := board.Adoption.File; Compare(w, board) {
	case Unapplied:
		w.Warnf("%s has edits that are not applied; run `bloom apply`", file)
	case Outdated:
		w.Warnf("%s is an older version of the plan, and is not applied; pull, or go back to it with `bloom apply`", file)
	}
}
