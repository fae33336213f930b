package prs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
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
	// hasLines is set when the review may have comments on lines.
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
	return f.withComments(ctx, number, standing)
}

// PlainReviews returns, oldest first, the reviews with comments on lines that neither approve nor request changes.
// It reads those whose body the function wants, whoever wrote them. Ask CanWrite before acting on one.
func (f *Client) PlainReviews(ctx context.Context, number int, wanted func(body Comment) bool) ([]Review, error) {
	all, err := f.host.reviews(ctx, number)
	if err != nil {
		return nil, during(err, "read the reviews of #%d", number)
	}
	reviews, err := f.withComments(ctx, number, slices.DeleteFunc(all, func(r review) bool { return r.verdict != remarks || !r.hasLines || !wanted(r.Comment) }))
	return slices.DeleteFunc(reviews, func(r Review) bool { return len(r.Comments) == 0 }), err
}

// Text words the review for an agent: its body, and then each comment under its file, line and part of the diff.
func (r Review) Text() string {
	var parts []string
	if strings.TrimSpace(r.Body) != "" {
		parts = append(parts, r.Author+" wrote:\n"+r.Body)
	}
	for _, c := range r.Comments {
		where := strings.TrimSuffix(fmt.Sprint(c.Path, ":", c.Line), ":0")
		parts = append(parts, strings.TrimSpace(where+"\n"+c.DiffHunk)+"\n"+r.Author+": "+c.Body)
	}
	return strings.Join(parts, "\n\n")
}

func (f *Client) withComments(ctx context.Context, number int, reviews []review) ([]Review, error) {
	var requests []Review
	for _, r := range reviews {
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
