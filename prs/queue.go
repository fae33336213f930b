package prs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/google/go-github/v62/github"
)

var errNoQueues = fmt.Errorf("%w: only GitHub has merge queues", errors.ErrUnsupported)

// Enqueue adds a pull request to its base's merge queue, if its head is still headSHA. The queue merges it later, or drops it.
// It succeeds if the pull request is queued or merged already, and fails with [ErrHeadMoved] or [ErrNotMergeable].
func (f *Client) Enqueue(ctx context.Context, number int, headSHA string) error {
	g, isGitHub := f.host.(*githubHost)
	if !isGitHub {
		return errNoQueues
	}
	pull, err := f.Pull(ctx, number)
	switch {
	case err != nil:
		return err
	case pull.HeadSHA != headSHA:
		err = ErrHeadMoved
	default:
		err = g.enqueue(ctx, number, headSHA)
	}
	return during(err, "add pull request #%d to the merge queue", number)
}

// Queued reports whether a pull request is in a merge queue.
func (f *Client) Queued(ctx context.Context, number int) (bool, error) {
	g, isGitHub := f.host.(*githubHost)
	if !isGitHub {
		return false, nil
	}
	data, err := graphQL[struct{ Node struct{ IsInMergeQueue bool } }](ctx, g, number,
		`query($id: ID!) { node(id: $id) { ... on PullRequest { isInMergeQueue } } }`, fields{})
	return data.Node.IsInMergeQueue, during(err, "find pull request #%d in the merge queue", number)
}

// Dequeue takes a pull request out of its merge queue, if it is in one.
func (f *Client) Dequeue(ctx context.Context, number int) error {
	queued, err := f.Queued(ctx, number)
	if !queued {
		return err
	}
	_, err = graphQL[struct{}](ctx, f.host.(*githubHost), number,
		`mutation($id: ID!) { dequeuePullRequest(input: {id: $id}) { clientMutationId } }`, fields{})
	return during(err, "take pull request #%d out of the merge queue", number)
}

// asyncMerge is how a request to merge in the background stands.
type asyncMerge struct {
	Status  string
	Details struct{ Message, UUID string }
}

func (g *githubHost) enqueue(ctx context.Context, number int, headSHA string) error {
	path := fmt.Sprintf("/pulls/%d/merge-async", number)
	result, _, err := call[asyncMerge](ctx, g.api, http.MethodPut, path, fields{"sha": headSHA, "merge_action": "merge_queue"})
	if accepted, ok := errors.AsType[*github.AcceptedError](err); ok {
		err = json.Unmarshal(accepted.Raw, &result)
	} else if failure, ok := errors.AsType[*github.ErrorResponse](err); ok {
		switch failure.Response.StatusCode {
		case http.StatusNotFound: // GitHub Enterprise Server lacks the call.
			return g.enqueueByGraphQL(ctx, number, headSHA)
		case http.StatusBadRequest, http.StatusConflict: // The body has the failure, or the request that is pending already.
			err = json.NewDecoder(failure.Response.Body).Decode(&result)
		}
	}
	const polls = 6
	for try := 0; err == nil && result.Status == "pending" && try < polls; try++ {
		if err := sleep(ctx, firstPause<<try); err != nil {
			return err
		}
		result, _, err = call[asyncMerge](ctx, g.api, http.MethodGet, path+"/"+url.PathEscape(result.Details.UUID), nil)
	}
	switch {
	case err != nil, result.Status == "enqueued", result.Status == "merged":
		return err
	case result.Status == "pending":
		return fmt.Errorf("%w: it has not finished with the request yet", ErrUnreachable)
	}
	return fmt.Errorf("%w: %s", ErrNotMergeable, result.Details.Message)
}

func (g *githubHost) enqueueByGraphQL(ctx context.Context, number int, headSHA string) error {
	_, err := graphQL[struct{}](ctx, g, number, `mutation($id: ID!, $head: GitObjectID!) {
		enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { clientMutationId } }`, fields{"head": headSHA})
	if refusal, ok := errors.AsType[*graphQLError](err); ok {
		return fmt.Errorf("%w: %w", ErrNotMergeable, refusal)
	}
	return err
}
