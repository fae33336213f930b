package git

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// EarlierTips returns the commits that a ref has pointed to, newest first. They need not exist any more.
func (r *Repo) EarlierTips(ctx context.Context, ref string) ([]Hash, error) {
	if r.reftable {
		return r.Commits(ctx, "--walk-reflogs", ref)
	}
	// Git refuses to walk the reflog of a ref whose commit is gone, which is when it is needed.
	log, err := os.ReadFile(filepath.Join(r.CommonDir, "logs", ref))
	if absent(err) {
		return nil, nil
	}
	var tips []Hash
	for line := range strings.Lines(string(log)) {
		for _, tip := range strings.SplitN(line, " ", 3) {
			if IsHash(tip) && tip != zeroHash {
				tips = append(tips, Hash(tip))
			}
		}
	}
	slices.Reverse(tips)
	return slices.Compact(tips), err
}

// Whole reports whether this clone has a commit and every object that it leads to.
func (r *Repo) Whole(ctx context.Context, commit Hash) (bool, error) {
	_, err := r.Run(ctx, "rev-list", "--objects", "--quiet", string(commit), "--")
	if ExitedWith(err, 128) {
		return false, nil
	}
	return err == nil, err
}

// ForceRef points a ref to commit, or deletes it if that is "", even if the ref is damaged.
func (r *Repo) ForceRef(ctx context.Context, ref string, commit Hash) error {
	// Git cannot lock a ref whose file holds no commit id.
	if _, unreadable := r.Ref(ref); unreadable != nil {
		if err := os.Remove(filepath.Join(r.CommonDir, ref)); err != nil {
			return err
		}
	}
	_, err := r.Run(ctx, "update-ref", "-m", "bloom: repair", ref, string(orZero(commit)))
	return err
}
