package worktree

import (
	"encoding/json"
	"os"
	"strings"

	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/system/git"
)

// CommittedAt returns what an agent has committed so far in the tree at path, and gives the user's repository those
// objects. It runs nothing in the tree, since the agent is at work there. The tip is empty if there is no such tree or commit.
func CommittedAt(origin *repos.Repo, path string) (ledger.Work, error) {
	t := new(Pool).treeAt(origin, path)
	state, _ := os.ReadFile(statePath(path)) // A tree without its state is not whole yet.
	var tip []byte
	found := json.Unmarshal(state, &t.State) == nil && t.gitFiles().Do(func(root *os.Root) (err error) {
		tip, err = root.ReadFile(git.Heads + t.State.Branch)
		return err
	}) == nil
	hash := strings.TrimSpace(string(tip))
	if !found || !git.IsHash(hash) {
		return ledger.Work{}, nil
	}
	return ledger.Work{Base: t.State.Base, Tip: git.Hash(hash)}, t.Export()
}
