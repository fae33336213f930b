package hooks

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/bloom/action/internal/system/flock"
	"github.com/bloom/action/internal/system/git"
)

const maxLogSize = 1 << 20

// Advance is what a hook does in the background: it leaves the user's session,
// and runs `executable advance --hook` with its output in .git/bloom/hooks.log.
//
// One fetch or rebase can fire hundreds of hooks. So one advance runs at a time,
// one more waits to see whatever happens meanwhile, and the rest return at once.
func Advance(ctx context.Context, dir, executable string) error {
	_, _ = syscall.Setsid() // Refused only if a person has run this from a shell.
	repo, err := git.Open(dir)
	if err != nil {
		return err
	}
	impatient, cancel := context.WithCancel(ctx)
	cancel()
	waiting, err := flock.Acquire(impatient, repo.DataDir("hooks.waiting"))
	if errors.Is(err, context.Canceled) {
		return nil
	} else if err != nil {
		return err
	}
	running, err := flock.Acquire(ctx, repo.DataDir("hooks.running"))
	waiting.Release()
	if err != nil {
		return err
	}
	defer running.Release()

	log, err := openLog(repo.DataDir("hooks.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.CommandContext(ctx, executable, "advance", "--hook")
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.Dir, cmd.Stdout, cmd.Stderr = repo.Dir(), log, log
	cmd.Env = append(slices.DeleteFunc(cmd.Environ(), isHookVariable), "BLOOM_HOOK=1")
	fmt.Fprintf(log, "%s advance\n", time.Now().Format(time.RFC3339))
	if err = cmd.Run(); err != nil {
		fmt.Fprintln(log, err)
	}
	return err
}

func openLog(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxLogSize {
		if err := os.Rename(path, path+".old"); err != nil {
			return nil, err
		}
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
}

// isHookVariable reports whether git set a variable to describe the command that
// fired the hook. It would mislead every git command of Bloom's and its agents'.
func isHookVariable(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	switch name {
	case "GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX",
		"GIT_NAMESPACE", "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH",
		"GIT_SHALLOW_FILE", "GIT_CONFIG_PARAMETERS", "GIT_REFLOG_ACTION", "GIT_EDITOR", "GIT_PROTOCOL",
		"GIT_LITERAL_PATHSPECS", "GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE":
		return true
	}
	return strings.HasPrefix(name, "GIT_PUSH_") || strings.HasPrefix(name, "GITHEAD_")
}
