package fakegithub

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"strings"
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
	sha, _ := s.git("rev-parse", "--verify", "-q", "refs/heads/"+branch)
	return sha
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
	if _, password, _ := r.BasicAuth(); pushing && password != Token {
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
		Env: append(gitEnv(), "GIT_PROJECT_ROOT="+s.Dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER="+Bot),
	}
	backend.ServeHTTP(w, r)
}

// Pushes counts the pushes over HTTP so far.
func (s *Server) Pushes() int { return int(s.pushes.Load()) }

// land moves the base as the method would, and returns its new commit.
func (s *Server) land(p *issue, method, message string) (string, error) {
	base := s.tip(p.Base)
	tree, err := s.git("merge-tree", "--write-tree", base, p.HeadSHA)
	if err != nil {
		return "", err
	}
	var commit string
	switch method {
	case "merge":
		commit = s.mustGit("commit-tree", tree, "-p", base, "-p", p.HeadSHA, "-m", message)
	case "squash":
		commit = s.mustGit("commit-tree", tree, "-p", base, "-m", message)
	case "rebase":
		commit = base
		for original := range strings.FieldsSeq(s.mustGit("rev-list", "--reverse", "--no-merges", base+".."+p.HeadSHA)) {
			if tree, err = s.git("merge-tree", "--write-tree", base, original); err != nil {
				return "", err
			}
			commit = s.mustGit("commit-tree", tree, "-p", commit, "-m", s.mustGit("log", "-1", "--format=%B", original))
		}
	default:
		return "", fmt.Errorf("no merge method %q", method)
	}
	_, err = s.git("update-ref", "refs/heads/"+p.Base, commit, base)
	return commit, err
}
