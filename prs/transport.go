package prs

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

const (
	maxTries       = 4
	requestTimeout = time.Minute
	maxReply       = 64 << 20
	maxCached      = 32 << 20
)

// firstPause doubles with each retry.
var firstPause = 500 * time.Millisecond

// transport signs requests, retries them, respects rate limits, and asks
// conditionally for what it has read before, which GitHub does not count.
type transport struct {
	api     *url.URL
	token   string
	maxWait time.Duration

	mu           sync.Mutex
	limitedUntil time.Time
	tokenExpiry  time.Time
	cache        map[string]reply
	cached       int
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

func newTransport(api *url.URL, token string, maxWait time.Duration) *transport {
	return &transport{api: api, token: token, maxWait: maxWait, cache: map[string]reply{}}
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	if request.Body != nil {
		defer request.Body.Close()
	}
	for try := 0; ; try++ {
		if err := t.waitForLimit(ctx); err != nil {
			return nil, err
		}
		r, err := t.send(request)
		last := try == maxTries-1
		if err == nil {
			if until, rejected := t.noteLimit(r, try); rejected && last {
				return nil, &RateLimitError{Until: until}
			} else if rejected {
				continue
			}
			if r.status < http.StatusInternalServerError {
				return r.response(request), nil
			}
			err = fmt.Errorf("HTTP %d", r.status)
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		// A POST may have taken effect: only its caller can look before trying again.
		if last || request.Method == http.MethodPost {
			return nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
		}
		if err := sleep(ctx, firstPause<<try); err != nil {
			return nil, err
		}
	}
}

func (t *transport) send(original *http.Request) (r reply, err error) {
	ctx, cancel := context.WithTimeout(original.Context(), requestTimeout)
	defer cancel()
	request := original.Clone(ctx)
	if original.GetBody != nil {
		if request.Body, err = original.GetBody(); err != nil {
			return r, err
		}
	}
	// A redirect to another host gets no token.
	if request.URL.Scheme == t.api.Scheme && request.URL.Host == t.api.Host {
		request.Header.Set("Authorization", "Bearer "+t.token)
	}
	key := request.Method + request.URL.String()
	t.mu.Lock()
	known, isKnown := t.cache[key]
	t.mu.Unlock()
	if isKnown {
		request.Header.Set("If-None-Match", known.header.Get("ETag"))
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return r, err
	}
	defer response.Body.Close()
	t.noteExpiry(response.Header)
	if response.StatusCode == http.StatusNotModified && isKnown {
		return known, nil
	}
	r = reply{status: response.StatusCode, header: response.Header}
	if r.body, err = io.ReadAll(io.LimitReader(response.Body, maxReply)); err != nil {
		return r, err
	}
	// A full page can stay the same while a next one appears, so its links cannot be kept.
	if request.Method == http.MethodGet && r.status == http.StatusOK && r.header.Get("ETag") != "" && !fullPage(r.body) {
		t.remember(key, r)
	}
	return r, nil
}

// noteExpiry records when the token ends. GitHub writes the zone as UTC or as an offset.
// For fine-grained tokens it has been known to send the present time instead, so that is ignored.
func (t *transport) noteExpiry(header http.Header) {
	sent, _ := http.ParseTime(header.Get("Date"))
	for _, layout := range []string{"2006-01-02 15:04:05 UTC", "2006-01-02 15:04:05 -0700"} {
		if expiry, err := time.Parse(layout, header.Get("GitHub-Authentication-Token-Expiration")); err == nil && expiry.Sub(sent) > 5*time.Second {
			t.mu.Lock()
			t.tokenExpiry = expiry
			t.mu.Unlock()
		}
	}
}

func (t *transport) remember(key string, r reply) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cached += len(r.body); t.cached > maxCached {
		t.cache, t.cached = map[string]reply{}, len(r.body)
	}
	r.header = withoutLimits(r.header)
	t.cache[key] = r
}

// noteLimit records when the next request may go, and reports whether this one was turned away.
func (t *transport) noteLimit(r reply, try int) (until time.Time, rejected bool) {
	spent := r.header.Get("X-RateLimit-Remaining") == "0"
	after, err := strconv.Atoi(r.header.Get("Retry-After"))
	told := err == nil
	rejected = r.status == http.StatusTooManyRequests ||
		r.status == http.StatusForbidden && (spent || told || bytes.Contains(bytes.ToLower(r.body), []byte("rate limit")))
	reset, _ := strconv.ParseInt(r.header.Get("X-RateLimit-Reset"), 10, 64)
	switch now := time.Now(); {
	case rejected && told:
		until = now.Add(time.Duration(after) * time.Second)
	case spent && reset > 0:
		until = time.Unix(reset, 0)
		if serverNow, err := http.ParseTime(r.header.Get("Date")); err == nil {
			until = now.Add(until.Sub(serverNow)) // the clocks may differ
		}
	case rejected:
		until = now.Add(time.Minute << try)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if until.After(t.limitedUntil) {
		t.limitedUntil = until
	}
	return until, rejected
}

func (t *transport) waitForLimit(ctx context.Context) error {
	t.mu.Lock()
	until := t.limitedUntil
	t.mu.Unlock()
	wait := time.Until(until)
	if wait > max(0, t.maxWait) {
		return &RateLimitError{Until: until}
	}
	return sleep(ctx, wait)
}

func (r reply) response(request *http.Request) *http.Response {
	return &http.Response{
		StatusCode: r.status, Status: fmt.Sprint(r.status, " ", http.StatusText(r.status)), Header: withoutLimits(r.header),
		Body: io.NopCloser(bytes.NewReader(r.body)), ContentLength: int64(len(r.body)), Request: request,
	}
}

// withoutLimits keeps go-github from refusing calls by a reckoning of its own.
func withoutLimits(header http.Header) http.Header {
	header = header.Clone()
	header.Del("X-RateLimit-Remaining")
	header.Del("X-RateLimit-Reset")
	return header
}

func fullPage(body []byte) bool { return gjson.GetBytes(body, "#").Int() >= pageSize }

func sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return nil
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
