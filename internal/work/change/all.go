package change

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/slug"
)

// Outline is a task's change without its lines.
type Outline struct {
	Size
	Paths []string `json:"paths,omitempty"`
	// Err is why the change cannot be read.
	Err error `json:"-"`
}

// Outlines returns the change of each of a board's tasks. It asks git once for all that have landed since it was last called.
func Outlines(ctx context.Context, p *project.Project, board *ledger.Board) ([]Outline, error) {
	cache := "changes-" + slug.Of(board.Adoption.ID)
	known, kept := map[string]Outline{}, map[string]Outline{}
	_ = json.Unmarshal(p.ReadCache(cache), &known) // What a damaged cache lacks is worked out again.
	outlines, keys, learned := make([]Outline, board.Len()), make([]string, board.Len()), false
	var plain []int
	var pairs [][2]git.Hash
	for i := range outlines {
		progress, err := board.Progress(i)
		if err != nil {
			return nil, err
		}
		if keys[i] = landedKey(progress); keys[i] != "" {
			var found bool
			if outlines[i], found = known[keys[i]]; found {
				continue
			}
			learned = true
		}
		if t := board.Task(i); keys[i] != "" && t.Repo == "" && t.Merge == nil && len(progress.Earlier) == 0 && progress.Base != "" && !progress.Landed.ByHand {
			plain, pairs = append(plain, i), append(pairs, [2]git.Hash{progress.Base, progress.Commit})
		} else {
			outlines[i] = outlineOf(OfTask(ctx, p, board, i))
		}
	}
	var files [][]git.FileChange
	if len(plain) > 0 {
		files, _ = p.Home.FileChangesOfMany(ctx, pairs) // If a commit is missing, each task is read by itself below.
	}
	for n, i := range plain {
		if n < len(files) && files[n] != nil {
			outlines[i] = outlineOf(Change{Files: files[n]}, nil)
		} else {
			outlines[i] = outlineOf(OfTask(ctx, p, board, i))
		}
	}
	for i := 0; learned && i < len(keys); i++ {
		if keys[i] != "" && outlines[i].Err == nil {
			kept[keys[i]] = outlines[i]
		}
	}
	if encoded, err := json.Marshal(kept); err == nil && learned {
		p.WriteCache(cache, encoded)
	}
	return outlines, ctx.Err()
}

// landedKey identifies the change of a task that has landed, which stays the same until it lands again. It is "" for any other.
func landedKey(p *ledger.Progress) string {
	if p.Status != plan.Done || p.Landed == nil || p.Commit == "" {
		return ""
	}
	return fmt.Sprint(p.Base.Short(), p.Commit, len(p.Earlier))
}

func outlineOf(c Change, err error) Outline {
	o := Outline{Size: SizeOf(c), Err: err}
	for _, file := range c.Files {
		o.Paths = append(o.Paths, file.Path)
	}
	return o
}
