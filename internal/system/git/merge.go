package git

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bloom/action/internal/text/textfile"
)

// MergeTree merges two commits without a checkout, under the .gitattributes of target. If they
// conflict, the tree holds the markers, and the files that conflict are returned too.
func (r *Repo) MergeTree(ctx context.Context, target, other Hash) (tree Hash, conflicts []string, err error) {
	merge := Call{Args: []string{"merge-tree", "--write-tree", "-z", "--name-only", "--messages", string(target), string(other)}}
	tree, conflicts, messages, err := r.mergeTree(ctx, merge)
	// Attributes only matter for files that both sides have changed, and git names each of those.
	if err != nil || messages == "" {
		return tree, conflicts, err
	}
	attributes, err := r.attributeFiles(ctx, target)
	if err != nil {
		return "", nil, err
	}
	if same, err := r.checkoutHas(ctx, attributes); same || err != nil {
		return tree, conflicts, err
	}

	// Git reads attributes from the work tree, so it gets one that holds only the target's.
	if merge.Dir, err = os.MkdirTemp("", "bloom-merge"); err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(merge.Dir)
	for name, content := range attributes {
		if err := textfile.Replace(filepath.Join(merge.Dir, name), content, 0o644); err != nil {
			return "", nil, err
		}
	}
	merge.Args = append([]string{"-c", "core.bare=false"}, merge.Args...)
	merge.Env = []string{"GIT_DIR=" + r.GitDir, "GIT_WORK_TREE=" + merge.Dir, "GIT_INDEX_FILE=" + filepath.Join(merge.Dir, ".no-index")}
	tree, conflicts, _, err = r.mergeTree(ctx, merge)
	return tree, conflicts, err
}

func (r *Repo) mergeTree(ctx context.Context, merge Call) (tree Hash, conflicts []string, messages string, err error) {
	out, err := r.Exec(ctx, merge)
	result, messages, _ := strings.Cut(out, "\x00\x00")
	names := Fields(result)
	switch {
	case ExitedWith(err, 1) && len(names) > 1:
		return Hash(names[0]), names[1:], messages, nil
	case ExitedWith(err, 129):
		return "", nil, "", errors.New("this git cannot merge without a checkout; install git 2.38 or later")
	case err != nil:
		return "", nil, "", err
	}
	return Hash(names[0]), nil, messages, nil
}

const attributesFile = ".gitattributes"

// attributeFiles returns the content of each .gitattributes in a commit, by path.
func (r *Repo) attributeFiles(ctx context.Context, commit Hash) (map[string][]byte, error) {
	names, err := r.Run(ctx, "ls-tree", "-r", "-z", "--full-tree", "--name-only", string(commit))
	files := map[string][]byte{}
	for _, name := range Fields(names) {
		if err == nil && path.Base(name) == attributesFile && filepath.IsLocal(name) {
			files[name], err = r.FileAt(ctx, commit, name)
		}
	}
	return files, err
}

// checkoutHas reports whether the work tree has exactly these attribute files.
func (r *Repo) checkoutHas(ctx context.Context, attributes map[string][]byte) (bool, error) {
	if r.Bare() {
		return len(attributes) == 0, nil
	}
	tracked, err := r.Tracked(ctx, []string{"**/" + attributesFile})
	if err != nil {
		return false, err
	}
	names := append(slices.Collect(maps.Keys(attributes)), attributesFile)
	for _, file := range tracked {
		names = append(names, file.Path)
	}
	return !slices.ContainsFunc(names, func(name string) bool {
		content, _ := os.ReadFile(filepath.Join(r.Top, name)) // A missing file counts as empty.
		return !bytes.Equal(content, attributes[name])
	}), nil
}

// TakePaths returns tree with the paths as they are in the commit from.
func (r *Repo) TakePaths(ctx context.Context, tree, from Hash, paths []string) (Hash, error) {
	return r.MixTrees(ctx, tree, from, paths, nil)
}

// MixTrees is [Repo.TakePaths] that also gives some plain files new contents.
func (r *Repo) MixTrees(ctx context.Context, tree, from Hash, paths []string, contents map[string]string) (Hash, error) {
	scratch, err := os.MkdirTemp("", "bloom-index")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	calls := []Call{{Args: []string{"read-tree", "--no-sparse-checkout", string(tree)}}}
	if len(paths) > 0 {
		calls = append(calls, Call{Args: []string{"reset", "--quiet", "--no-refresh", "--pathspec-from-file=-", "--pathspec-file-nul", string(from), "--"}, Stdin: PathList(paths)})
	}
	for path, content := range contents {
		blob, err := r.Exec(ctx, Call{Args: []string{"hash-object", "-w", "--stdin"}, Stdin: strings.NewReader(content)})
		if err != nil {
			return "", err
		}
		calls = append(calls, Call{Args: []string{"update-index", "--add", "--cacheinfo", "100644," + blob + "," + path}})
	}
	var out string
	for _, call := range append(calls, Call{Args: []string{"write-tree"}}) {
		// Reset wants a work tree, although it touches none.
		call.Env, call.Dir = []string{"GIT_INDEX_FILE=" + filepath.Join(scratch, "index"), "GIT_DIR=" + r.GitDir, "GIT_WORK_TREE=" + scratch}, scratch
		if out, err = r.Exec(ctx, call); err != nil {
			return "", err
		}
	}
	return Hash(out), nil
}
