package fakegithub

import (
	"fmt"
	"slices"
)

// ForcePush moves a branch to any commit that the repository has, as a person would.
func (s *Server) ForcePush(branch, revision string) {
	defer s.lock()()
	s.mustGit("update-ref", "refs/heads/"+branch, revision)
}

// UpdateBranch presses "Update branch", by merge or rebase. It fails if the branches conflict.
func (s *Server) UpdateBranch(number int, method string) error {
	s.t.Helper()
	defer s.lock()()
	p := s.must(number)
	head, err := s.rebase(p.HeadSHA, s.tip(p.Base))
	if method == "merge" {
		head, err = s.mergeCommit(fmt.Sprintf("Merge branch '%s' into %s", p.Base, p.Head), p.HeadSHA, s.tip(p.Base))
	}
	if err != nil || s.contains(p.HeadSHA, s.tip(p.Base)) {
		return err
	}
	s.mustGit("update-ref", "refs/heads/"+p.Head, head)
	return nil
}

// Retarget changes a pull request's base.
func (s *Server) Retarget(number int, base string) {
	s.t.Helper()
	defer s.lock()()
	p := s.must(number)
	p.Base, p.Queued, p.tried = base, false, ""
}

// Reopen reopens what was closed. GitHub refuses that once a pull request's branch has been force-pushed or deleted.
func (s *Server) Reopen(number int) error {
	s.t.Helper()
	defer s.lock()()
	p := s.must(number)
	if p.IsPull && (p.MergeCommit != "" || !s.contains(s.tip(p.Head), p.HeadSHA)) {
		return fmt.Errorf("#%d is merged, or its branch was force-pushed or deleted", number)
	}
	if p.IsPull && slices.ContainsFunc(s.issues, func(other *issue) bool { return other.Head == p.Head && other.Base == p.Base && !other.Closed }) {
		return fmt.Errorf("the branch of #%d has an open pull request already", number)
	}
	p.Closed = false
	return nil
}

// MarkReady presses "Ready for review".
func (s *Server) MarkReady(number int) {
	defer s.lock()()
	s.must(number).Draft = false
}

// DeleteBranch presses "Delete branch" on a pull request that has ended. If that was merged, those based on it get its base.
// Deleting a branch in any other way closes them.
func (s *Server) DeleteBranch(number int) {
	defer s.lock()()
	ended := s.must(number)
	for _, p := range s.issues {
		if ended.MergeCommit != "" && p.Base == ended.Head && !s.follow(p).Closed {
			p.Base, p.tried = ended.Base, ""
		}
	}
	s.mustGit("update-ref", "-d", "refs/heads/"+ended.Head)
}

// OpenPull opens a person's pull request to main, and returns its number.
func (s *Server) OpenPull(login, title, head string, fork bool) int {
	defer s.lock()()
	return s.follow(s.add(Issue{IsPull: true, Author: login, Title: title, Head: head, Base: "main", Fork: fork})).Number
}
