package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bloom/action/internal/system/flock"
	"github.com/bloom/action/internal/text/textfile"
)

const (
	// looseLimit is how many loose objects are worth packing. Git's own default is 6,700, but Bloom
	// writes about 60 for each task, and each takes a whole block of the disk however small it is.
	looseLimit = 600
	// packLimit and largestPacked keep one packing short. Large files gain little from it.
	packLimit, largestPacked = 20_000, 1 << 20
	// Objects are spread evenly over the folders, so a few of those tell how many there are.
	objectFolders, sampledFolders = 256, 16
	// Every git command opens every pack, so packs of up to smallPack bytes are joined once there are manyPacks of them.
	manyPacks, smallPack = 8, 2 << 20
)

// ErrPackingOff says that gc.auto or maintenance.auto has turned git's housekeeping off.
var ErrPackingOff = errors.New("git's housekeeping is turned off")

// PackIfDue moves the loose objects into a pack once there are many, unless the user has turned off git's own housekeeping.
// It packs them whether or not anything refers to them, so no object is ever lost. It then packs the refs and joins small packs.
func (r *Repo) PackIfDue(ctx context.Context) error {
	estimate := r.estimateLoose()
	if estimate < looseLimit {
		return nil
	}
	limit, err := r.packingLimit(ctx)
	switch {
	case err != nil:
		return err
	case limit <= 0:
		return ErrPackingOff
	case estimate < limit:
		return nil
	}
	turn, err := flock.Acquire(ctx, r.DataDir("pack.flock")) // Two that joined packs at once could delete each other's result.
	if err != nil {
		return err
	}
	defer turn.Release()
	if err = r.packLoose(ctx); err == nil {
		err = r.joinPacks(ctx)
	}
	if err != nil {
		if ctx.Err() == nil {
			_ = textfile.Replace(r.packFailureFile(), []byte(err.Error()), 0o644) // A full disk is told of in other ways.
		}
		return err
	}
	_ = os.Remove(r.packFailureFile())
	_, _ = r.Run(ctx, "pack-refs", "--all") // Each task leaves a branch. If another git holds the file, the next packing takes them.
	return nil
}

func (r *Repo) packDir() string { return filepath.Join(r.CommonDir, "objects", "pack") }

// writePack makes a pack of the objects, and returns its hash.
func (r *Repo) writePack(ctx context.Context, objects []Hash, flags ...string) (string, error) {
	args := slices.Concat([]string{"pack-objects", "--quiet", "--threads=1", "--delta-base-offset"}, flags, []string{filepath.Join(r.packDir(), "pack")})
	return r.Exec(ctx, Call{Args: args, Stdin: revisionList(objects, nil)})
}

func (r *Repo) packLoose(ctx context.Context) error {
	objects := r.looseObjects(objectFolders)
	objects = objects[:min(len(objects), packLimit)]
	if len(objects) == 0 {
		return nil
	}
	if _, err := r.writePack(ctx, objects); err != nil {
		return err
	}
	// `git prune-packed` would remove the emptied folders too, from under a writer that has just made sure of one.
	for _, object := range objects {
		_ = os.Remove(r.LoosePath(object)) // A copy that stays does no harm.
	}
	return nil
}

// joinPacks replaces many small packs with one that has all their objects.
func (r *Repo) joinPacks(ctx context.Context) error {
	small := r.smallPacks()
	if len(small) < manyPacks {
		return nil
	}
	// With --stdin-packs git would walk the whole history, and a partial clone would fetch it.
	var objects []Hash
	for _, name := range small {
		more, err := r.objectsIn(ctx, name)
		if err != nil {
			return err
		}
		objects = append(objects, more...)
	}
	written, err := r.writePack(ctx, objects, "--window=0")
	if err != nil {
		return err
	}
	for _, name := range small {
		if strings.Contains(written, strings.TrimPrefix(name, "pack-")) { // It had all the others' objects already.
			continue
		}
		for _, extension := range []string{".idx", ".pack", ".rev"} { // Git finds a pack by its index, so that goes first.
			_ = os.Remove(filepath.Join(r.packDir(), name+extension))
		}
	}
	return nil
}

func (r *Repo) objectsIn(ctx context.Context, pack string) (objects []Hash, _ error) {
	index, err := os.Open(filepath.Join(r.packDir(), pack+".idx"))
	if err != nil {
		return nil, err
	}
	defer index.Close()
	listed, err := r.Exec(ctx, Call{Args: []string{"show-index"}, Stdin: index})
	for line := range strings.Lines(listed) { // Each line is an offset, a hash and a checksum.
		objects = append(objects, Hash(strings.Fields(line)[1]))
	}
	return objects, err
}

// smallPacks names the small packs that are nothing special to git. Any other file beside a pack, such as .keep or .promisor, says that it is.
func (r *Repo) smallPacks() []string {
	entries, _ := os.ReadDir(r.packDir())
	small, indexed, special := []string{}, map[string]bool{}, map[string]bool{}
	for _, entry := range entries {
		name, extension, _ := strings.Cut(entry.Name(), ".")
		switch info, err := entry.Info(); {
		case strings.HasPrefix(name, "multi-pack-index"): // `git maintenance` looks after this repository's packs.
			return nil
		case extension == "pack" && strings.HasPrefix(name, "pack-") && err == nil && info.Size() <= smallPack:
			small = append(small, name)
		case extension == "idx":
			indexed[name] = true
		case extension != "rev":
			special[name] = true
		}
	}
	return slices.DeleteFunc(small, func(name string) bool { return special[name] || !indexed[name] })
}

func (r *Repo) packFailureFile() string { return r.DataDir("pack-failure") }

// PackFailure returns why [Repo.PackIfDue] has failed the last time, or "" if it has not, or if the objects have been packed since.
func (r *Repo) PackFailure() string {
	failure, err := os.ReadFile(r.packFailureFile())
	if err != nil || r.estimateLoose() < looseLimit {
		return ""
	}
	return string(failure)
}

func (r *Repo) estimateLoose() int {
	return len(r.looseObjects(sampledFolders)) * objectFolders / sampledFolders
}

// looseObjects lists the small loose objects in the first few folders.
func (r *Repo) looseObjects(folders int) (objects []Hash) {
	for i := range folders {
		folder := fmt.Sprintf("%02x", i)
		entries, _ := os.ReadDir(filepath.Join(r.CommonDir, "objects", folder)) // Git makes a folder when it first needs it.
		for _, entry := range entries {
			info, err := entry.Info()
			// A power cut leaves empty files, which git would refuse to pack.
			if name := folder + entry.Name(); err == nil && IsHash(name) && info.Size() > 0 && info.Size() <= largestPacked {
				objects = append(objects, Hash(name))
			}
		}
	}
	return objects
}

// packingLimit returns the number of loose objects at which the user wants them packed, or 0 for never.
func (r *Repo) packingLimit(ctx context.Context) (int, error) {
	automatic, err := r.usersSetting(ctx, "maintenance.auto", "bool")
	if err != nil || automatic == "false" {
		return 0, err
	}
	limit, err := r.usersSetting(ctx, "gc.auto", "int")
	if err != nil || limit == "" {
		return looseLimit, err
	}
	return strconv.Atoi(limit)
}

// usersSetting returns the user's value for a setting that Bloom overrides in its own commands, or "".
func (r *Repo) usersSetting(ctx context.Context, key, kind string) (string, error) {
	out, err := r.Run(ctx, "config", "--type="+kind, "--get-all", key)
	values := strings.Fields(out)
	if err != nil || len(values) < 2 {
		return "", err
	}
	return values[len(values)-2], nil // The last is Bloom's own.
}
