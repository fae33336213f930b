package prs

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/google/go-github/v62/github"
)

// api sends JSON to the paths below one repository, for the calls that go-github has no method for.
type api struct {
	rest *github.Client
	repo string // "repos/owner/name"
}

func call[Reply any](ctx context.Context, a api, method, path string, body any) (reply Reply, response *github.Response, err error) {
	request, err := a.rest.NewRequest(method, a.repo+path, body)
	if err != nil {
		return reply, nil, err
	}
	response, err = a.rest.Do(ctx, request, &reply)
	return reply, response, err
}

// send makes a call whose reply does not matter.
func (a api) send(ctx context.Context, method, path string, body any) error {
	request, err := a.rest.NewRequest(method, a.repo+path, body)
	if err != nil {
		return err
	}
	_, err = a.rest.Do(ctx, request, nil)
	return err
}

// list reads every page. GitHub's lists have a Link header. Not all of Gitea's do, but they
// give their length. Either server may choose smaller pages than were asked for.
func list[T any](ctx context.Context, a api, path string, query url.Values) ([]T, error) {
	var all []T
	for page := 1; ; page++ {
		query.Set("page", strconv.Itoa(page))
		items, response, err := call[[]T](ctx, a, http.MethodGet, path+"?"+query.Encode(), nil)
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
		total, _ := strconv.Atoi(response.Header.Get("X-Total-Count"))
		if len(items) == 0 || len(all) >= total && response.NextPage == 0 {
			return all, nil
		}
	}
}
