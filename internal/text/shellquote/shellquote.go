// Package shellquote writes text so that a POSIX shell reads it back unchanged.
package shellquote

import "strings"

// Quote returns word as one shell word, in quotes only if it needs them.
func Quote(word string) string {
	// zsh expands a word that begins with "=".
	if word != "" && word[0] != '=' && !strings.ContainsFunc(word, special) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// Join returns a command line of the given words.
func Join(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}

func special(r rune) bool {
	plain := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("_-./:@+,=", r)
	return !plain
}

// Command words a bloom command on a task so that it can be pasted into a shell.
func Command(name, task string) string {
	if strings.HasPrefix(task, "-") {
		name += " --"
	}
	return "bloom " + name + " " + Quote(task)
}
