package prs

import (
	"context"
	"errors"
	"slices"
)

// verdict is what a review says about merging.
type verdict int

const (
	remarks verdict = iota
	approves
	objects
	dismissed
)

// review is a submitted review of any kind. Its Comment is its body.
type review struct {
	Comment
	verdict verdict
	commit  string
	// byWriter is set when the forge itself vouches for the author's write permission.
	byWriter bool
	// hasLines is set on Gitea when the review has comments on lines.
	hasLines bool
}

// standing returns the writers' reviews with the verdict that their authors have not changed since.
func (f *Client) standing(ctx context.Context, number int, wanted verdict) ([]review, error) {
	reviews, err := f.host.reviews(ctx, number)
	if err != nil {
		return nil, during(err, "read the reviews of #%d", number)
	}
	var standing []review
	for i, r := range reviews {
		changed := slices.ContainsFunc(reviews[i+1:], func(later review) bool {
			return later.Author == r.Author && later.verdict != wanted && later.verdict != remarks
		})
		if r.verdict != wanted || changed {
			continue
		}
		writer, err := f.CanWrite(ctx, r.Author)
		if errors.Is(err, ErrDenied) && r.byWriter {
			writer, err = true, nil
		}
		if err != nil {
			return nil, err
		}
		if writer {
			standing = append(standing, r)
		}
	}
	return standing, nil
}

// ChangeRequests returns, oldest first, the reviews that now stand against
// a pull request: each from someone with write permission who has not since
// approved, and not dismissed.
func (f *Client) ChangeRequests(ctx context.Context, number int) ([]Review, error) {
	standing, err := f.standing(ctx, number, objects)
	if err != nil {
		return nil, err
	}
	var requests []Review
	for _, r := range standing {
		comments, err := f.host.reviewComments(ctx, number, r.ID)
		if err != nil {
			return nil, during(err, "read a review of #%d", number)
		}
		requests = append(requests, Review{ID: r.ID, Author: r.Author, Body: r.Body, URL: r.URL, Commit: r.commit, Comments: comments})
	}
	return requests, nil
}

// Approvers returns the people with write permission whose approval of a pull request stands.
func (f *Client) Approvers(ctx context.Context, number int) ([]string, error) {
	standing, err := f.standing(ctx, number, approves)
	authors := convert(standing, func(r review) string { return r.Author })
	slices.Sort(authors)
	return slices.Compact(authors), err
}

// ReviewRemarks returns the bodies of a pull request's reviews and the comments on its lines, whoever wrote them.
// People type commands there as well as in the conversation. Ask CanWrite before acting on one.
func (f *Client) ReviewRemarks(ctx context.Context, number int) ([]Comment, error) {
	reviews, err := f.host.reviews(ctx, number)
	if err != nil || len(reviews) == 0 {
		return nil, during(err, "read the reviews of #%d", number)
	}
	var all []Comment
	for _, r := range reviews {
		r.Place = InReview
		all = append(all, r.Comment)
	}
	onLines, err := f.host.lineComments(ctx, number, reviews)
	for _, comment := range onLines {
		comment.Place = OnLine
		all = append(all, comment)
	}
	return slices.DeleteFunc(all, func(c Comment) bool { return c.Body == "" }), during(err, "read the review comments of #%d", number)
}
