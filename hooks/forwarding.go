package hooks

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bloom/action/internal/text/shellquote"
	"github.com/bloom/action/internal/text/textfile"
)

const forwardingName = "bloom-hooks"

// alwaysForwarded are passed on even if the user has no such hook yet. The others
// (push-to-checkout and its like) change what git does merely by existing, or run
// too often to be worth a shell for nothing.
const (
	alwaysForwarded = "applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg " +
		"commit-msg post-commit pre-rebase post-checkout post-merge pre-push pre-receive update post-receive " +
		"post-update pre-auto-gc post-rewrite sendemail-validate"
	forwardedIfPresent = "reference-transaction push-to-checkout proc-receive post-index-change " +
		"p4-changelist p4-prepare-changelist p4-post-changelist p4-pre-submit"
)

func (s *site) forwardTo() string { return cmp.Or(s.elsewhere, s.standard) }

// ownFolder is where forwarding scripts belong. The setting names another once the repository has moved.
func (s *site) ownFolder() string { return filepath.Join(s.repo.CommonDir, forwardingName) }

func (s *site) forwardedNames() []string {
	names := strings.Fields(alwaysForwarded)
	for name := range strings.FieldsSeq(forwardedIfPresent) {
		if slices.Contains(s.needed(), name) || isExecutable(filepath.Join(s.resolve(s.forwardTo()), name)) {
			names = append(names, name)
		}
	}
	return names
}

func (s *site) installForwarding(ctx context.Context, executable string) error {
	names := s.forwardedNames()
	if err := errors.Join(s.checkVacant(names), s.checkNoLoop(s.resolve(s.forwardTo()), names)); err != nil {
		return err
	}
	if err := s.removeInPlace(); err != nil {
		return err
	}
	// Git runs a hook in the folder that a relative core.hooksPath starts from.
	previous, dir := shellquote.Quote(s.forwardTo()), s.ownFolder()
	for _, name := range names {
		text := forwardingScript(name, previous)
		if slices.Contains(s.needed(), name) {
			text = script(name, previous, executable)
		}
		if err := textfile.Replace(filepath.Join(dir, name), text, 0o755); err != nil {
			return err
		}
	}
	if !s.forwarded {
		own, err := s.repo.Run(ctx, "config", "--local", "--get", hooksPathKey)
		if err == nil {
			_, err = s.repo.Run(ctx, "config", "--local", "--", previousPathKey, own)
		} else {
			err = s.unset(ctx, previousPathKey)
		}
		if err != nil {
			return err
		}
	}
	_, err := s.repo.Run(ctx, "config", "--local", "--replace-all", hooksPathKey, dir)
	return err
}

func (s *site) removeForwarding(ctx context.Context) error {
	if own, _ := s.repo.Run(ctx, "config", "--local", "--get", hooksPathKey); filepath.Base(own) == forwardingName {
		previous, err := s.repo.Run(ctx, "config", "--local", "--get", previousPathKey)
		if err == nil {
			_, err = s.repo.Run(ctx, "config", "--local", "--", hooksPathKey, previous)
		} else {
			err = s.unset(ctx, hooksPathKey)
		}
		if err != nil {
			return err
		}
	}
	dir := s.ownFolder()
	errs := []error{s.unset(ctx, previousPathKey)}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); isIntact(path) {
			errs = append(errs, os.Remove(path))
		}
	}
	_ = os.Remove(dir) // Only if no other tool has put a hook there.
	return errors.Join(errs...)
}
