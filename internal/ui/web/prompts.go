package web

import (
	"cmp"
	"net/http"

	"github.com/bloom/action/dynprompt"
	"github.com/bloom/action/internal/project/library"
	"github.com/bloom/action/internal/project/promptstore"
)

func (a api) library(r *http.Request) (library.Library, error) {
	return promptstore.Library(r.Context(), a.project, r.URL.Query().Get("plan"))
}

func (a api) prompts(r *http.Request) ([]library.Entry, error) {
	l, err := a.library(r)
	if err != nil {
		return nil, err
	}
	return l.All()
}

func (a api) prompt(r *http.Request) (library.Prompt, error) {
	l, err := a.library(r)
	version, versionErr := ordinal(r, "version")
	if err = cmp.Or(versionErr, err); err != nil {
		return library.Prompt{}, err
	}
	return findPrompt(l, r, version)
}

// findPrompt returns the request's prompt. With source=static, a dynamic one of the same id does not hide it.
func findPrompt(l library.Library, r *http.Request, version int) (library.Prompt, error) {
	if r.URL.Query().Get("source") == "static" {
		return l.FindStatic(r.PathValue("id"))
	}
	return l.Find(r.PathValue("id"), version)
}

func (a api) deployments(r *http.Request) ([]library.Copy, error) {
	l, err := a.library(r)
	if err != nil {
		return nil, err
	}
	prompt, err := findPrompt(l, r, 0)
	if err != nil {
		return nil, err
	}
	return l.Copies(a.project.Home.Repo, prompt)
}

func (a api) promptHistory(r *http.Request) ([]dynprompt.Version, error) {
	l, err := a.library(r)
	if err != nil {
		return nil, err
	}
	return l.History(r.PathValue("id"))
}

func (a api) promptDiff(r *http.Request) (library.Diff, error) {
	l, err := a.library(r)
	from, fromErr := ordinal(r, "from")
	to, toErr := ordinal(r, "to")
	if err = cmp.Or(fromErr, toErr, err); err != nil {
		return library.Diff{}, err
	}
	return l.Diff(r.PathValue("id"), from, to)
}

func (a api) deploy(r *http.Request) (deployed library.Deployment, err error) {
	l, err := a.library(r)
	sent, bodyErr := body[struct {
		Workspace string `json:"workspace_path"`
	}](r)
	if err = cmp.Or(bodyErr, err); err != nil {
		return deployed, err
	}
	prompt, err := findPrompt(l, r, 0)
	if err != nil {
		return deployed, err
	}
	path, err := l.Deploy(a.project.Home.Repo, prompt, sent.Workspace)
	return library.Deployment{Entry: prompt.Entry, Path: path}, err
}
