package loop

import (
	"context"
	"slices"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/state/schedule"
)

// polls decides when the forge is asked: at once when there is something new to ask about, and otherwise when its last news says.
type polls struct {
	forge Forge
	done  chan schedule.ForgeNews
	// running says that a poll is under way, and polled that the forge has been asked or need not be.
	running, polled bool
	topics          string
	news            schedule.ForgeNews
}

func (p *polls) startIfDue(ctx context.Context, s *schedule.Snapshot, agenda *schedule.Agenda) (bool, error) {
	if !p.running {
		topics, err := p.forge.Prepare(s)
		if err != nil {
			return false, err
		}
		if due := topics != p.topics || !s.Now.Before(p.news.Next); topics != "" && due {
			p.running = true
			forge, done := p.forge, p.done
			go func() { done <- forge.Poll(ctx) }()
		}
		p.topics, p.polled = topics, p.polled || topics == ""
	}
	if !p.polled { // A pull request may have ended since any runner last asked.
		agenda.Start = slices.DeleteFunc(agenda.Start, func(start schedule.Start) bool {
			progress, err := s.Board.Progress(start.Task)
			return err == nil && progress.PullRequest != nil
		})
	}
	if !p.polled || p.running { // A pull request is restacked only once it is known what people have done to its stack.
		agenda.Land = slices.DeleteFunc(agenda.Land, func(i int) bool {
			progress, err := s.Board.Progress(i)
			return err == nil && s.Board.NeedsRestack(i, progress)
		})
	}
	return false, nil
}

func (p *polls) finish(news schedule.ForgeNews) { p.running, p.polled, p.news = false, true, news }

// addNews adds to a snapshot what the forge has said.
func (p *polls) addNews(s *schedule.Snapshot) {
	dead, ended := s.Leases.Dead, p.news.EndedRuns
	s.Pulls = p.news.Pulls
	s.Leases.Dead = func(r gitstate.Runner) bool { return slices.Contains(ended, r.Job) || dead(r) }
}

// wake is when the next poll is due, if there is to be one.
func (p *polls) wake() time.Time {
	if p.running || p.topics == "" {
		return time.Time{}
	}
	return p.news.Next
}
