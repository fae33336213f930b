// Package mockmodel is a scripted stand-in for a model's API, for driving real
// agent CLIs offline. It speaks Anthropic Messages, OpenAI Responses, OpenAI
// Chat Completions and Gemini.
//
// The script is the directive lines of the latest user message that has any,
// or what Server.Script makes of the conversation. Each reply plays one:
//
//	RUN: command          call the CLI's shell tool
//	TOOL: name {"a": 1}   call the tool whose name ends so, such as an MCP tool
//	FAIL: 429             answer with that HTTP status, to every retry too
//	SAY: text             end the turn with that text
//
// After the last directive the turn ends with Done.
package mockmodel

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Drop is the fault that closes the connection with no answer.
const Drop = -1

// Done is the text that ends a turn.
const Done = "MOCK DONE"

// Every reply reports the same usage.
const (
	tokensIn       = 100
	tokensOut      = 20
	TokensPerReply = tokensIn + tokensOut
)

// Request is an entry in the server's log.
type Request struct {
	Model    string
	Messages []Message
	Tools    []string
	Status   int
	// Key is the one that the request came with, in whichever header its dialect has for that.
	Key string
}

// Message is one part of a conversation. Role is system, user, assistant or tool.
type Message struct{ Role, Text string }

// Contains reports whether a message of the role holds the text.
func (r Request) Contains(role, text string) bool {
	return slices.ContainsFunc(r.Messages, func(m Message) bool { return m.Role == role && strings.Contains(m.Text, text) })
}

// WeeklyLimit is the fault of a Claude subscription whose limit ends in four days.
const WeeklyLimit = -2

// Server is a running model on loopback.
type Server struct {
	URL string
	// Script, if set before the first request, rewrites each user message
	// before its directives are read. It lets a test react to a real prompt.
	Script func(prompt string) string

	// Fault, if set before the first request, can fail a request whatever the script says. It gets the number
	// of earlier requests, and returns an HTTP status, Drop, WeeklyLimit, or 0 for no fault.
	Fault func(earlier int) int

	// Accepts, if set before the first request, says which keys are good. Others get a 401.
	Accepts func(key string) bool
	// Wording, if set before the first request, is the message of every failure.
	Wording string

	mu  sync.Mutex
	log []Request
}

// Start starts a server that lives as long as the test.
func Start(t testing.TB) *Server {
	s := &Server{}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Requests returns the log so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.log)
}

func keyOf(r *http.Request) string {
	return cmp.Or(r.Header.Get("X-Api-Key"), r.Header.Get("X-Goog-Api-Key"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	path := r.URL.Path
	speak := dialectFor(path)
	switch {
	case r.Method != http.MethodPost:
		fmt.Fprint(w, `{"object":"list","data":[],"models":[]}`)
		return
	case strings.HasSuffix(path, "/count_tokens"), strings.HasSuffix(path, ":countTokens"):
		fmt.Fprintf(w, `{"input_tokens":%d,"totalTokens":%[1]d}`, tokensIn)
		return
	case speak == nil:
		http.NotFound(w, r)
		return
	}
	c, err := readConversation(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	next := c.next(s.Script)
	s.mu.Lock()
	if s.Fault != nil {
		next.status = cmp.Or(s.Fault(len(s.log)), next.status)
	}
	if s.Accepts != nil && !s.Accepts(keyOf(r)) {
		next.status = http.StatusUnauthorized
	}
	s.log = append(s.log, Request{Model: c.model, Messages: c.messages, Tools: c.toolNames(), Status: next.status, Key: keyOf(r)})
	s.mu.Unlock()

	if next.status == Drop {
		panic(http.ErrAbortHandler)
	}
	if next.status == WeeklyLimit {
		w.Header().Set("anthropic-ratelimit-unified-status", "rejected")
		w.Header().Set("anthropic-ratelimit-unified-representative-claim", "seven_day")
		w.Header().Set("anthropic-ratelimit-unified-reset", fmt.Sprint(time.Now().Add(4*24*time.Hour).Unix()))
		next.status = http.StatusTooManyRequests
	}
	if next.status != http.StatusOK {
		w.WriteHeader(next.status)
		fmt.Fprint(w, failure(next.status, s.Wording, strings.Contains(path, "Content")))
		return
	}
	whole, events := speak(c.model, next)
	if !c.stream {
		fmt.Fprint(w, whole)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		var head struct{ Type string }
		if json.Unmarshal([]byte(event), &head) == nil && head.Type != "" {
			fmt.Fprintf(w, "event: %s\n", head.Type)
		}
		fmt.Fprintf(w, "data: %s\n\n", event)
	}
}
