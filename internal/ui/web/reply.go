package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/bloom/action/dynprompt"
)

const largestBody = 1 << 20

type problem struct {
	Error string `json:"error"`
}

// A statusError is an error that has its own HTTP status.
type statusError struct {
	status int
	error
}

// reply makes a handler of a function that returns a value to send as JSON.
func reply[T any](handle func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, largestBody)
		value, err := handle(r)
		if err != nil {
			writeJSON(w, statusOf(err), problem{err.Error()})
			return
		}
		writeJSON(w, http.StatusOK, value)
	}
}

// onPlan is [reply] for a request about one plan. A POST goes on if its client leaves, so that a reload cuts nothing short.
func onPlan[T any](s *site, handle func(api, *http.Request) (T, error)) http.HandlerFunc {
	return reply(func(r *http.Request) (value T, err error) {
		if r.Method == http.MethodPost {
			r = r.WithContext(s.serving)
		}
		p, err := s.planOf(r)
		if err != nil {
			return value, err
		}
		return handle(api{s, p}, r)
	})
}

// steering is [onPlan] for a request that changes the plan. The header Bloom-Queued
// says that the change has not left this clone, since the remote cannot be reached.
func steering[T any](s *site, handle func(api, *http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		onPlan(s, func(a api, r *http.Request) (T, error) {
			value, err := handle(a, r)
			if err == nil && a.project.Offline() {
				w.Header().Set("Bloom-Queued", "true")
			}
			return value, err
		})(w, r)
	}
}

// stream returns a function that sends values as server-sent events of a name, unless nothing has changed.
func stream[T any](w http.ResponseWriter, name string) func(T, error) {
	w.Header().Set("Content-Type", "text/event-stream")
	var last []byte
	return func(value T, err error) {
		event := name
		data, _ := json.Marshal(value) // Plain data always encodes.
		if err != nil {
			event = "problem"
			data, _ = json.Marshal(problem{err.Error()})
		}
		if !bytes.Equal(data, last) {
			last = data
			fmt.Fprintf(w, "retry: 1000\nevent: %s\ndata: %s\n\n", event, data)
			_ = http.NewResponseController(w).Flush() // When the client has gone, the context ends.
		}
	}
}

func statusOf(err error) int {
	if known, ok := errors.AsType[statusError](err); ok {
		return known.status
	}
	if errors.Is(err, dynprompt.ErrNotFound) {
		return http.StatusNotFound
	}
	return http.StatusConflict
}

func writeJSON[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // Encode fails only when the client has gone.
}

// body decodes a request's JSON. An empty one is the zero value.
func body[T any](r *http.Request) (value T, err error) {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&value); err != nil && !errors.Is(err, io.EOF) {
		return value, statusError{http.StatusBadRequest, fmt.Errorf("the request's body: %w", err)}
	}
	return value, nil
}

// ordinal reads a query parameter that counts from 1, and takes its absence for 0.
func ordinal(r *http.Request, name string) (int, error) {
	text := r.URL.Query().Get(name)
	n, err := strconv.Atoi(text)
	if text != "" && (err != nil || n < 1) {
		return 0, statusError{http.StatusBadRequest, fmt.Errorf("%s is a number from 1, not %q", name, text)}
	}
	return n, nil
}
