package web

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/bloom/action/dynprompt"
)

func TestOnlyThisMachinesOwnPageIsAnswered(t *testing.T) {
	handler := refuseOtherSites(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }))
	for _, test := range []struct {
		method, host, origin, contentType string
		status                            int
	}{
		{http.MethodGet, "LOCALHOST:3000", "", "", http.StatusNoContent},
		{http.MethodGet, "[::1]:3000", "", "", http.StatusNoContent},
		{http.MethodGet, "localhost.example.test:3000", "", "", http.StatusForbidden},
		{http.MethodPost, "localhost:3000", "http://localhost:3000", "application/json; charset=utf-8", http.StatusNoContent},
		{http.MethodPost, "localhost:3000", "http://localhost:3001", "application/json", http.StatusForbidden},
		{http.MethodPost, "localhost:3000", "null", "application/json", http.StatusForbidden},
		{http.MethodPost, "localhost:3000", "", "text/plain", http.StatusUnsupportedMediaType},
	} {
		request, response := httptest.NewRequest(test.method, "/", nil), httptest.NewRecorder()
		request.Host, request.Header = test.host, http.Header{"Origin": {test.origin}, "Content-Type": {test.contentType}}
		if handler.ServeHTTP(response, request); response.Code != test.status {
			t.Errorf("%+v gives %d", test, response.Code)
		}
	}
}

func TestEachKindOfMistakeHasItsStatus(t *testing.T) {
	type message struct{ Text string }
	for _, test := range []struct {
		name, query, body string
		failure           error
		status            int
	}{
		{name: "no body", status: http.StatusOK},
		{name: "a mistyped field", body: `{"txet": "x"}`, status: http.StatusBadRequest},
		{name: "a body that is too large", body: `{"text": "` + strings.Repeat("x", largestBody) + `"}`, status: http.StatusBadRequest},
		{name: "a number below 1", query: "?version=0", status: http.StatusBadRequest},
		{name: "a missing prompt", failure: fmt.Errorf("read: %w", dynprompt.ErrNotFound), status: http.StatusNotFound},
		{name: "a refusal", failure: errors.New("it is done"), status: http.StatusConflict},
	} {
		response := httptest.NewRecorder()
		reply(func(r *http.Request) (message, error) {
			_, queryErr := ordinal(r, "version")
			sent, bodyErr := body[message](r)
			return sent, errors.Join(queryErr, bodyErr, test.failure)
		})(response, httptest.NewRequest(http.MethodPost, "/"+test.query, strings.NewReader(test.body)))
		if response.Code != test.status {
			t.Errorf("%s gives %d: %.100s", test.name, response.Code, response.Body)
		}
	}
}
