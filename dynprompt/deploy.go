package dynprompt

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/text/slug"
	"github.com/bloom/action/prompts"
)

// DeployDir is the folder of a workspace in which editors look for prompts.
const DeployDir = ".github/prompts"

// ErrNotOurs is returned for a file that Bloom must leave alone. Bloom knows its own
// by their content: each is a stored version of the prompt, or has a checksum that fits it.
var ErrNotOurs = errors.New("was edited, or was not written by Bloom")

// DeployPath is where v is deployed, relative to a workspace.
func (v Version) DeployPath() string { return DeployPrefix(v.PlanID) + v.ID + Extension }

// DeployPrefix is how the paths of a plan's deployed prompts begin.
func DeployPrefix(planID string) string {
	plan := strings.TrimPrefix(planID, "plan_")
	if !fitsFileName(plan) {
		plan = slug.Of(plan)
	}
	return path.Join(DeployDir, "plan-"+plan+"-")
}

// Deploy writes [Version.Filled] into a workspace, atomically, and returns the file's path.
// It replaces only another version of the same prompt.
func (v Version) Deploy(r gitstate.Reader, workspace string) (string, error) {
	if v.Archived {
		return "", fmt.Errorf("version %d of prompt %q is archived; store a new version to use it again", v.Version, v.ID)
	}
	content, err := v.Filled(r)
	if err != nil {
		return "", err
	}
	return deploy(workspace, v.DeployPath(), content, func(existing []byte) (bool, error) { return v.wrote(r, existing) })
}

// DeployStatic writes a built-in prompt into a workspace, and returns the file's path.
func DeployStatic(name, workspace string) (string, error) {
	text, ok := prompts.Static(name)
	if !ok {
		return "", fmt.Errorf("%w %q is built in", ErrNotFound, name)
	}
	return deploy(workspace, path.Join(DeployDir, name+Extension), []byte(text), func(existing []byte) (bool, error) {
		return sameText(existing, []byte(text)), nil
	})
}

// Withdraw removes the deployed copy of v's prompt from a workspace, and reports
// whether there was one. A copy that was edited stays, with [ErrNotOurs].
func (v Version) Withdraw(r gitstate.Reader, workspace string) (bool, error) {
	if _, err := os.Lstat(filepath.Join(workspace, v.DeployPath())); err != nil {
		return false, nil
	}
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return false, err
	}
	defer root.Close()
	if err := checkOurs(root, v.DeployPath(), func(existing []byte) (bool, error) { return v.wrote(r, existing) }); err != nil {
		return false, err
	}
	if err = root.Remove(v.DeployPath()); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// deploy goes through an os.Root, so that no symbolic link can lead out of the workspace.
func deploy(workspace, name string, content []byte, ours func([]byte) (bool, error)) (string, error) {
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return "", fmt.Errorf("open the workspace: %w", err)
	}
	defer root.Close()
	if err := root.MkdirAll(DeployDir, 0o777); err != nil {
		return "", fmt.Errorf("create %s in %s: %w", DeployDir, workspace, err)
	}
	draft := path.Join(DeployDir, ".bloom-"+rand.Text())
	defer root.Remove(draft) //nolint:errcheck // The draft is gone after the rename.
	if err := root.WriteFile(draft, content, 0o666); err != nil {
		return "", err
	}
	if err := checkOurs(root, name, ours); errors.Is(err, ErrNotOurs) {
		return "", fmt.Errorf("%w; move it away, or store it as a new version, and deploy again", err)
	} else if err != nil {
		return "", err
	}
	return filepath.Join(workspace, name), root.Rename(draft, name)
}

func checkOurs(root *os.Root, name string, ours func([]byte) (bool, error)) error {
	info, err := root.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		existing, err := root.ReadFile(name)
		if err != nil {
			return err
		}
		if ok, err := ours(existing); ok || err != nil {
			return err
		}
	}
	return fmt.Errorf("%s %w", filepath.Join(root.Name(), name), ErrNotOurs)
}

func (v Version) wrote(r gitstate.Reader, existing []byte) (bool, error) {
	if FilledVersion(existing) > 0 {
		return true, nil
	}
	versions, err := History(r, v.PlanID, v.ID)
	if err != nil {
		return false, err
	}
	for _, version := range slices.Backward(versions) {
		content, err := version.Content(r)
		if err != nil || sameText(existing, content) {
			return err == nil, err
		}
	}
	return false, nil
}

// sameText overlooks the line ends, which git may convert, and the version's
// number, which changes when one stored offline is synced after another's.
func sameText(a, b []byte) bool { return bytes.Equal(essence(a), essence(b)) }

func essence(content []byte) []byte {
	before, after, _ := bytes.Cut(withUnixLines(content), []byte("\nversion: "))
	return append(before, bytes.TrimLeft(after, "0123456789")...)
}
