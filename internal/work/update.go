package work

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/work/job"
)

// Update is work that has been put on what is upstream of it.
type Update struct {
	Work
	// Replayed says that the work has a new commit in place of its earlier ones.
	Replayed bool
	// Conflict is what could not be put in. The work is then up to date with as much as could.
	Conflict *Conflict
	// Pushed is the tip of the task's pull request, if the work has taken that in.
	Pushed git.Hash
}

// Update applies the rule. It puts the work on everything that the task carries,
// and on its target too if that is asked for or if the work's base no longer fits it.
func (u *Upstream) Update(ctx context.Context, w Work, withTarget bool) (Update, error) {
	fits, err := u.Fits(ctx, w.Base, u.Onto.Tip)
	if err != nil {
		return Update{}, err
	}
	base, pieces := w.Base, u.Carried
	if !fits {
		base = u.Onto.Tip
	} else if withTarget && u.Onto.Tip != "" {
		pieces = append([]Piece{u.Onto}, pieces...)
	}
	var added []string
	var conflicting []Piece
	for _, piece := range pieces {
		grown, conflicts, err := u.add(ctx, base, piece)
		switch {
		case err != nil:
			return Update{}, err
		case len(conflicts) > 0:
			conflicting = append(conflicting, piece)
		case grown != base:
			base, added = grown, append(added, piece.Name)
		}
	}
	update := Update{Work: w}
	if !fits {
		update, err = u.replay(ctx, w, base, u.Onto.Name)
	} else if base != w.Base {
		update, err = u.mergeIn(ctx, w, base, words.Some(added))
	}
	if err == nil && update.Conflict == nil && len(conflicting) > 0 {
		update.Conflict, err = u.combine(ctx, update.Tip, conflicting)
	}
	return update, err
}

// add returns base with a piece put on it, by the same rule as a task's own work.
func (u *Upstream) add(ctx context.Context, base git.Hash, piece Piece) (git.Hash, []string, error) {
	if piece.Tip == base {
		return base, nil, nil
	}
	lacking, err := u.Git.Log(ctx, []git.Hash{piece.Tip}, []git.Hash{base})
	if err != nil || len(lacking) == 0 {
		return base, nil, err
	}
	fits, err := u.Fits(ctx, piece.Base, base)
	if err != nil {
		return "", nil, err
	}
	if piece.Base == "" || fits && !slices.ContainsFunc(lacking, func(c git.Commit) bool { return u.Removed[c.Hash] }) {
		if slices.Contains(boundary(lacking, piece.Tip), base) {
			return piece.Tip, nil, nil
		}
		return merge(ctx, u.Git, base, piece.Tip, "Merge "+piece.Name+" into "+u.Branch)
	}

	replayed, err := describe(ctx, u.Git, piece.Work, "Bring in the work of "+piece.Name)
	if err != nil {
		return "", nil, err
	}
	replayed.Message = git.WithTrailer(replayed.Message, carriedTrailer+": "+string(piece.Tip))
	commit, conflict, err := Replay(ctx, u.Git, piece.Work, base, replayed)
	if conflict != nil {
		return "", nil, job.Block("it builds on %s, which conflicts with %s in %s; merge that work into %[2]s yourself, then reset the task",
			piece.Name, cmp.Or(u.Onto.Name, u.Branch), words.Some(conflict.Files))
	}
	return commit, nil, err
}

// mergeIn merges a base that has grown into the work.
func (u *Upstream) mergeIn(ctx context.Context, w Work, base git.Hash, name string) (Update, error) {
	if w.Tip == w.Base {
		return Update{Work: Work{Base: base, Tip: base}}, nil
	}
	tree, conflicts, err := u.Git.MergeTree(ctx, base, w.Tip)
	if err != nil || len(conflicts) > 0 {
		return Update{Work: w, Conflict: &Conflict{Theirs: base, With: name, Files: conflicts}}, err
	}
	tip, err := u.Git.Commit(ctx, git.Commit{Tree: tree, Parents: []git.Hash{w.Tip, base}, Message: "Merge " + name + " into " + u.Branch})
	return Update{Work: Work{Base: base, Tip: tip}}, err
}

// replay makes one commit of the work on top of base.
func (u *Upstream) replay(ctx context.Context, w Work, base git.Hash, name string) (Update, error) {
	replayed, err := describe(ctx, u.Git, w, u.Message)
	if err != nil {
		return Update{}, err
	}
	tip, conflict, err := Replay(ctx, u.Git, w, base, replayed)
	if conflict != nil {
		conflict.With = name
		return Update{Work: w, Conflict: conflict}, nil
	}
	return Update{Work: Work{Base: base, Tip: tip}, Replayed: true}, err
}

// combine joins as many conflicting pieces as it can, so that the agent gets them all in one merge.
func (u *Upstream) combine(ctx context.Context, tip git.Hash, pieces []Piece) (*Conflict, error) {
	theirs, names := pieces[0].Tip, []string{pieces[0].Name}
	for _, piece := range pieces[1:] {
		joined, conflicts, err := u.add(ctx, theirs, piece)
		if err != nil {
			return nil, err
		}
		if len(conflicts) == 0 {
			theirs, names = joined, append(names, piece.Name)
		}
	}
	_, files, err := u.Git.MergeTree(ctx, theirs, tip)
	return &Conflict{Theirs: theirs, With: words.Some(names), Files: files}, err
}

func merge(ctx context.Context, g Git, target, other git.Hash, message string) (git.Hash, []string, error) {
	tree, conflicts, err := g.MergeTree(ctx, target, other)
	if err != nil || len(conflicts) > 0 {
		return "", conflicts, err
	}
	commit, err := g.Commit(ctx, git.Commit{Tree: tree, Parents: []git.Hash{target, other}, Message: message})
	return commit, nil, err
}

// describe returns the message and author for a replay of the work. Work that is one commit keeps that commit's.
func describe(ctx context.Context, g Git, w Work, message string) (git.Commit, error) {
	commits, err := g.Log(ctx, []git.Hash{w.Tip}, []git.Hash{w.Base})
	commits = slices.DeleteFunc(commits, git.Commit.IsMerge)
	switch {
	case len(commits) == 1:
		return git.Commit{Message: commits[0].Message, Author: commits[0].Author}, err
	case slices.ContainsFunc(commits, IsSnapshot): // The new commit still holds work that no hook has seen.
		message = git.WithTrailer(message, SnapshotTrailer)
	}
	return git.Commit{Message: message}, err
}

// Replay returns one commit on top of onto that makes the work's change, with the message
// and author of like. If onto has that change already, it returns onto.
func Replay(ctx context.Context, g Git, w Work, onto git.Hash, like git.Commit) (git.Hash, *Conflict, error) {
	if w.Base == w.Tip {
		return onto, nil, nil
	}
	ontoTree, err := g.TreeOf(ctx, onto)
	if err != nil {
		return "", nil, err
	}
	// Only git 2.40 lets a merge be told its base. So onto's files get a history in which w.Base is that.
	standIn, err := g.Commit(ctx, git.Commit{
		Tree: ontoTree, Parents: []git.Hash{w.Base}, Scratch: true, Message: "Stand in for rewritten history\n\n" + standInTrailer + ": " + string(onto),
	})
	if err != nil {
		return "", nil, err
	}
	tree, conflicts, err := g.MergeTree(ctx, standIn, w.Tip)
	switch {
	case err != nil:
		return "", nil, err
	case len(conflicts) > 0:
		return "", &Conflict{Theirs: standIn, Files: conflicts}, nil
	case tree == ontoTree:
		return onto, nil, nil
	}
	like.Tree, like.Parents = tree, []git.Hash{onto}
	commit, err := g.Commit(ctx, like)
	return commit, nil, err
}

// Lacks reports whether the work's change is plainly missing from a commit. A change
// that conflicts is not: most likely it is there, and has been edited since.
func Lacks(ctx context.Context, g Git, commit git.Hash, w Work) (bool, error) {
	if commit == "" || w.Base == "" {
		return true, nil
	}
	replayed, conflict, err := Replay(ctx, g, w, commit, git.Commit{Scratch: true, Message: "Compare"})
	return conflict == nil && replayed != commit, err
}

// SnapshotTrailer marks a commit of unfinished work. No hook has seen it, so it never lands as it is.
const SnapshotTrailer = "Bloom-Snapshot: unfinished"

// IsSnapshot reports whether a commit holds unfinished work.
func IsSnapshot(c git.Commit) bool { return strings.Contains(c.Message, "\n"+SnapshotTrailer) }
