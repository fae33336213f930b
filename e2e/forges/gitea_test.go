//go:build e2e

package forges_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/bloom/action/e2e/kit"
	"github.com/bloom/action/internal/testkit/forgetest"
	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/prs"
)

const (
	password = "not-a-secret-1"
	repo     = "/repos/acme/app"
)

type gitea struct {
	*kit.User
	t    *testing.T
	host string
	// server is the running Gitea.
	server *exec.Cmd
}

// withRepository starts a Gitea with the users and the empty repository, and returns its address and a token. Agents may write to $OUT, which is ~/out.
func withRepository(t *testing.T) (g *gitea, remote, token string) {
	t.Parallel()
	g = startGitea(t)
	g.Write("out/.keep", "")
	g.Env = append(g.Env, scratch.Markers(g.Path("out"))...)
	for _, login := range []string{forgetest.Writer, forgetest.OtherWriter, forgetest.Stranger} {
		g.api("acme", "POST /admin/users", `{"username":%q,"email":"%[1]s@example.com","password":%q,"must_change_password":false}`, login, password)
	}
	g.api("acme", "POST /user/repos", `{"name":"app","default_branch":"main"}`)
	for _, login := range []string{forgetest.Writer, forgetest.OtherWriter} {
		g.api("acme", "PUT "+repo+"/collaborators/"+login, `{"permission":"write"}`)
	}
	// Gitea starts itself anew for each ref that is pushed, only to guard refs/pull/*. Its other hooks enforce the rules of branches.
	if err := os.Remove(g.Path("data/gitea-repositories/acme/app.git/hooks/update.d/gitea")); err != nil {
		t.Fatal(err)
	}
	token = g.api("acme", "POST /users/acme/tokens", `{"name":"bloom","scopes":["write:repository","write:issue"]}`).Get("sha1").String()
	return g, "http://acme:" + password + "@" + g.host + "/acme/app.git", token
}

func TestGitea(t *testing.T) {
	g, remote, token := withRepository(t)
	forgetest.Run(t, g.site(remote, token))

	// A writer's token sees part of the rules, and may not ask about other people. A reader's may not merge.
	for login, denied := range map[string][]prs.Need{forgetest.Writer: {prs.NeedWriters}, forgetest.Stranger: {prs.NeedMerge, prs.NeedWriters}} {
		token := g.api(login, "POST /users/"+login+"/tokens", `{"name":"bloom","scopes":["write:repository","write:issue"]}`).Get("sha1").String()
		client := g.site(remote, token).Forge
		if rules, err := client.Rules(t.Context(), "main"); !rules.Partial || rules.Approvals != 1 || !rules.PullRequest {
			t.Errorf("%s sees %+v (%v)", login, rules, err)
		}
		results, err := client.TryToken(t.Context(), prs.Trial{Branch: "main"})
		if err != nil {
			t.Fatal(err)
		}
		for _, access := range results {
			if errors.Is(access.Err, prs.ErrDenied) != slices.Contains(denied, access.Need) {
				t.Errorf("%s, %s: %v", login, access.Need, access.Err)
			}
		}
	}
}

func (g *gitea) site(remote, token string) forgetest.Site {
	forge, err := prs.Open(g.t.Context(), remote, prs.Settings{Kind: prs.Gitea, Token: token})
	if err != nil {
		g.t.Fatal(err)
	}
	pull := func(method string, number int) string { return fmt.Sprintf("%s %s/pulls/%d", method, repo, number) }
	return forgetest.Site{
		Forge: forge, PushURL: remote,
		Reopen: func(number int) error {
			_, err := g.try("acme", pull("PATCH", number), `{"state":"open"}`)
			return err
		},
		Retarget: func(number int, base string) { g.api("acme", pull("PATCH", number), `{"base":%q}`, base) },
		DeleteBranch: func(number int) {
			g.api("acme", "DELETE "+repo+"/branches/"+g.api("acme", pull("GET", number), "").Get("head.label").String(), "")
		},
		UpdateBranch: func(number int, method string) error {
			_, err := g.try("acme", pull("POST", number)+"/update?style="+method, "")
			return err
		},
		Merge: func(number int, method string) (err error) {
			for range 30 { // Gitea checks a pull request again after every push.
				_, err = g.try("acme", pull("POST", number)+"/merge", `{"Do":%q}`, method)
				if err == nil || !strings.Contains(err.Error(), "try again later") {
					break
				}
				time.Sleep(300 * time.Millisecond)
			}
			return err
		},
		Protect: func() {
			g.api("acme", "POST "+repo+"/branch_protections",
				`{"rule_name":"ma*","required_approvals":1,"block_on_outdated_branch":true,"enable_status_check":true,"status_check_contexts":["test"]}`)
		},
		Comment: func(number int, login, body string) {
			g.api(login, fmt.Sprintf("POST %s/issues/%d/comments", repo, number), `{"body":%q}`, body)
		},
		Review: func(number int, login string, approve bool, path, body string) {
			route := fmt.Sprintf("POST %s/pulls/%d/reviews", repo, number)
			event, comments := "REQUEST_CHANGES", ""
			if approve {
				event = "APPROVED"
			}
			if path != "" {
				comments = fmt.Sprintf(`{"path":%q,"new_position":1,"body":%q}`, path, body)
			}
			g.api(login, route, `{"event":%q,"body":%q,"comments":[%s]}`, event, body, comments)
		},
		SetStatus: func(sha, name, state, description string) {
			g.api("acme", "POST "+repo+"/statuses/"+sha, `{"context":%q,"state":%q,"description":%q}`, name, state, description)
		},
		Close: func(number int) { g.api("acme", fmt.Sprintf("PATCH %s/pulls/%d", repo, number), `{"state":"closed"}`) },
		AllowOnly: func(method prs.MergeMethod) {
			g.api("acme", "PATCH "+repo, `{"has_pull_requests":true,"allow_merge_commits":%t,"allow_squash_merge":%t,"allow_rebase":%t}`,
				method == prs.MergeCommit, method == prs.Squash, method == prs.Rebase)
		},
		Dispatched:  func() int { return int(g.api("acme", "GET "+repo+"/actions/runs", "").Get("total_count").Int()) },
		AfterPushes: func() { time.Sleep(300 * time.Millisecond) },
	}
}

func startGitea(t *testing.T) *gitea {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	g := &gitea{User: kit.NewUser(t), t: t, host: listener.Addr().String()}
	listener.Close()
	_, port, _ := net.SplitHostPort(g.host)
	g.Install(kit.Tool(t, "gitea/bin/gitea"))
	g.Env = append(g.Env, "GITEA_WORK_DIR="+g.Home, "GITEA_CUSTOM="+g.Path("custom"), "USER=gitea")
	g.Write("custom/conf/app.ini", `
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = `+port+`
ROOT_URL = http://`+g.host+`/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1000$16
[queue]
TYPE = channel
; Under load a channel can count a pull request as queued for good, and it then never becomes mergeable.
[queue.pr_patch_checker]
TYPE = level
[api]
MAX_RESPONSE_ITEMS = 2
[cron.update_checker]
ENABLED = false
`)
	g.Run(g.Home, "gitea", "migrate")
	g.Run(g.Home, "gitea", "admin", "user", "create", "--admin", "--username", "acme", "--password", password,
		"--email", "acme@example.com", "--must-change-password=false")
	g.serve()
	return g
}

// restartWith adds to Gitea's configuration.
func (g *gitea) restartWith(config string) {
	_ = g.server.Process.Kill()
	_ = g.server.Wait()
	g.Write("custom/conf/app.ini", g.Run(g.Home, "cat", "custom/conf/app.ini")+"\n"+config)
	g.serve()
}

func (g *gitea) serve() {
	t, server := g.t, g.Command(g.Home, "gitea", "web")
	g.server = server
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // the test's context has ended it
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		connection, err := net.Dial("tcp", g.host)
		if err == nil {
			connection.Close()
			return
		}
		if time.Now().After(deadline) {
			t.Fatal("Gitea did not start: ", err)
		}
	}
}

// api calls a route such as "GET /user" as the user, with a formatted body.
func (g *gitea) api(login, route, format string, args ...any) gjson.Result {
	reply, err := g.try(login, route, format, args...)
	if err != nil {
		g.t.Error(err)
	}
	return reply
}

func (g *gitea) try(login, route, format string, args ...any) (gjson.Result, error) {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(g.t.Context(), method, "http://"+g.host+"/api/v1"+path, strings.NewReader(fmt.Sprintf(format, args...)))
	if err != nil {
		g.t.Fatal(err)
	}
	request.SetBasicAuth(login, password)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		g.t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s: %s: %s", route, response.Status, body)
	}
	return gjson.ParseBytes(body), err
}
