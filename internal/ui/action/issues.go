package action

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/bloom/action/internal/files/yamlfile"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/steer/issues"
	"github.com/bloom/action/prs"
)

// takeJobs starts the jobs that people have asked for on issues, and returns the plans to advance with the open jobs among them.
// Every run looks, whatever its event, because a run that waits is cancelled by the next one.
func (s *step) takeJobs(ctx context.Context, home *project.Project, files []string) ([]string, error) {
	p, only := home, strings.TrimSpace(s.input("plan"))
	if only != "" {
		only = path.Clean(only)
		p = home.Plan(only)
	}
	forge, err := p.Forge(ctx, p.Home)
	if err == nil {
		err = (&issues.Reader{Project: p, Forge: forge, Say: s.say}).Read(ctx)
	}
	_, noForge := errors.AsType[*prs.UnknownHostError](err)
	switch {
	case err == nil:
	case s.event.asksForJob():
		s.complain(yamlfile.Error, err.Error())
	case !noForge && !errors.Is(err, prs.ErrDenied): // A workflow may leave out the permission for issues.
		s.complain(yamlfile.Warning, err.Error())
	}
	jobs, err := home.OpenJobs()
	for _, job := range jobs {
		if (only == "" || job.Job.From == only) && !slices.Contains(files, job.File) {
			files = append(files, job.File)
		}
	}
	return files, err
}

func (e event) asksForJob() bool {
	command, found, _ := prs.ParseCommand(e.Comment.Body)
	return found && command.Verb == prs.Do
}
