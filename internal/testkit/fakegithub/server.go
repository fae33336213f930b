// Package fakegithub is a GitHub on loopback for tests: one repository, whose
// REST API keeps state and whose branches are a real bare git repository, also
// served over HTTP. e2e/forges holds its replies to GitHub's OpenAPI description.
//
// The Server's methods are what people and CI would do on the site. They fail
// the test if that cannot be done.
package fakegithub

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// The repository, and the one token that the server accepts.
const (
	Owner      = "acme"
	Name       = "app"
	Repository = Owner + "/" + Name
	Token      = "fake-github-token"
	// Bot is who the token acts as.
	Bot = "github-actions[bot]"
)

// Server is a running fake.
type Server struct {
	// URL is the site, APIURL the REST API's root, and CloneURL the repository,
	// which anyone may fetch and which takes pushes with Token as the password.
	URL, APIURL, CloneURL string
	// Dir is the bare repository, whose default branch is main.
	Dir string

	t          testing.TB
	storage    string // another host, as for GitHub's logs
	hooks      string
	api        *http.ServeMux
	routes     []string
	pushes     atomic.Int64
	largeFiles sync.Map // the content of each Git LFS object, by its id

	mu          sync.Mutex
	settings    Settings
	permissions map[string]string
	issues      []*issue
	checks      []*Check
	workflows   []workflowRun
	dispatches  []Dispatch
	faults      []Fault
	exchanges   []Exchange
	lastID      int64
	// asyncMerges has the head that each request to merge in the background expects.
	asyncMerges map[string]string
}

// Settings are the repository's and the site's. The zero value allows everything.
type Settings struct {
	NoDrafts bool
	// NoPulls is "Allow GitHub Actions to create and approve pull requests", off.
	NoPulls bool
	// MergeMethods, if set, lists the only ones allowed.
	MergeMethods []string
	// NeedsApproval is a branch rule: a pull request merges only once it is approved.
	NeedsApproval bool
	// NeedsUpToDate is another: its head must have all of its base.
	NeedsUpToDate bool
	// NeedsChecks names the checks that must have passed.
	NeedsChecks []string
	// NeedsSignatures and NeedsLinearHistory hold for merges, and for the token's pushes to main.
	NeedsSignatures, NeedsLinearHistory bool
	// MergeQueue makes pull requests merge only through [Server.RunQueue].
	MergeQueue bool
	// ClassicProtection shows the rules as branch protection, and not as a ruleset.
	ClassicProtection bool

	// Denied lists the permissions that the token lacks, such as checks:read, issues:write or workflows:write.
	Denied []string
	// TokenExpires, if set, is announced in every reply. After that time the token is refused.
	TokenExpires time.Time

	// Enterprise leaves out the calls that GitHub Enterprise Server lacks.
	Enterprise bool
	// NoMergeCommitSHA keeps the merge's commit out of a pull request, as API version 2026-03-10 does.
	NoMergeCommitSHA bool
	// MaxPerPage shortens pages, to try pagination with few items.
	MaxPerPage int
}

// Exchange is a request to the API and its reply.
type Exchange struct {
	// Route is the pattern that matched, as in Routes; "" if none did.
	Route       string
	Request     *http.Request
	RequestBody []byte
	Status      int
	Header      http.Header
	Body        []byte
}

// Start starts a server that lives as long as the test.
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t, Dir: t.TempDir(), permissions: map[string]string{Owner: "admin"}, api: http.NewServeMux(), asyncMerges: map[string]string{}}
	s.mustGit("init", "-q", "--bare", "--initial-branch=main")
	s.mustGit("config", "receive.autogc", "false")
	s.installHook()
	s.route()
	mux := http.NewServeMux()
	mux.HandleFunc("/api/", s.serveAPI)
	mux.HandleFunc("/"+Repository+".git/", s.serveGit)
	mux.HandleFunc("/"+Repository+".git/info/lfs/objects/batch", s.serveLFSBatch)
	mux.HandleFunc("/lfs/{oid}", s.serveLargeFile)
	site, storage := httptest.NewServer(mux), httptest.NewServer(http.HandlerFunc(s.serveLog))
	t.Cleanup(site.Close)
	t.Cleanup(storage.Close)
	s.URL, s.APIURL, s.CloneURL, s.storage = site.URL, site.URL+"/api/v3", site.URL+"/"+Repository+".git", storage.URL
	return s
}

// Env returns the variables by which an Actions job would know this server.
func (s *Server) Env() []string {
	return []string{"GITHUB_SERVER_URL=" + s.URL, "GITHUB_API_URL=" + s.APIURL, "GITHUB_REPOSITORY=" + Repository, "GITHUB_TOKEN=" + Token}
}

// answer is what a handler returns. A string body is an error's message.
type answer struct {
	status int
	body   any
	header http.Header
}

type call struct {
	*http.Request
	body []byte
}

func (s *Server) route() {
	for pattern, handler := range map[string]func(call) answer{
		"GET ":                                             s.getRepository,
		"GET /rules/branches/{branch}":                     s.listRules,
		"GET /branches/{branch}/protection":                s.getProtection,
		"POST /git/refs":                                   s.createRef,
		"PUT /pulls/{pull_number}/merge-async":             s.withPull(s.mergeAsync),
		"GET /pulls/{pull_number}/merge-async/{uuid}":      s.withPull(s.getAsyncMerge),
		"GET /issues/{issue_number}/events":                s.withIssue(s.listIssueEvents),
		"GET /actions/runs/{run_id}/jobs":                  s.listJobs,
		"GET /pulls":                                       s.listPulls,
		"POST /pulls":                                      s.createPull,
		"GET /pulls/{pull_number}":                         s.withPull(s.getPull),
		"PATCH /pulls/{pull_number}":                       s.withPull(s.editPull),
		"PUT /pulls/{pull_number}/merge":                   s.withPull(s.mergePull),
		"GET /pulls/{pull_number}/reviews":                 s.withPull(s.listReviews),
		"GET /pulls/{pull_number}/comments":                s.withPull(s.listReviewComments),
		"GET /issues":                                      s.listIssues,
		"GET /issues/comments":                             s.listAllComments,
		"GET /issues/{issue_number}":                       s.withIssue(s.getIssue),
		"POST /issues":                                     s.createIssue,
		"PATCH /issues/{issue_number}":                     s.withIssue(s.editIssue),
		"GET /issues/{issue_number}/comments":              s.withIssue(s.listComments),
		"POST /issues/{issue_number}/comments":             s.withIssue(s.createComment),
		"GET /collaborators/{username}/permission":         s.getPermission,
		"GET /commits/{ref}/check-runs":                    s.listCheckRuns,
		"GET /commits/{ref}/status":                        s.getStatus,
		"GET /check-runs/{check_run_id}/annotations":       s.listAnnotations,
		"GET /actions/runs":                                s.listWorkflowRuns,
		"GET /actions/runs/{run_id}":                       s.getWorkflowRun,
		"GET /actions/jobs/{job_id}/logs":                  s.getLog,
		"POST /actions/workflows/{workflow_id}/dispatches": s.dispatch,
	} {
		method, path, _ := strings.Cut(pattern, " ")
		s.routes = append(s.routes, method+" /repos/{owner}/{repo}"+path)
		s.api.Handle(method+" /api/v3/repos/{owner}/{repo}"+path, endpoint(func(c call) answer {
			if c.PathValue("owner")+"/"+c.PathValue("repo") != Repository {
				return notFound
			}
			if s.denies(permissionFor(method, path)) {
				return answer{status: http.StatusForbidden, body: "Resource not accessible by personal access token"}
			}
			return handler(c)
		}))
	}
	s.api.Handle("POST /api/graphql", endpoint(s.graphQL))
}

var notFound = answer{status: http.StatusNotFound, body: "Not Found"}

type endpoint func(call) answer

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	e(call{r, body}).write(w)
}

func (a answer) write(w http.ResponseWriter) {
	for name, values := range a.header {
		w.Header()[name] = values
	}
	if message, ok := a.body.(string); ok {
		a.body = object{"message": message, "documentation_url": "https://docs.github.com/rest"}
	}
	if a.body == nil {
		w.WriteHeader(a.status)
		return
	}
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(a.status)
	_ = json.NewEncoder(w).Encode(a.body)
}

func (s *Server) serveAPI(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	s.mu.Lock()
	defer s.mu.Unlock()

	reply := httptest.NewRecorder()
	if expiry := s.settings.TokenExpires; !expiry.IsZero() {
		reply.Header().Set("GitHub-Authentication-Token-Expiration", expiry.UTC().Format("2006-01-02 15:04:05 MST"))
	}
	fault, faulty := s.takeFault(r)
	switch {
	case s.tokenExpired(), r.Header.Get("Authorization") != "Bearer "+Token && r.Header.Get("Authorization") != "token "+Token:
		answer{status: http.StatusUnauthorized, body: "Bad credentials"}.write(reply)
	case faulty:
		if fault.AfterActing {
			s.api.ServeHTTP(httptest.NewRecorder(), r)
		}
		answer{fault.Status, fault.Message, fault.Header}.write(reply)
	default:
		s.api.ServeHTTP(reply, r)
	}
	if r.Method == http.MethodGet && reply.Code == http.StatusOK {
		etag := fmt.Sprintf(`"%x"`, sha256.Sum256(reply.Body.Bytes()))
		if s.settings.MaxPerPage > 0 && reply.Header().Get("Link") != "" {
			etag = `"more-` + etag[1:] // a client cannot tell that a shortened page was full
		}
		if reply.Header().Set("ETag", etag); r.Header.Get("If-None-Match") == etag {
			reply.Code = http.StatusNotModified
			reply.Body.Reset()
		}
	}
	route := strings.Replace(r.Pattern, "/api/v3", "", 1)
	if route == "/api/" {
		route = ""
	}
	s.exchanges = append(s.exchanges, Exchange{route, r.Clone(s.t.Context()), body, reply.Code, reply.Header(), reply.Body.Bytes()})
	answer{status: reply.Code, header: reply.Header()}.write(w)
	_, _ = w.Write(reply.Body.Bytes())
}

func (s *Server) tokenExpired() bool {
	return !s.settings.TokenExpires.IsZero() && time.Now().After(s.settings.TokenExpires)
}

// page cuts a list as the query asks, and links to the next page.
func page[T any](s *Server, c call, items []T, render func(T) object) ([]object, http.Header) {
	query := c.URL.Query()
	size, _ := strconv.Atoi(query.Get("per_page"))
	if size = min(size, 100); size <= 0 {
		size = 30
	}
	if s.settings.MaxPerPage > 0 {
		size = min(size, s.settings.MaxPerPage)
	}
	number, _ := strconv.Atoi(query.Get("page"))
	number = max(number, 1)
	header := http.Header{}
	if number*size < len(items) {
		query.Set("page", strconv.Itoa(number+1))
		header.Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, s.URL, c.URL.Path, query.Encode()))
	}
	rendered := []object{}
	for _, item := range items[min(len(items), (number-1)*size):min(len(items), number*size)] {
		rendered = append(rendered, render(item))
	}
	return rendered, header
}

func list[T any](s *Server, c call, items []T, render func(T) object) answer {
	rendered, header := page(s, c, items, render)
	return answer{http.StatusOK, rendered, header}
}

func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func (s *Server) nextID() int64 {
	s.lastID++
	return 1000 + s.lastID
}

// Fault is a failure to answer one coming request with.
type Fault struct {
	// Method, if set, makes the fault wait for a request of that method.
	Method  string
	Status  int
	Message string
	Header  http.Header
	// AfterActing carries the request out first, as when only the reply is lost.
	AfterActing bool
}

// PrimaryLimit is the hourly rate limit, spent until reset.
func PrimaryLimit(reset time.Time) Fault {
	return Fault{Status: http.StatusForbidden, Message: "API rate limit exceeded for installation", Header: http.Header{
		"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {strconv.FormatInt(reset.Unix(), 10)},
	}}
}

// SecondaryLimit asks for a pause of so many seconds.
func SecondaryLimit(seconds int) Fault {
	return Fault{Status: http.StatusTooManyRequests, Message: "You have exceeded a secondary rate limit", Header: http.Header{
		"Retry-After": {strconv.Itoa(seconds)},
	}}
}

// Inject queues faults. Each is used once.
func (s *Server) Inject(faults ...Fault) {
	defer s.lock()()
	s.faults = append(s.faults, faults...)
}

func (s *Server) takeFault(r *http.Request) (Fault, bool) {
	if len(s.faults) == 0 || s.faults[0].Method != "" && s.faults[0].Method != r.Method {
		return Fault{}, false
	}
	fault := s.faults[0]
	s.faults = s.faults[1:]
	return fault, true
}

func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

// Configure replaces the settings.
func (s *Server) Configure(settings Settings) {
	defer s.lock()()
	s.settings = settings
}

// Exchanges returns the API's traffic so far.
func (s *Server) Exchanges() []Exchange {
	defer s.lock()()
	return slices.Clone(s.exchanges)
}

// Routes lists the REST operations served, as the OpenAPI description names them.
func (s *Server) Routes() []string { return slices.Sorted(slices.Values(s.routes)) }
