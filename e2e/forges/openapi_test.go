//go:build e2e

// Package forges_test checks the forge clients against what is real: GitHub's
// OpenAPI description, and a running Gitea.
package forges_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/bloom/action/e2e/kit"
	"github.com/bloom/action/internal/testkit/fakegithub"
	"github.com/bloom/action/internal/testkit/forgetest"
)

func TestMain(m *testing.M) { kit.MainAsUser(m) }

func TestTheClientAndTheFakeSpeakGitHubsAPI(t *testing.T) {
	t.Parallel()
	hub := fakegithub.Start(t)
	forgetest.Run(t, forgetest.OnFake(t, hub))
	forgetest.RunActions(t, hub)
	forgetest.RunGitHub(t, hub)

	for _, edition := range []string{"api.github.com", "ghes-3.19"} {
		t.Run(edition, func(t *testing.T) {
			spec := loadSpec(t, edition)
			absent := func(route string) bool { return edition != "api.github.com" && strings.Contains(route, "/merge-async") }
			// Bloom asks to create a ref only in a form that must fail, to try the token.
			succeeded := map[string]bool{"POST /repos/{owner}/{repo}/git/refs": true}
			for _, exchange := range hub.Exchanges() {
				if exchange.Route == "POST /api/graphql" || absent(exchange.Route) {
					continue
				}
				if problem := check(t, spec, exchange); problem != "" {
					t.Errorf("%s %s (%d): %.600s", exchange.Request.Method, exchange.Request.URL, exchange.Status, problem)
				}
				if exchange.Status < http.StatusBadRequest && string(bytes.TrimSpace(exchange.Body)) != "[]" {
					succeeded[exchange.Route] = true
				}
				if exchange.Route == "POST /repos/{owner}/{repo}/pulls" && exchange.Status == http.StatusCreated {
					exchange.Body = bytes.Replace(exchange.Body, []byte(`"merged":`), []byte(`"mergd":`), 1)
					if check(t, spec, exchange) == "" {
						t.Error("a reply that lacks a required field passed")
					}
				}
			}
			for _, route := range hub.Routes() {
				if !succeeded[route] && !absent(route) {
					t.Errorf("%s was never checked", route)
				}
			}
		})
	}
}

func loadSpec(t *testing.T, edition string) *openapi3.T {
	data, err := os.ReadFile(kit.Tool(t, "openapi/node_modules/@octokit/openapi/generated/"+edition+".json"))
	if err != nil {
		t.Fatal(err)
	}
	spec, err := openapi3.NewLoader().LoadFromData(data)
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

// check returns what is wrong with an exchange, or "".
func check(t *testing.T, spec *openapi3.T, exchange fakegithub.Exchange) string {
	method, path, _ := strings.Cut(exchange.Route, " ")
	item := spec.Paths.Value(path)
	if item == nil || item.GetOperation(method) == nil {
		return "no such operation"
	}
	operation := item.GetOperation(method)
	request := exchange.Request.Clone(t.Context())
	request.Body = io.NopCloser(bytes.NewReader(exchange.RequestBody))
	input := &openapi3filter.RequestValidationInput{
		Request: request, PathParams: map[string]string{},
		Route:   &routers.Route{Spec: spec, Path: path, PathItem: item, Method: method, Operation: operation},
		Options: &openapi3filter.Options{SkipSettingDefaults: true},
	}
	for part := range strings.SplitSeq(path, "/") {
		if name := strings.Trim(part, "{}"); name != part {
			input.PathParams[name] = request.PathValue(name)
		}
	}
	if err := openapi3filter.ValidateRequest(t.Context(), input); err != nil {
		return err.Error()
	}
	// The schemas allow extras, which GitHub would ignore in silence.
	for name := range request.URL.Query() {
		if operation.Parameters.GetByInAndName("query", name) == nil {
			return "unknown parameter " + name
		}
	}
	var sent map[string]json.RawMessage
	_ = json.Unmarshal(exchange.RequestBody, &sent)
	for name := range sent {
		if operation.RequestBody.Value.Content.Get("application/json").Schema.Value.Properties[name] == nil {
			return "unknown field " + name
		}
	}
	// Any path can be a 403 or a 404, and a dispatch a 422, though few say so.
	unlisted := exchange.Status == http.StatusNotFound || exchange.Status == http.StatusForbidden ||
		exchange.Status == http.StatusUnprocessableEntity && strings.HasSuffix(path, "/dispatches")
	strict := &openapi3filter.Options{IncludeResponseStatus: !unlisted}
	if err := openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: exchange.Status, Header: exchange.Header,
		Body: io.NopCloser(bytes.NewReader(exchange.Body)), Options: strict,
	}); err != nil {
		return err.Error()
	}
	return ""
}
