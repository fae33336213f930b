package worktree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/work/job"
)

// pipeWait is how long a named pipe, such as a password manager's .env, has to give its content.
const pipeWait = 10 * time.Second

// copyFiles copies what a task's `copy` names from the user's checkout.
func (t *Tree) copyFiles(ctx context.Context, patterns []string) (warnings []ledger.Warning, err error) {
	if len(patterns) == 0 {
		return nil, nil
	}
	source := t.Origin.SourceDir(ctx)
	names, err := plan.MatchCopies(source, patterns)
	if err != nil || len(names) == 0 {
		return []ledger.Warning{{Kind: "copy", Text: "copy: nothing matches " + strings.Join(patterns, ", ")}}, err
	}
	ignored, err := t.Ignored(ctx, names)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if t.files().Has(name) {
			continue
		}
		if !slices.Contains(ignored, name) {
			return nil, job.Block("copy: git does not ignore %s, so it would be committed; add it to a committed .gitignore", name)
		}
		c, to := copier{checkout: source, copied: filepath.Join(source, name)}, filepath.Clean(name)
		if t.State.Confined() && !t.safeToFollow(ctx, c.copied) {
			return nil, job.Block("copy: the way to %s in your checkout is a committed link, which could lead to any of your files; remove the link", name)
		}
		if err := t.files().Do(func(tree *os.Root) error { return c.copy(ctx, tree, to) }); err != nil {
			return nil, fmt.Errorf("copy %s: %w", name, errors.Join(err, t.files().RemoveAll(to)))
		}
		t.State.Copied = append(t.State.Copied, name)
		if c.pointsBack != "" {
			warnings = append(warnings, ledger.Warning{Kind: "copy", Text: fmt.Sprintf(
				"the copy of %s points back into your checkout (%s), so tests may run your code and not the task's; make it with setup instead", name, c.pointsBack)})
		}
	}
	return warnings, nil
}

// copier copies one file or folder, and looks out for an installed package that is really a path into the checkout.
type copier struct {
	checkout, copied string
	pointsBack       string
}

func (c *copier) copy(ctx context.Context, tree *os.Root, to string) error {
	root, err := filepath.EvalSymlinks(c.copied)
	if err != nil {
		return err
	}
	if err := tree.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	return filepath.WalkDir(root, func(from string, entry fs.DirEntry, err error) error {
		if err != nil || ctx.Err() != nil {
			return cmp.Or(err, context.Cause(ctx))
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		name := strings.TrimPrefix(from, root)
		switch to := filepath.Join(to, name); {
		case entry.IsDir():
			return tree.Mkdir(to, info.Mode().Perm()|0o700)
		case entry.Type().IsRegular():
			return errors.Join(c.checkEditableInstall(from, name), copyFile(from, tree, to, info.Mode().Perm()))
		case entry.Type() == fs.ModeSymlink:
			target, err := os.Readlink(from)
			c.check(name, target)
			return cmp.Or(err, tree.Symlink(target, to))
		case entry.Type() == fs.ModeNamedPipe && from == root:
			return copyPipe(ctx, from, tree, to)
		}
		return nil // A socket or a device has no content to copy.
	})
}

// checkEditableInstall reads the files with which Python installs a package by its path.
func (c *copier) checkEditableInstall(path, name string) error {
	if base := filepath.Base(path); !strings.HasSuffix(base, ".pth") && !strings.HasSuffix(base, ".egg-link") && !strings.HasPrefix(base, "__editable__") {
		return nil
	}
	if info, err := os.Stat(path); err != nil || info.Size() > 1<<20 { // PyTorch calls its weights .pth too.
		return err
	}
	content, err := os.ReadFile(path)
	c.check(name, string(content))
	return err
}

func (c *copier) check(name, text string) {
	text = strings.ReplaceAll(text, c.copied, "") // A path into the copied folder itself names no source code.
	if c.pointsBack == "" && regexp.MustCompile(regexp.QuoteMeta(c.checkout)+`([/\s'"]|$)`).MatchString(text) {
		c.pointsBack = strings.TrimPrefix(name, "/")
	}
}

func copyFile(from string, tree *os.Root, to string, mode fs.FileMode) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return create(tree, to, source, mode)
}

func create(tree *os.Root, name string, content io.Reader, mode fs.FileMode) error {
	file, err := tree.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// copyPipe copies what a named pipe gives. Unlike a plain read, it does not wait for ever for a writer.
func copyPipe(ctx context.Context, from string, tree *os.Root, to string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, pipeWait, errors.New("it is a named pipe, and nothing writes to it; unlock the program that serves it"))
	defer cancel()
	// Only a process can be stopped while it waits to open a pipe.
	content, err := exec.CommandContext(ctx, "cat", from).Output()
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return create(tree, to, bytes.NewReader(content), 0o600)
}
