// Package secrets finds what a commit adds that must not leave this clone: a secret, a copied file, a huge file, or a change to a protected path.
package secrets

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/redact"
)

// maxSize is the size of file from which GitHub warns, and half of what it refuses.
const maxSize = 50 << 20

// Check looks at commits of one repository.
type Check struct {
	Repo *git.Repo
	// Known has the values to look for, besides the well-known formats.
	Known *redact.Redactor
	// Allow has the patterns of the paths in which the formats are excused, and Protect of those that no commit may change.
	Allow, Protect []string
	// Copied are the files that the task gets from the user's checkout. A folder ends in a slash.
	Copied []string
	// Public are commits that are not the task's doing. Whatever their files hold already is no news.
	Public []git.Hash
}

// Finding is one thing that must not be pushed. It never holds the secret itself.
type Finding struct {
	// Where is a path, perhaps with a line, or a commit's message.
	Where, What string

	// needle is text that is enough to recognise the secret by, and change is for a whole file. Either is no finding if it is public.
	needle string
	change git.Change
}

func (f Finding) String() string { return f.Where + " " + f.What }

// Change returns what the difference between two commits adds. It leaves protected paths to the gate that judges a task's change.
func (c *Check) Change(ctx context.Context, from, to git.Hash) ([]Finding, error) {
	objects := c.Repo.ObjectReader()
	defer objects.Close()
	changes, err := c.Repo.ChangedPaths(ctx, from, to)
	if err != nil {
		return nil, err
	}
	found, err := c.inChanges(objects, changes)
	if err != nil {
		return nil, err
	}
	return c.withoutPublic(ctx, found)
}

// History returns what any of the commits adds, even if a later one takes it out again.
func (c *Check) History(ctx context.Context, commits []git.Commit) ([]Finding, error) {
	objects := c.Repo.ObjectReader()
	defer objects.Close()
	var found []Finding
	for _, commit := range commits {
		changes, err := c.changesOf(ctx, commit)
		if err != nil {
			return nil, err
		}
		inFiles, err := c.inChanges(objects, changes)
		if err != nil {
			return nil, err
		}
		found = append(found, inFiles...)
		for secret := range c.Known.Find([]byte(commit.Message + "\n" + commit.Author.Name + "\n" + commit.Author.Email)) {
			found = append(found, finding("the message of "+commit.Hash.Short(), secret))
		}
		for _, change := range changes {
			if plan.Matches(c.Protect, change.Path) {
				found = append(found, Finding{Where: c.Known.String(change.Path), What: "is changed, although it is protected"})
			}
		}
	}
	return c.withoutPublic(ctx, found)
}

// changesOf returns what a commit has that none of its parents does.
func (c *Check) changesOf(ctx context.Context, commit git.Commit) ([]git.Change, error) {
	if len(commit.Parents) == 0 {
		return c.Repo.ChangedPaths(ctx, git.EmptyTree, commit.Hash)
	}
	changes, err := c.Repo.ChangedPaths(ctx, commit.Parents[0], commit.Hash)
	for _, parent := range commit.Parents[1:] {
		others, otherErr := c.Repo.ChangedPaths(ctx, parent, commit.Hash)
		differs := map[string]bool{}
		for _, other := range others {
			differs[other.Path] = true
		}
		changes = slices.DeleteFunc(slices.Clone(changes), func(change git.Change) bool { return !differs[change.Path] })
		err = errors.Join(err, otherErr)
	}
	return changes, err
}

func (c *Check) inChanges(objects *git.ObjectReader, changes []git.Change) (found []Finding, err error) {
	earlier := map[git.Hash]bool{}
	for _, change := range changes {
		earlier[change.Old] = true
	}
	for _, change := range changes {
		if change.New == "" {
			continue
		}
		if change.Old == "" {
			found = append(found, c.inName(change)...)
		}
		if earlier[change.New] || change.Mode == git.SubmoduleMode { // A file that has only moved adds nothing, and a submodule has no content here.
			continue
		}
		inFile, err := c.inContent(objects, change)
		if err != nil {
			return nil, err
		}
		found = append(found, inFile...)
	}
	return found, nil
}

func (c *Check) inName(change git.Change) (found []Finding) {
	isCopy := func(name string) bool {
		return name == change.Path || strings.HasSuffix(name, "/") && strings.HasPrefix(change.Path, name)
	}
	if slices.ContainsFunc(c.Copied, isCopy) {
		found = append(found, Finding{Where: c.Known.String(change.Path), What: "is a copied file", change: change})
	}
	for secret := range c.Known.Find([]byte(change.Path)) {
		if secret.Known || !plan.Matches(c.Allow, change.Path) {
			found = append(found, finding("the name of "+c.Known.String(change.Path), secret))
		}
	}
	return found
}

func (c *Check) inContent(objects *git.ObjectReader, change git.Change) (found []Finding, err error) {
	size, content, err := objects.Peek(change.New, maxSize)
	if err != nil {
		return nil, err
	}
	if size > maxSize {
		what := fmt.Sprintf("is %d MB, and the limit without Git LFS is %d MB", size>>20, maxSize>>20)
		return []Finding{{Where: c.Known.String(change.Path), What: what, change: change}}, nil
	}
	content = c.behindPointer(content)
	// had has the secrets that the file held before, and those that have been reported.
	var had map[string]bool
	line, counted := 1, 0
	for secret := range c.Known.Find(content) {
		if !secret.Known && plan.Matches(c.Allow, change.Path) {
			continue
		}
		if had == nil {
			had = c.secretsOf(objects, change.Old)
		}
		if !had[secret.Value] {
			line, counted = line+bytes.Count(content[counted:secret.Offset], []byte("\n")), secret.Offset
			found, had[secret.Value] = append(found, finding(fmt.Sprintf("%s:%d", c.Known.String(change.Path), line), secret)), true
		}
	}
	return found, nil
}

func (c *Check) secretsOf(objects *git.ObjectReader, file git.Hash) map[string]bool {
	values := map[string]bool{}
	if file != "" {
		_, content, _ := objects.Peek(file, maxSize) // A file that cannot be read has no known secrets.
		for secret := range c.Known.Find(c.behindPointer(content)) {
			values[secret.Value] = true
		}
	}
	return values
}

// behindPointer returns the file that a pointer of Git LFS stands for, since a push takes that along. It returns any other content as it is.
func (c *Check) behindPointer(content []byte) []byte {
	rest, isPointer := bytes.CutPrefix(content, []byte("version https://git-lfs.github.com/spec/v1\noid sha256:"))
	if !isPointer || len(rest) < 64 || !git.IsHash(string(rest[:40])) {
		return content
	}
	path := filepath.Join(c.Repo.CommonDir, "lfs", "objects", string(rest[:2]), string(rest[2:4]), filepath.Base(string(rest[:64])))
	if info, err := os.Stat(path); err == nil && info.Size() <= maxSize {
		if large, err := os.ReadFile(path); err == nil {
			return append(large, content...)
		}
	}
	return content
}

func finding(where string, secret redact.Secret) Finding {
	lines := strings.Split(strings.TrimSpace(secret.Value), "\n") // Keys of one kind share their first lines.
	return Finding{Where: where, What: "has " + secret.Kind, needle: strings.TrimSpace(lines[len(lines)/2])}
}

// withoutPublic drops the findings that a public commit has too, such as the password in an example file. It runs git only if there are any.
func (c *Check) withoutPublic(ctx context.Context, found []Finding) ([]Finding, error) {
	for _, public := range slices.Compact(slices.Clone(c.Public)) {
		if len(found) == 0 || public == "" {
			continue
		}
		there, err := c.textsIn(ctx, public, found)
		if err != nil {
			return nil, err
		}
		var left []Finding
		for _, f := range found {
			if f.change.Path != "" {
				file, err := c.Repo.FileID(ctx, public, f.change.Path)
				if err != nil {
					return nil, err
				} else if file == f.change.New {
					continue
				}
			}
			if !there[f.needle] {
				left = append(left, f)
			}
		}
		found = left
	}
	return found, nil
}

// textsIn returns those of the findings' needles that the files of a commit hold.
func (c *Check) textsIn(ctx context.Context, commit git.Hash, found []Finding) (map[string]bool, error) {
	var needles strings.Builder
	for _, f := range found {
		if f.needle != "" {
			needles.WriteString(f.needle + "\n")
		}
	}
	there := map[string]bool{}
	if needles.Len() == 0 {
		return there, nil
	}
	grep := []string{"grep", "--fixed-strings", "--only-matching", "--text", "-h", "--no-line-number", "--no-column", "--no-color", "-f", "-", string(commit), "--"}
	out, err := c.Repo.Exec(ctx, git.Call{Args: grep, Stdin: strings.NewReader(needles.String())})
	if git.ExitedWith(err, 1) {
		return there, nil
	}
	for match := range strings.Lines(out) {
		there[strings.TrimSpace(match)] = true
	}
	return there, err
}
