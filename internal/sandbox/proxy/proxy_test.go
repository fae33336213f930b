package proxy

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/bloom/action/internal/sandbox/hosts"
)

func answerOf(client *http.Client, request *http.Request) string {
	response, err := client.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", string(body))
}

func mustParse(t *testing.T, address string) *url.URL {
	t.Helper()
	u, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	return u
}

func TestOnlyAllowedServersAreReached(t *testing.T) {
	hello := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") })
	plain, secure, unlisted := httptest.NewServer(hello), httptest.NewTLSServer(hello), httptest.NewServer(hello)
	defer plain.Close()
	defer secure.Close()
	defer unlisted.Close()
	rules, refused := hosts.Rules{hosts.OfURL(mustParse(t, plain.URL)), hosts.OfURL(mustParse(t, secure.URL))}, make(chan hosts.Rule, 2)
	proxy := httptest.NewServer(&Proxy{Rules: func() hosts.Rules { return rules }, Refused: func(r hosts.Rule) { refused <- r }})
	defer proxy.Close()
	trust := secure.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs
	client := &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(mustParse(t, proxy.URL)), TLSClientConfig: &tls.Config{RootCAs: trust}, DisableKeepAlives: true}}
	address := unlisted.Listener.Addr().String()
	for target, want := range map[string]string{plain.URL: "200 hello", secure.URL: "200 hello", unlisted.URL: "403 Bloom's sandbox does not allow " + address, "https://" + address: "Forbidden"} {
		if got := answerOf(client, &http.Request{URL: mustParse(t, target)}); !strings.Contains(got, want) {
			t.Errorf("%s: %s", target, got)
		}
	}
	if len(refused) != 2 || (<-refused).String() != address {
		t.Error("the two refusals were not reported")
	}

	// The same proxy stands in for one that the user's network requires.
	conn, err := connectThrough(t.Context(), mustParse(t, proxy.URL), plain.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprint(conn, "GET / HTTP/1.0\r\n\r\n")
	if got, _ := io.ReadAll(conn); !strings.HasSuffix(string(got), "hello") {
		t.Errorf("through another proxy: %q", got)
	}
}

func TestTheKeyGoesOnlyIntoTheHeaderAndOnlyToTheModel(t *testing.T) {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.URL, " ", r.Header.Get("Authorization"), " ", r.Header.Get("X-Note"))
	}))
	defer provider.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	Serve(t.Context(), listener, Model(mustParse(t, provider.URL+"/v1"), Keys{"fake": func() string { return "real" }}))
	for call, want := range map[string]string{"POST /v1/chat?k=fake": "200 /v1/chat?k=fake Bearer real fake", "GET /admin": "403", "GET /v1/../admin": "403", "TRACE /v1/chat": "403"} {
		method, path, _ := strings.Cut(call, " ")
		request := &http.Request{Method: method, URL: mustParse(t, "http://"+listener.Addr().String()+path), Header: http.Header{"Authorization": {"Bearer fake"}, "X-Note": {"fake"}}}
		if got := answerOf(http.DefaultClient, request); !strings.HasPrefix(got, want) {
			t.Errorf("%s: %s", call, got)
		}
	}
}
