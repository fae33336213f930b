package adoption

import (
	"bytes"
	"context"
	"slices"

	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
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
func Compare(ctx context.Context, w *project.Workspace, board *ledger.Board) Edits {
	if !board.Adopted() {
		return Applied
	}
	return CompareAdopted(ctx, w, &board.Adoption)
}

// CompareAdopted is [Compare] for a plan whose board has not been read.
func CompareAdopted(ctx context.Context, w *project.Workspace, adopted *ledger.Adoption) Edits {
	if w.FollowsBranch() || w.Attempt.Attempt != "" {
		return Applied
	}
	content, err := config.ReadOptional(w.Path(adopted.File))
	switch {
	case content == nil || err != nil || isVersion(content, adopted.Source):
		return Applied
	case isVersion(content, adopted.OnBranch) || overtaken(ctx, w, adopted, content):
		return Outdated
	}
	return Unapplied
}

// isVersion reports whether content is one of some versions of a file. This checkout, or the one that applied it, may have turned line ends into CRLF.
func isVersion(content []byte, versions ...git.Hash) bool {
	if slices.Contains(versions, ledger.SourceID(content)) {
		return true
	}
	plain := bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
	return slices.Contains(versions, ledger.SourceID(plain)) || slices.Contains(versions, ledger.SourceID(bytes.ReplaceAll(plain, []byte("\n"), []byte("\r\n"))))
}

// overtaken reports whether content is a version from before the adopted one. It was either adopted
// itself, or is the default branch's from when this checkout last pulled, and has been changed there since.
func overtaken(ctx context.Context, w *project.Workspace, adopted *ledger.Adoption, content []byte) bool {
	if isVersion(content, adopted.Earlier...) {
		return true
	}
	// Where git cannot tell, as in a shallow clone, the file counts as the user's own edit.
	head, _ := w.Home.Head(ctx)
	pulled, _ := w.Home.MergeBase(ctx, head, adopted.Commit)
	version, _ := w.Home.FileID(ctx, pulled, adopted.File)
	return version != adopted.OnBranch && isVersion(content, version)
}

// Describe says how the file in the work tree differs from the board's plan, and what to type about that. Both are empty if it does not.
func Describe(ctx context.Context, w *project.Workspace, board *ledger.Board) (difference, command string) {
	adopted := board.Adoption
	switch edits := Compare(ctx, w, board); {
	case edits == Unapplied:
		return adopted.File + " has edits that are not applied", "bloom apply"
	case edits == Applied:
		return "", ""
	case adopted.Source == adopted.OnBranch && w.Home.Remote != "":
		return adopted.File + " is an older version of the plan, and is not applied", "git pull"
	}
	return adopted.File + " is an older version than the one that was last applied", "bloom apply"
}

// WarnOfEdits says if the file in the work tree is not the plan that the board shows.
func WarnOfEdits(ctx context.Context, w *project.Workspace, board *ledger.Board) {
	if difference, command := Describe(ctx, w, board); difference != "" {
		w.Warnf("%s; run `%s`", difference, command)
	}
}
