package git

import (
	"context"
	"errors"
	"sync"
	"time"
)

// signingTime is how long a signature may take. A program that takes longer is showing a dialog.
const signingTime = 30 * time.Second

var errSignerWaits = errors.New("the signing program waits for a person")

// signer knows whether commits can be signed now. That changes during a run, since gpg-agent forgets a passphrase after ten idle minutes.
type signer struct {
	// wanted reports whether the user signs their commits. Its first call tries the key.
	wanted func() bool
	warn   func(error)

	mu sync.Mutex
	// failure is why the last attempt to sign failed, or nil.
	failure error
}

func newSigner(r *Repo) *signer {
	s := &signer{}
	s.wanted = sync.OnceValue(func() bool {
		ctx := context.Background()
		wanted, err := r.Run(ctx, "config", "--type=bool", "--default=false", "--get", "commit.gpgSign")
		if wanted == "true" {
			_, err = r.commitSigned(ctx, Commit{Tree: EmptyTree, Message: "Try signing"})
		}
		s.record(err)
		return wanted == "true"
	})
	return s
}

func (s *signer) record(failure error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = failure
}

// OnSigningFailure sets the function that hears of a commit that had to be left unsigned. Call it before r is in use.
func (r *Repo) OnSigningFailure(warn func(error)) { r.signer.warn = warn }

// Signs reports whether the user signs their commits, and Bloom is able to as well.
func (r *Repo) Signs() bool { return r.signer.wanted() && r.SigningError() == nil }

// SigningError returns why commits cannot be signed without a person, if the user signs theirs.
func (r *Repo) SigningError() error {
	r.signer.wanted()
	r.signer.mu.Lock()
	defer r.signer.mu.Unlock()
	return r.signer.failure
}

// Commit makes a commit as the user would: in their name, and signed if theirs are. It moves no ref.
// While the key is locked, the commit is unsigned. Each commit tries the key again, unless that would open another dialog.
func (r *Repo) Commit(ctx context.Context, c Commit) (Hash, error) {
	if c.Scratch || !r.signer.wanted() {
		return r.commitTree(ctx, c)
	}
	failure := r.SigningError()
	if !errors.Is(failure, errSignerWaits) {
		var signed Hash
		if signed, failure = r.commitSigned(ctx, c); failure == nil {
			r.signer.record(nil)
			return signed, nil
		}
	}
	unsigned, err := r.commitTree(ctx, c)
	if err != nil { // The signature was not what failed.
		return "", err
	}
	if r.signer.record(failure); r.signer.warn != nil {
		r.signer.warn(failure)
	}
	return unsigned, nil
}

// commitSigned fails if the key needs a passphrase, since git has no terminal.
func (r *Repo) commitSigned(ctx context.Context, c Commit) (Hash, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, signingTime, errSignerWaits)
	defer cancel()
	commit, err := r.commitTree(ctx, c, "--gpg-sign")
	if err != nil && errors.Is(context.Cause(ctx), errSignerWaits) {
		return "", errSignerWaits
	}
	return commit, err
}
