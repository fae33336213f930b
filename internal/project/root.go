package project

import (
	"cmp"
)

// FindRoot returns the folder whose bloom.config.yaml applies. Unlike [Open] it
// does not read that file, so it works while the file has mistakes.
func FindRoot(options Options) (string, error) {
	repo, _, err := (&Workspace{options: options}).locate()
	if err != nil {
		return "", err
	}
	return cmp.Or(repo.MainTop(), repo.Dir()), nil
}

// Top is the folder that holds bloom.config.yaml and the clones: the root of the main work tree.
func (w *Workspace) Top() string { return cmp.Or(w.Home.MainTop(), w.Home.Dir()) }

// Folder is where the command was aimed, from the repository's root.
func (w *Workspace) Folder() string { return w.dir }
