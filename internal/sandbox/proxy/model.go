package proxy

import (
	"net/http"
	"net/http/httputil"
	"net/url"
	"path"
	"strings"
)

// keyHeaders are where providers take a key. It goes nowhere else, since a server might repeat what it finds there.
var keyHeaders = []string{"Authorization", "X-Api-Key", "X-Goog-Api-Key", "Api-Key"}

// Keys has, for each placeholder, a function that returns the real key as it is now.
type Keys map[string]func() string

// Model passes requests on to a model's provider, and to nobody else.
func Model(provider *url.URL, keys Keys) http.Handler {
	forward := &httputil.ReverseProxy{
		FlushInterval: -1, ErrorLog: quiet(),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: provider.Scheme, Host: provider.Host})
			for _, name := range keyHeaders {
				for placeholder, key := range keys {
					if value := r.In.Header.Get(name); strings.Contains(value, placeholder) {
						r.Out.Header.Set(name, strings.Replace(value, placeholder, key(), 1))
					}
				}
			}
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, "Bloom cannot reach the model: "+err.Error(), http.StatusBadGateway)
		},
	}
	within := strings.TrimSuffix(provider.Path, "/") + "/"
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The answer to TRACE is the request, with its key.
		if r.Method == http.MethodTrace || !strings.HasPrefix(path.Clean(r.URL.Path)+"/", within) {
			http.Error(w, "Bloom's sandbox passes on only requests for the model.", http.StatusForbidden)
			return
		}
		forward.ServeHTTP(w, r)
	})
}
