package gate

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/slug"
	"github.com/bloom/action/internal/text/textfile"
)

// NoCacheVariable, if set, makes verify run on files that have passed before.
const NoCacheVariable = "BLOOM_NO_CACHE"

// Passes remembers which files have passed which commands in one round of a plan. It is kept in the
// clone, and never on a ref, so that nobody who can push can claim a pass. A failure is not remembered.
type Passes struct {
	dir, round, planFile string
}

// PassesOf returns the passes of a board's round.
func PassesOf(home *repos.Repo, board *ledger.Board) (*Passes, error) {
	round, err := board.Round()
	if err != nil {
		return nil, err
	}
	return &Passes{
		dir: home.DataDir("cache", "passes", slug.Of(board.Adoption.ID)), planFile: board.Adoption.SourceFile(),
		round: fmt.Sprint(board.Adoption.Since.UnixNano(), "-", round.Earlier),
	}, nil
}

// pass is the record of one run, which holds the id of the task that it was for.
type pass struct {
	file, task string
	known      bool
}

func (p *Passes) find(ctx context.Context, v *Verifier, commit git.Hash) (pass, error) {
	if p == nil {
		return pass{}, nil
	}
	tree, err := v.Repo.TreeOf(ctx, commit)
	if err != nil {
		return pass{}, err
	}
	first, key := v.Tasks[0], sha256.New()
	fmt.Fprintf(key, "%s %q", tree, first.Verify)
	for _, t := range distinctSetups(v.Tasks) {
		fmt.Fprintf(key, "%q %q", t.Setup, t.Copy)
		stampCopies(key, v.Repo.SourceDir(ctx), t.Copy)
	}
	found := pass{file: filepath.Join(p.dir, p.round, hex.EncodeToString(key.Sum(nil))), task: first.ID}
	ranFor, missing := os.ReadFile(found.file)
	if found.known = missing == nil && os.Getenv(NoCacheVariable) == ""; found.known && string(ranFor) != first.ID {
		names, err := NamesTask(ctx, v.Repo.Repo, commit, p.planFile)
		found.known = !names && !first.VerifyNamesTask()
		return found, err
	}
	return found, nil
}

// stampCopies writes the size and time of each file that `copy` brings, since verify may depend on those as much as on the commit.
func stampCopies(key io.Writer, checkout string, patterns []string) {
	names, _ := plan.MatchCopies(checkout, patterns) // Copying reports what is wrong with them.
	for _, name := range names {
		_ = filepath.WalkDir(filepath.Join(checkout, name), func(file string, _ fs.DirEntry, _ error) error {
			if info, err := os.Stat(file); err == nil {
				fmt.Fprintln(key, file, info.Size(), info.ModTime().UnixNano())
			}
			return nil
		})
	}
}

// remember ignores failure, which only costs another run.
func (p pass) remember() {
	if p.file == "" {
		return
	}
	round := filepath.Dir(p.file)
	if _, err := os.Stat(round); err != nil {
		_ = os.RemoveAll(filepath.Dir(round)) // The parent folder has only the passes of earlier rounds.
	}
	_ = textfile.Replace(p.file, []byte(p.task), 0o644)
}

// forget is for files that have failed since they passed.
func (p pass) forget() {
	if p.file != "" {
		_ = os.Remove(p.file) // Most files that fail have never passed.
	}
}
