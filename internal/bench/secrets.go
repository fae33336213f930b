package main

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/redact"
	"github.com/bloom/action/internal/work/secrets"
)

// secretsCheck times what sealing asks of the check, with nothing cached, for a task of two commits that write 100 KB to five files.
func secretsCheck(b *bench) {
	ctx, dir := context.Background(), b.repo(independent(1, "true"), 500)
	ends := strings.Fields(b.output(dir, "sh", "-ec", `git rev-parse HEAD; for files in 'a b c' 'd e'; do
		for file in $files; do seq 500 | sed "s/$/ is a line of ordinary source code in $file/" >$file; done; git add -A; git commit -qm Work; done; git rev-parse HEAD`))
	base, tip := git.Hash(ends[0]), git.Hash(ends[1])
	m := race(21, func(int) figure {
		repo, err := git.Open(dir)
		check(err)
		commits, err := repo.Log(ctx, []git.Hash{tip}, []git.Hash{base})
		check(err)
		began := time.Now()
		c := secrets.Check{Repo: repo, Known: redact.FromEnv(os.Environ()), Public: []git.Hash{base}}
		_, err = c.Change(ctx, base, tip)
		check(err)
		_, err = c.History(ctx, commits)
		check(err)
		return figure{time.Since(began).Seconds() * 1000, "ms"}
	})
	bound("the check for secrets, on a task of two commits and 100 KB", m[0], 20)
}
