package web

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/steer/drafts"
	"github.com/bloom/action/internal/text/slug"
	"github.com/bloom/action/internal/view"
)

// site is the repository that is being served.
type site struct {
	// serving ends with the server.
	serving context.Context
	// nearest is the plan that a request means if it names none.
	nearest *project.Project
	unsent  drafts.Store

	mu sync.Mutex
	// ships has the latest ship of each plan, by the plan's id.
	ships map[string]shipping
}

func newSite(ctx context.Context, p *project.Project) *site {
	return &site{serving: ctx, nearest: p, unsent: drafts.In(p.Home), ships: map[string]shipping{}}
}

// planOf returns the plan or job whose id is the request's parameter plan.
func (s *site) planOf(r *http.Request) (*project.Project, error) {
	id, w := r.URL.Query().Get("plan"), s.nearest.Workspace
	if id == "" || id == idOf(r.Context(), s.nearest) {
		return s.nearest, nil
	}
	outlines, outlinesErr := w.Outlines()
	if i := slices.IndexFunc(outlines, func(o *project.Outline) bool { return o.ID == id }); i >= 0 {
		return w.Plan(outlines[i].File), nil
	}
	files, err := w.Drafts()
	if i := slices.IndexFunc(files, func(file string) bool { return idOf(r.Context(), w.Plan(file)) == id }); i >= 0 {
		return w.Plan(files[i]), nil
	}
	if strings.HasPrefix(r.URL.Path, "/api/prompts") { // Prompts outlast their plan.
		return s.nearest, nil
	}
	return nil, cmp.Or[error](outlinesErr, err, statusError{http.StatusNotFound, fmt.Errorf("there is no plan or job %q", id)})
}

// idOf returns "" for a plan that cannot be read, or where none is nearer than the others.
func idOf(ctx context.Context, p *project.Project) string {
	board, err := p.Board(ctx)
	if err != nil {
		return ""
	}
	return board.Adoption.ID
}

// repository is what the page shows whichever plan is open.
type repository struct {
	*view.Repository
	Nearest   string             `json:"nearest,omitempty"`
	Questions []*ledger.Question `json:"questions"`
	Offline   bool               `json:"offline,omitempty"`
	Queued    []string           `json:"queued,omitempty"`
	// Refused describes the queued changes that no longer applied when they reached the remote.
	Refused []string   `json:"refused,omitempty"`
	Ships   []shipping `json:"ships,omitempty"`
	// Revision changes with any plan and with the default branch, and Drafts with the unsent comments.
	Revision string `json:"revision"`
	Drafts   string `json:"drafts"`
}

func (s *site) repository(r *http.Request) (*repository, error) {
	ctx, p := r.Context(), s.nearest
	revision, err := view.Revision(p.Store()) // The revision is read first, so that it is never newer than what it stands for.
	main, _ := p.Home.DefaultTip(ctx)         // A repository may have no commit yet.
	all, allErr := view.All(ctx, p.Workspace, nil)
	queued, queuedErr := view.Queued(p)
	unsent, _ := s.unsent.All() // The page that asks for the drafts is told what is wrong with them.
	if err = cmp.Or(err, allErr, queuedErr); err != nil {
		return nil, err
	}
	shown := &repository{
		Repository: all, Nearest: idOf(ctx, p), Questions: []*ledger.Question{}, Offline: p.Offline(), Queued: queued,
		Revision: revision + "-" + main.Short() + "-" + digest(all.Open), Drafts: digest(unsent),
	}
	for _, open := range all.Open {
		shown.Questions = append(shown.Questions, open.Questions...)
	}
	for _, entry := range p.Refused() {
		shown.Refused = append(shown.Refused, describeRefused(entry))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	shown.Ships = slices.SortedFunc(maps.Values(s.ships), func(a, b shipping) int { return cmp.Compare(a.Plan, b.Plan) })
	return shown, nil
}

func describeRefused(entry gitstate.Entry) string {
	return fmt.Sprintf("“%s” did not take effect: %s", entry.Summary, entry.Refused)
}

func digest[T any](value T) string {
	data, _ := json.Marshal(value) // Plain data always encodes.
	return slug.Hash(string(data))[:8]
}

func (s *site) repositoryEvents(w http.ResponseWriter, r *http.Request) {
	view.Watch(r.Context(), s.nearest, func() (*repository, error) { return s.repository(r) }, stream[*repository](w, "repository"))
}
