package check

import (
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/bloom/action/internal/files/config"
	"github.com/bloom/action/internal/files/toolchain"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/text/words"
)

// SetUp finds the project's setup and verify, tries them on HEAD, and writes them to bloom.config.yaml if they pass.
// It does nothing if that file sets verify already. It returns a sentence for the user, or "".
func SetUp(ctx context.Context, p *project.Project, progress func(string)) (string, error) {
	c := open(p, Options{Log: io.Discard, Progress: progress})
	defer c.env.Pool.Close()
	head, err := c.repo.Head(ctx)
	if head == "" || p.Root == "" {
		return "", err
	}
	if err := c.useSettings([]byte(project.NoDefaults), p.Config.DefaultsText); err != nil || len(c.board.NoVerify) == 0 {
		return "", err
	}
	found, err := toolchain.At(ctx, c.repo.Repo, head)
	hadSetup := c.task.Setup != nil
	if c.task.UseFound(found); len(c.task.Verify) == 0 {
		return "", err
	}
	commands := "`" + strings.Join(c.task.Verify, "; ") + "`"
	progress("Trying " + commands)
	verifier, err := c.env.Unclaimed(c.board, c.repo, c.task, c.Log)
	if err != nil {
		return "", err
	}
	failure, err := verifier.Once(ctx, head)
	if failure != nil {
		return commands + " does not pass here (" + words.Line(p.Redact(failure.Reason), 200) + "), so set defaults.verify in " + config.FileName + " yourself", nil
	} else if err != nil {
		return "", err
	}
	write := func(key string, values []string) error {
		return config.Put(p.Path(config.FileName), []string{"defaults", key}, values, true, func(data []byte) error {
			_, err := config.DefaultsIn(data)
			return err
		})
	}
	if !hadSetup && len(c.task.Setup) > 0 {
		err = write("setup", c.task.Setup)
	}
	return commands + " passes, so every task must pass it now; that is written in " + config.FileName, cmp.Or(err, write("verify", c.task.Verify))
}
