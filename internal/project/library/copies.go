package library

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bloom/action/dynprompt"
	"github.com/bloom/action/internal/system/git"
)

// FindStatic returns the repository's or the built-in prompt called id, even if a dynamic one has that id too.
func (l Library) FindStatic(id string) (Prompt, error) {
	if !slices.Contains(l.staticIDs(), id) {
		return Prompt{}, fmt.Errorf("%w %q among the static ones", dynprompt.ErrNotFound, id)
	}
	return l.static(id)
}

// A Copy is a prompt's file in a workspace.
type Copy struct {
	Path string `json:"path"`
	// Version is that of a dynamic prompt. Edited says that the file matches no version.
	Version int  `json:"version,omitempty"`
	Edited  bool `json:"edited,omitempty"`
}

// Copies lists where this clone has a prompt deployed.
func (l Library) Copies(repo *git.Repo, prompt Prompt) ([]Copy, error) {
	name, versions := path.Join(dynprompt.DeployDir, prompt.ID+dynprompt.Extension), map[string]int{prompt.Content: 0}
	if prompt.Source == Dynamic {
		var err error
		name = prompt.DeployPath()
		if versions, err = l.versionsByContent(prompt.ID); err != nil {
			return nil, err
		}
	}
	copies := []Copy{}
	for _, workspace := range workspaces(repo) {
		file := filepath.Join(workspace, name)
		content, err := os.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		version, known := versions[string(content)]
		if !known { // A checkout may have turned line ends into CRLF.
			version, known = versions[strings.ReplaceAll(string(content), "\r\n", "\n")]
		}
		if filled := dynprompt.FilledVersion(content); filled > 0 {
			version, known = filled, true
		}
		copies = append(copies, Copy{Path: file, Version: version, Edited: !known})
	}
	return copies, nil
}

func (l Library) versionsByContent(id string) (map[string]int, error) {
	history, err := l.History(id)
	versions := map[string]int{}
	for _, v := range history {
		content, err := v.Content(l.Records)
		if err != nil {
			return nil, err
		}
		versions[string(content)] = v.Version
	}
	return versions, err
}
