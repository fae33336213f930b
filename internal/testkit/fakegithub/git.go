package fakegithub

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

func gitEnv() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_AUTHOR_NAME=GitHub", "GIT_AUTHOR_EMAIL=noreply@example.com",
		"GIT_COMMITTER_NAME=GitHub", "GIT_COMMITTER_EMAIL=noreply@example.com",
	}
}

func (s *Server) git(args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env, cmd.Stderr = s.Dir, gitEnv(), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// mustGit may run in a handler, so it marks the test failed and goes on.
func (s *Server) mustGit(args ...string) string {
	out, err := s.git(args...)
	if err != nil {
		s.t.Error(err)
	}
	return out
}

// tip returns the commit of a branch, or "".
func (s *Server) tip(branch string) string {
	sha, _ := os.ReadFile(filepath.Join(s.Dir, "refs", "heads", branch)) // Nothing packs the refs here.
	return strings.TrimSpace(string(sha))
}

func (s *Server) contains(tip, commit string) bool {
	_, err := s.git("merge-base", "--is-ancestor", commit, tip)
	return err == nil
}

func (s *Server) serveGit(w http.ResponseWriter, r *http.Request) {
	pushing := strings.Contains(r.URL.String(), "git-receive-pack")
	if len(r.Header.Values("Authorization")) > 1 {
		http.Error(w, `Duplicate header: "Authorization"`, http.StatusBadRequest)
		return
	}
	if pushing && !s.mayPush(r) {
		w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
		http.Error(w, "Invalid username or token.", http.StatusUnauthorized)
		return
	}
	if pushing && r.Method == http.MethodPost {
		s.pushes.Add(1)
	}
	program, err := exec.LookPath("git")
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	// CGI cannot take the chunked bodies of large pushes.
	body, _ := io.ReadAll(r.Body)
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	backend := cgi.Handler{
		Path: program, Args: []string{"http-backend"}, Root: "/" + Repository + ".git",
		Env: slices.Concat(gitEnv(), s.hookEnv(), []string{"GIT_PROJECT_ROOT=" + s.Dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=" + Bot}),
	}
	backend.ServeHTTP(w, r)
}

func (s *Server) mayPush(r *http.Request) bool {
	defer s.lock()()
	_, password, _ := r.BasicAuth()
	return password == Token && !s.tokenExpired() && !s.denies("contents:write")
}

func (s *Server) createRef(c call) answer {
	ref, sha := gjson.GetBytes(c.body, "ref").String(), gjson.GetBytes(c.body, "sha").String()
	if _, err := s.git("update-ref", "--", ref, sha+"^{commit}", ""); err != nil {
		return answer{status: http.StatusUnprocessableEntity, body: "Object does not exist"}
	}
	return answer{status: http.StatusCreated, body: object{"ref": ref, "node_id": "REF", "url": s.URL, "object": object{"type": "commit", "sha": sha, "url": s.URL}}}
}

// Pushes counts the pushes over HTTP so far.
func (s *Server) Pushes() int { return int(s.pushes.Load()) }

// land moves the base as the method would, and returns its new commit.
func (s *Server) land(p *issue, method, message string) (commit string, err error) {
	base := s.tip(p.Base)
	switch method {
	case "merge":
		commit, err = s.mergeCommit(message, base, p.HeadSHA)
	case "squash":
		commit, err = s.mergeCommit(message, base, p.HeadSHA)
		if err == nil {
			commit, err = s.git("commit-tree", commit+"^{tree}", "-p", base, "-m", message)
		}
	case "rebase":
		commit, err = s.rebase(p.HeadSHA, base)
	default:
		err = fmt.Errorf("no merge method %q", method)
	}
	if err != nil {
		return "", err
	}
	_, err = s.git("update-ref", "refs/heads/"+p.Base, commit, base)
	return commit, err
}

func (s *Server) mergeCommit(message, first, second string) (string, error) {
	tree, err := s.git("merge-tree", "--write-tree", first, second)
	if err != nil {
		return "", err
	}
	return s.git("commit-tree", tree, "-p", first, "-p", second, "-m", message)
}

// rebase replays the commits of head on onto. Like GitHub, it makes new commits even where it could fast-forward.
func (s *Server) rebase(head, onto string) (string, error) {
	dir := s.t.TempDir()
	s.mustGit("worktree", "add", "-q", "--detach", dir, head)
	defer s.mustGit("worktree", "remove", "--force", dir)
	if _, err := s.git("-C", dir, "rebase", "-q", "--force-rebase", "--keep-empty", onto); err != nil {
		return "", err
	}
	return s.git("-C", dir, "rev-parse", "HEAD")
}
