package prs

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
)

// maxDownload is how much of a log's end is kept to search for its last error.
const maxDownload = 4 << 20

// download fetches the end of a log from a signed URL, with no token.
func download(ctx context.Context, url string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	// Not through a client, whose errors would quote the signature.
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", &refusal{response.StatusCode, "the log cannot be downloaded"}
	}
	var end tail
	if _, err := io.Copy(&end, response.Body); err != nil {
		return "", fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	return string(end), nil
}

type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	if *t = append(*t, p...); len(*t) > 2*maxDownload {
		*t = append((*t)[:0], (*t)[len(*t)-maxDownload:]...)
	}
	return len(p), nil
}

var decoration = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^\x{feff}?\d{4}-\d\d-\d\dT[\d:.]+Z |\x1b\[[\d;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]`)
})

// excerpt drops the clean-up that follows a job's last error, and its
// timestamps and colours, and keeps the end of what is left.
func excerpt(log string) string {
	if at := strings.LastIndex(log, "##[error]"); at >= 0 {
		line, _, _ := strings.Cut(log[at:], "\n")
		log = log[:at+len(line)]
	}
	log = strings.TrimSpace(decoration().ReplaceAllString(log[max(0, len(log)-8*maxLog):], ""))
	if len(log) <= maxLog {
		return log
	}
	const gap = "…\n"
	log = log[len(log)-maxLog+len(gap):]
	if _, whole, ok := strings.Cut(log, "\n"); ok {
		log = whole
	}
	return gap + strings.ToValidUTF8(log, "")
}
