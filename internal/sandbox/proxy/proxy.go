// Package proxy is a sandbox's only way to the network. It runs in the runner, on listeners that are inside the sandbox.
package proxy

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"path"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/bloom/action/internal/sandbox/hosts"
)

const dialTimeout = 30 * time.Second

// Proxy is an HTTP proxy that reaches only some hosts. It never looks into a tunnel.
type Proxy struct {
	// Rules returns what may be reached now.
	Rules func() hosts.Rules
	// Refused is told the rule that would have allowed a request.
	Refused func(hosts.Rule)
	// Admit, if set, can delay or refuse a tunnel to an allowed host. The tunnel ends with the context that it returns.
	Admit func(ctx context.Context, host string) (context.Context, error)
}

// refusal is a connection that the rules do not allow.
type refusal struct{ needs hosts.Rule }

func (r refusal) Error() string {
	return fmt.Sprintf("Bloom's sandbox does not allow %s. A person can add it to sandbox.hosts in the plan.", r.needs)
}

// quiet drops net/http's complaints, which are about clients that went away.
func quiet() *log.Logger { return log.New(io.Discard, "", 0) }

// Serve answers HTTP on a listener in the background, until ctx ends.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) {
	server := &http.Server{Handler: handler, ErrorLog: quiet(), ReadHeaderTimeout: time.Minute, BaseContext: func(net.Listener) context.Context { return ctx }}
	context.AfterFunc(ctx, func() { server.Close() })
	go server.Serve(listener) //nolint:errcheck // Serve returns only when the server is closed.
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	port, err := strconv.Atoi(cmp.Or(r.URL.Port(), "80"))
	rule := hosts.For(r.URL.Hostname(), port)
	switch {
	case err != nil || r.URL.Host == "" || r.Method != http.MethodConnect && r.URL.Scheme != "http":
		http.Error(w, "This is the proxy of Bloom's sandbox. It takes CONNECT, and http:// addresses.", http.StatusBadRequest)
	case !p.Rules().Allow(rule.Host, port):
		p.fail(w, r, refusal{rule})
	case r.Method == http.MethodConnect:
		p.tunnel(w, r)
	default:
		(&httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, Transport: p, ErrorHandler: p.fail, ErrorLog: quiet()}).ServeHTTP(w, r)
	}
}

// RoundTrip sends one request, through the user's own proxy if they have one, and else to no private address that the rules lack.
func (p *Proxy) RoundTrip(r *http.Request) (*http.Response, error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, DisableCompression: true}
	if via, _ := http.ProxyFromEnvironment(r); via == nil {
		transport.DialContext = p.dial
	}
	return transport.RoundTrip(r)
}

// Mirror serves the files below an address, and follows its redirects itself. A registry may keep
// its large files on a storage host, and allowing that host would allow uploads to anybody's bucket.
func (p *Proxy) Mirror(registry *url.URL) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, err := http.NewRequestWithContext(r.Context(), http.MethodGet, registry.JoinPath(path.Clean("/"+r.URL.EscapedPath())).String(), nil)
		if err != nil {
			p.fail(w, r, err)
			return
		}
		response, err := (&http.Client{Transport: p}).Do(request)
		if err != nil {
			p.fail(w, r, err)
			return
		}
		defer response.Body.Close()
		w.WriteHeader(response.StatusCode)
		if _, err := io.Copy(w, response.Body); err != nil {
			panic(http.ErrAbortHandler) // The client must not take a part of the file for the whole.
		}
	})
}

func (p *Proxy) fail(w http.ResponseWriter, _ *http.Request, err error) {
	if refused, ok := errors.AsType[refusal](err); ok {
		p.Refused(refused.needs)
		http.Error(w, refused.Error(), http.StatusForbidden)
		return
	}
	http.Error(w, err.Error(), http.StatusBadGateway)
}

// dial checks each address just before connecting to it, so that a name cannot change its answer after the check.
func (p *Proxy) dial(ctx context.Context, network, target string) (net.Conn, error) {
	host, _, _ := net.SplitHostPort(target) // Dialling reports a bad one.
	dialer := net.Dialer{Timeout: dialTimeout, Control: func(_, address string, _ syscall.RawConn) error {
		to, err := netip.ParseAddrPort(address)
		if err == nil && !p.Rules().AllowAddress(host, to) {
			return refusal{hosts.For(to.Addr().String(), int(to.Port()))}
		}
		return err
	}}
	return dialer.DialContext(ctx, network, target)
}

func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	if p.Admit != nil {
		admitted, err := p.Admit(ctx, strings.ToLower(r.URL.Hostname()))
		if err != nil {
			p.fail(w, r, err)
			return
		}
		defer context.AfterFunc(admitted, cancel)()
	}
	server, err := p.connect(ctx, r.URL.Host)
	if err != nil {
		p.fail(w, r, err)
		return
	}
	defer server.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	early, _ := buffered.Peek(buffered.Reader.Buffered()) // A client need not wait for the answer.
	_, clientErr := io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	if _, serverErr := server.Write(early); clientErr == nil && serverErr == nil {
		join(ctx, client, server)
	}
}

// connect opens a connection to a host and port, through the user's own proxy if they have one.
func (p *Proxy) connect(ctx context.Context, target string) (net.Conn, error) {
	via, err := http.ProxyFromEnvironment(&http.Request{URL: &url.URL{Scheme: "https", Host: target}})
	if err != nil {
		return nil, err
	}
	if via == nil {
		return p.dial(ctx, "tcp", target)
	}
	return connectThrough(ctx, via, target)
}

func connectThrough(ctx context.Context, via *url.URL, target string) (net.Conn, error) {
	if via.Scheme != "http" {
		return nil, fmt.Errorf("the sandbox can go through an http:// proxy, and HTTPS_PROXY names a %s:// one", via.Scheme)
	}
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), "80")))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target}, Host: target, Header: http.Header{}}
	if via.User != nil {
		password, _ := via.User.Password()
		request.SetBasicAuth(via.User.Username(), password)
		request.Header = http.Header{"Proxy-Authorization": request.Header["Authorization"]}
	}
	if err := request.Write(conn); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	// Reading a byte at a time leaves to the tunnel whatever the server says first.
	response, err := http.ReadResponse(bufio.NewReader(byteByByte{conn}), request) //nolint:bodyclose // The body is the tunnel.
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the proxy %s answered %s", via.Host, response.Status)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

type byteByByte struct{ io.Reader }

func (r byteByByte) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), 1)]) }

// Forward joins each connection to a listener with a new one to target, in the background, until ctx ends.
func Forward(ctx context.Context, listener net.Listener, target string) {
	context.AfterFunc(ctx, func() { listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer client.Close()
				if server, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", target); err == nil {
					defer server.Close()
					join(ctx, client, server)
				}
			}()
		}
	}()
}

// join copies both ways, until both sides have finished or ctx ends.
func join(ctx context.Context, a, b net.Conn) {
	defer context.AfterFunc(ctx, func() {
		a.Close()
		b.Close()
	})()
	var copying sync.WaitGroup
	for _, way := range [][2]net.Conn{{a, b}, {b, a}} {
		copying.Go(func() {
			_, _ = io.Copy(way[0], way[1]) // Either side learns of a failure when its connection ends.
			if tcp, ok := way[0].(*net.TCPConn); ok {
				_ = tcp.CloseWrite()
			}
		})
	}
	copying.Wait()
}
