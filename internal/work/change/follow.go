package change

import (
	"context"
	"slices"

	"github.com/bloom/action/internal/system/git"
)

// Place is a line of a file.
type Place struct {
	Path string `json:"path"`
	Line int    `json:"line"`
}

// A Follower finds where lines of a change's base are at its tip. It reads each file's diff once.
type Follower struct {
	change  Change
	patches map[string]Patch
}

// NewFollower compares the two commits of a change whose files have not been read.
func NewFollower(ctx context.Context, c Change) (_ *Follower, err error) {
	if c.Base != c.Tip {
		c.Files, err = c.Repo.FileChanges(ctx, c.Base, c.Tip)
	}
	return &Follower{c, map[string]Patch{}}, err
}

// Follow returns where a line has gone, or nil if it has been changed or removed.
func (f *Follower) Follow(ctx context.Context, from Place) (*Place, error) {
	i := slices.IndexFunc(f.change.Files, func(file git.FileChange) bool { return file.Path == from.Path || file.OldPath == from.Path })
	if i < 0 {
		return &from, nil
	}
	file := f.change.Files[i]
	patch, known := f.patches[file.Path]
	if !known {
		var err error
		if patch, err = PatchOf(ctx, f.change, file, 1); err != nil {
			return nil, err
		}
		f.patches[file.Path] = patch
	}
	if line := patch.follow(int64(from.Line)); line > 0 && !patch.TooLarge && !file.Binary {
		return &Place{file.Path, int(line)}, nil
	}
	return nil, nil
}

// follow returns the new number of an old line, or 0 if it is gone. The patch must have a line of context.
func (p Patch) follow(old int64) int64 {
	var shift int64
	for _, hunk := range p.Hunks {
		for _, line := range hunk.Lines {
			switch {
			case line.Old == old:
				return line.New
			case line.Old > old:
				return old + shift
			case line.Old == 0:
				shift++
			case line.New == 0:
				shift--
			}
		}
	}
	return old + shift
}
