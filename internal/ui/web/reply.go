package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/bloom/action/dynprompt"
	"github.com/bloom/action/internal/project"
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

// steering is [reply] for a request that changes the plan. The header Bloom-Queued
// says that the change has not left this clone, since the remote cannot be reached.
func steering[T any](p *project.Project, handle func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		reply(func(r *http.Request) (T, error) {
			value, err := handle(r)
			if err == nil && p.Offline() {
				w.Header().Set("Bloom-Queued", "true")
			}
			return value, err
		})(w, r)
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
	_ = json.NewEncoder(w).Encode(value) // It fails only when the client has gone.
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
