// Package web serves the page of `bloom view` and its JSON API, to this machine alone.
package web

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bloom/action/internal/project"
	"github.com/bloom/action/internal/view"
)

//go:embed static
var static embed.FS

// Server is a port on the loopback address. Every user of the machine can connect to that, so it answers only under a random path.
type Server struct {
	listener net.Listener
	path     string
}

// Listen opens a port; with 0, any free one.
func Listen(ctx context.Context, port uint16) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(port))))
	return &Server{listener: listener, path: "/" + strings.ToLower(rand.Text())}, err
}

// URL is the address of the page. Whoever knows it can change the plan, so it belongs on no command line.
func (s *Server) URL() string { return "http://" + s.listener.Addr().String() + s.path }

// Serve answers requests about the project until ctx ends.
func (s *Server) Serve(ctx context.Context, p *project.Project) error {
	server := &http.Server{
		Handler: refuseOtherSites(under(s.path, routes(newSite(ctx, p)))), ReadHeaderTimeout: 10 * time.Second,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	view.FindMissingAgents(ctx, p.Workspace)
	go view.KeepPulling(ctx, p)
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func routes(s *site) http.Handler {
	mux := http.NewServeMux()
	page, _ := fs.Sub(static, "static") // What is embedded can always be read.
	mux.Handle("GET /", http.FileServerFS(page))
	mux.Handle("GET /api/repository", reply(s.repository))
	mux.HandleFunc("GET /api/repository/events", s.repositoryEvents)
	mux.HandleFunc("GET /api/events", s.planEvents)
	mux.Handle("GET /api/plan", onPlan(s, api.plan))
	mux.Handle("GET /api/questions", onPlan(s, api.questions))
	mux.Handle("POST /api/questions/{id}/answer", steering(s, api.answer))
	// A task's id can be any text, even "..", so it travels in the query.
	mux.Handle("GET /api/task", onPlan(s, api.task))
	mux.Handle("GET /api/task/log", onPlan(s, api.log))
	mux.Handle("GET /api/task/prompt", onPlan(s, api.compiledPrompt))
	mux.Handle("POST /api/task/retry", steering(s, api.retry))
	mux.Handle("POST /api/task/approve", steering(s, api.approve))
	mux.Handle("POST /api/task/stop", steering(s, api.stop))
	mux.Handle("POST /api/task/interject", steering(s, api.interject))
	mux.Handle("POST /api/task/amend", steering(s, api.amend))
	mux.Handle("POST /api/task/amend/preview", onPlan(s, api.previewAmendment))
	mux.Handle("POST /api/task/reject", steering(s, api.reject))
	mux.Handle("POST /api/ship", onPlan(s, api.ship))
	mux.Handle("POST /api/ship/preview", onPlan(s, api.previewShip))
	mux.Handle("GET /api/drafts", onPlan(s, api.drafts))
	mux.Handle("POST /api/drafts", onPlan(s, api.saveDraft))
	mux.Handle("GET /api/summary", onPlan(s, api.summary))
	mux.Handle("GET /api/diff", onPlan(s, api.diff))
	mux.Handle("GET /api/diff/file", onPlan(s, api.patch))
	mux.Handle("GET /api/prompts", onPlan(s, api.prompts))
	mux.Handle("GET /api/prompts/{id}", onPlan(s, api.prompt))
	mux.Handle("GET /api/prompts/{id}/history", onPlan(s, api.promptHistory))
	mux.Handle("GET /api/prompts/{id}/diff", onPlan(s, api.promptDiff))
	mux.Handle("GET /api/prompts/{id}/deployments", onPlan(s, api.deployments))
	mux.Handle("POST /api/prompts/{id}/deploy", onPlan(s, api.deploy))
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		mux.HandleFunc(method+" /api/", func(w http.ResponseWriter, r *http.Request) {
			writeJSON(w, http.StatusNotFound, problem{"there is no " + r.Method + " " + r.URL.Path})
		})
	}
	return mux
}

// under serves next below a secret path, and nothing anywhere else.
func under(secret string, next http.Handler) http.Handler {
	next = http.StripPrefix(secret, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		given := r.URL.Path[:min(len(r.URL.Path), len(secret))]
		switch {
		case subtle.ConstantTimeCompare([]byte(given), []byte(secret)) != 1:
			writeJSON(w, http.StatusNotFound, problem{"use the whole address that `bloom view` has printed"})
		case r.URL.Path == secret: // The page's links are relative.
			http.Redirect(w, r, secret+"/", http.StatusFound)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// refuseOtherSites keeps other sites out. One could reach this port under a name of its own
// that it points at loopback, or have the browser post here.
func refuseOtherSites(next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-store")
		host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
		switch {
		case !slices.Contains([]string{"127.0.0.1", "localhost", "::1"}, host):
			writeJSON(w, http.StatusForbidden, problem{"this server answers only to localhost"})
		case origins.Check(r) != nil:
			writeJSON(w, http.StatusForbidden, problem{"another site may not change the plan"})
		case r.Method == http.MethodPost && !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json"):
			writeJSON(w, http.StatusUnsupportedMediaType, problem{"send Content-Type: application/json"})
		default:
			next.ServeHTTP(w, r)
		}
	})
}
